package config

import (
	"cmp"
	"math"

	"genbound/bounds"
	"genbound/internal/dataset"
	"genbound/sgld"
)

// Train are the settings of `genbound train`. Its methods say what they mean for the trainer and the bounds, and need
// [Run.Fit] first.
type Train struct {
	*Common
	Features, Objective, Augment string

	Method                string
	Momentum, WeightDecay float64
	Entropy               sgld.Entropy
	Adam                  sgld.Adam
	Average               string

	AutoSigma                 bool
	Sigma, SigmaRatio, Beta   float64
	RateDecay, SigmaDecay     Decay
	Noise                     string
	RateFormula, SigmaFormula string

	Clip                          float64
	Relaxed, Examples, LayerNorms bool
	Probe                         string

	Certify, AutoNats     bool
	Holdout, Tries, Twins int64
	Delta, NatsPerStep    float64

	rateFormula, sigmaFormula formula
	probe                     sgld.Probe
	augment                   sgld.Augment
	average                   sgld.Schedule
	averageFrom               int64
	averageDecay              float64
	weights                   int   // of the model, once fitted
	spare                     int64 // the examples that could be twins, once fitted
}

// Decay lowers a value in stairs. The zero value leaves it alone.
type Decay struct {
	Factor, Floor float64
	Every         int64
}

// at is max(floor, first·factor^⌊t/every⌋).
func (d Decay) at(first float64, step int64) float64 {
	if d.Every == 0 {
		return first
	}
	return max(d.Floor, first*math.Pow(d.Factor, float64(step/d.Every)))
}

// originalRate is γ_t without a speedup.
func (t *Train) originalRate(step int64) float64 {
	if t.rateFormula != nil {
		return t.rateFormula(float64(step), 0)
	}
	return t.RateDecay.at(t.Rate, step)
}

// originalSigma is σ_t without a speedup.
func (t *Train) originalSigma(step int64) float64 {
	switch {
	case t.sigmaFormula != nil:
		return t.sigmaFormula(float64(step), t.originalRate(step))
	case t.SigmaRatio != 0:
		return t.SigmaRatio * t.originalRate(step)
	case t.Beta != 0:
		return 2 * math.Sqrt(t.originalRate(step)/t.Beta)
	case t.AutoSigma && t.Laplace(): // Lemma 23 needs one σ for all steps
		return t.setting().LeastSigma(t.originalRate(1))
	case t.AutoSigma:
		return t.setting().LeastSigma(t.originalRate(step))
	}
	return t.SigmaDecay.at(t.Sigma, step)
}

// Laplace reports whether the noise is Laplace.
func (t *Train) Laplace() bool { return t.Noise == "laplace" }

func (t *Train) setting() bounds.Setting {
	return bounds.Setting{N: int(t.N), Batch: int(t.Batch), Clip: t.Clip, Relaxed: t.Relaxed, Laplace: t.Laplace(),
		Weights: t.weights, Twins: int(t.Twins), Rescaled: t.rescaled()}
}

// Bounds is the run as the bounds see it.
func (t *Train) Bounds() bounds.Setting {
	setting := t.setting()
	setting.Sigma = t.SigmaAt(1)
	setting.Noiseless = math.IsInf(bounds.A(t.RateAt(1), setting.Sigma), 1)
	return setting
}

// Training is the run as the trainer sees it, but for the terms of its claims.
func (t *Train) Training(data *dataset.Prepared) sgld.Settings {
	settings := sgld.Settings{
		Batch: int(t.Batch), Steps: t.Steps, Rate: t.RateAt, Sigma: t.SigmaAt, WeightDecay: t.WeightDecay,
		Clip: t.Clip, Seed: uint64(t.Seed), Relaxed: t.Relaxed, Probe: t.probe, Average: t.average,
		EvalEvery: t.EvalEvery, LogEvery: t.LogEvery, SaveAt: t.SaveAt, LayerNorms: t.LayerNorms,
		ExampleSums: t.Examples,
		Certify:     t.Certify, Delta: t.Delta, NatsPerStep: t.nats(),
		IndependentRepeats: t.Repeats != "", // or there are none left
	}
	if t.Laplace() {
		settings.Noise = sgld.Laplace
	}
	switch t.Method {
	case "momentum", "nesterov":
		settings.Method = sgld.Momentum{Coefficient: t.Momentum, Nesterov: t.Method == "nesterov"}
	case "entropy":
		settings.Method = t.Entropy
	case "adam":
		settings.Method = t.Adam
	}
	if t.Augment != "" {
		settings.Augment = new(t.augment)
		for channel, mean := range data.Mean { // the padding is black
			settings.Augment.Fill = append(settings.Augment.Fill, float32(-mean/data.Deviation[channel]))
		}
	}
	if t.Holdout > 0 {
		settings.Holdout = &data.Holdout
	}
	if data.TwinOf != nil {
		settings.Twins = &sgld.Twins{Examples: data.Twins, Of: data.TwinOf}
	}
	return settings
}

// ProbesAll reports whether every training example's norm is taken at each step.
func (t *Train) ProbesAll() bool {
	return t.probe.Set == sgld.TrainingSet && (t.probe.Count == 0 || int64(t.probe.Count) == t.N)
}

// ProbeCount is the number of examples that a step probes beside its batch.
func (t *Train) ProbeCount(testCount int) int {
	switch {
	case t.probe.Set == sgld.OwnBatch || t.ProbesAll() && t.Batch == t.N:
		return 0
	case t.probe.Set == sgld.TestSet:
		return cmp.Or(t.probe.Count, testCount)
	}
	return cmp.Or(t.probe.Count, int(t.N))
}

func (t *Train) noiseless() bool {
	if t.sigmaFormula != nil {
		return t.SigmaAt(1) == 0
	}
	return !t.AutoSigma && t.Sigma+t.SigmaRatio+t.Beta == 0
}
