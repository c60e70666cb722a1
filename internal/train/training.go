package train

import (
	"cmp"
	"math"

	"genbound/bounds"
	"genbound/internal/dataset"
	"genbound/internal/store"
	"genbound/sgld"
)

// What the settings mean for the trainer and for the bounds.

// Laplace reports whether the noise is Laplace.
func (c *Command) Laplace() bool { return c.Noise == "laplace" }

func (c *Command) setting() bounds.Setting {
	return bounds.Setting{N: int(c.N), Batch: int(c.Batch), Clip: c.Clip, Relaxed: c.Relaxed, Laplace: c.Laplace(),
		Weights: c.weights, Twins: int(c.Twins), Rescaled: c.rescaled()}
}

// Bounds is the run as the bounds see it.
func (c *Command) Bounds() bounds.Setting {
	setting := c.setting()
	setting.Sigma = c.SigmaAt(1)
	setting.Noiseless = math.IsInf(bounds.A(c.RateAt(1), setting.Sigma), 1)
	return setting
}

// Training is the run as the trainer sees it, but for the terms of its claims.
func (c *Command) Training(data *dataset.Prepared) sgld.Settings {
	settings := sgld.Settings{
		Batch: int(c.Batch), Steps: c.Steps, Rate: c.RateAt, Sigma: c.SigmaAt, WeightDecay: c.WeightDecay,
		Clip: c.Clip, Seed: uint64(c.Seed), Relaxed: c.Relaxed, Probe: c.probe, Average: c.average,
		EvalEvery: c.EvalEvery, LogEvery: c.LogEvery, SaveAt: c.SaveAt, LayerNorms: c.LayerNorms,
		ExampleSums: c.Examples,
		Certify:     c.Certify, Delta: c.Delta, NatsPerStep: c.nats(),
		IndependentRepeats: c.Repeats != "", // or there are none left
	}
	if c.Laplace() {
		settings.Noise = sgld.Laplace
	}
	switch c.Method {
	case "momentum", "nesterov":
		settings.Method = sgld.Momentum{Coefficient: c.Momentum, Nesterov: c.Method == "nesterov"}
	case "entropy":
		settings.Method = c.Entropy
	case "adam":
		settings.Method = c.Adam
	}
	if c.Augment != "" {
		settings.Augment = new(c.augment)
		for channel, mean := range data.Mean { // the padding is black
			settings.Augment.Fill = append(settings.Augment.Fill, float32(-mean/data.Deviation[channel]))
		}
	}
	if c.Holdout > 0 {
		settings.Holdout = &data.Holdout
	}
	if data.TwinOf != nil {
		settings.Twins = &sgld.Twins{Examples: data.Twins, Of: data.TwinOf}
	}
	return settings
}

// ProbesAll reports whether every training example's norm is taken at each step.
func (c *Command) ProbesAll() bool {
	return c.probe.Set == sgld.TrainingSet && (c.probe.Count == 0 || int64(c.probe.Count) == c.N)
}

// ProbeCount is the number of examples that a step probes beside its batch.
func (c *Command) ProbeCount(testCount int) int {
	switch {
	case c.probe.Set == sgld.OwnBatch || c.ProbesAll() && c.Batch == c.N:
		return 0
	case c.probe.Set == sgld.TestSet:
		return cmp.Or(c.probe.Count, testCount)
	}
	return cmp.Or(c.probe.Count, int(c.N))
}

// MethodName is the method as --method names it.
func (c *Command) MethodName() string { return c.Method }

// NoiseUnderflows reports whether σ is too small for float32.
func (c *Command) NoiseUnderflows() bool { return sgld.NoiseUnderflows(c.SigmaAt(1)) }

// CountRepeats counts those among the run's examples.
func (c *Command) CountRepeats(source *dataset.Source) (store.Repeats, error) {
	data, err := source.Prepare(c.Drawing())
	if err != nil {
		return store.Repeats{}, err
	}
	found, _ := sgld.FindRepeats(data.Train, data.Test, c.Training(data))
	return store.Repeats(found), nil
}
