package sgld_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/internal/random"
	"genbound/sgld"
)

// The problem is that of TestNoBoundIsBelowTheSimulatedGap. The gaps and the twin bounds are exact, and the CMI bounds
// are from another simulation.
func TestTheTwinBoundsOfAProblemWithAKnownGap(t *testing.T) {
	const n, runs, clip = 10, 4000, 1e-4
	model, err := graph.New(graph.Spec{Layers: "out:bias=false", Channels: 1, Height: 1, Width: 1, Classes: 2,
		OneLogit: true})
	expect.Success(t, err)
	device, err := cpu.New(1)
	expect.Success(t, err)
	for _, c := range []struct {
		batch           int
		steps           int64
		rate, twin, cmi float64
	}{{10, 4, 0.1, 0.01128229, 0.0200}, {2, 16, 0.04, 0.01932343, 0.0358}, {1, 4, 0.25, 0.05044696, 0.157}} {
		var twins, cmiSums []float64
		for seed := range uint64(runs) {
			source, z := random.New(seed, random.Synthetic, 0), make([]float32, 2*n)
			for i := range z {
				z[i] = float32(2*source.IntN(2) - 1)
			}
			trainer, err := sgld.New(device, model, model.Zero(), signs(1, z[:n]...), signs(1, z[:1]...), sgld.Settings{
				Batch: c.batch, Steps: c.steps, Rate: sgld.Constant(c.rate / clip), Sigma: sgld.Constant(1), Clip: clip,
				Seed: seed, EvalEvery: c.steps, LogEvery: c.steps, Twins: &sgld.Twins{Examples: signs(1, z[n:]...)},
			})
			expect.Success(t, err)
			var last sgld.Row
			err = trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error { last = row; return nil }})
			expect.Success(t, errors.Join(err, trainer.Close()))
			twins, cmiSums = append(twins, last.Twins.Twin), append(cmiSums, last.Twins.CMISum)
		}
		twin, deviation := stat.MeanStdDev(twins, nil)
		cmi, standardError := math.Sqrt(2*stat.Mean(cmiSums, nil)), deviation/math.Sqrt(runs)
		t.Logf("b = %d: twin bound %.5f ± %.5f, CMI bound %.4f", c.batch, twin, standardError, cmi)
		expect.Equal(t, "the twin bound is within three standard errors", math.Abs(twin-c.twin) < 3*standardError, true)
		expect.Near(t, "the CMI bound", cmi/c.cmi, 1, 0.02)
	}
}

// A small batch from many examples has room for only some of the pairs.
func TestAMiniBatchFindsItsPairs(t *testing.T) {
	const n, count = 2000, 300
	examples, s := generate(spec, n), settings()
	s.Batch, s.Steps, s.Sigma = 200, 5, sgld.Constant(1e-3)
	cmiSum := func(twins *sgld.Twins) (sum float64) {
		s.Twins = twins
		trainer, err := newTrainer(t, examples, s)
		expect.Success(t, err)
		err = trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
			sum = row.Twins.CMISum
			return nil
		}})
		expect.Success(t, errors.Join(err, trainer.Close()))
		return sum * float64(len(twins.Examples.Labels))
	}
	fresh, parts := generate(spec, count), 0.0
	for first := 0; first < count; first += 10 {
		images := tensor.New(tensor.WithShape(10, 1, 2, 2), tensor.WithBacking(fresh.Images.Float32s()[4*first:][:40]))
		part := &sgld.Twins{Examples: sgld.Examples{Images: images, Labels: fresh.Labels[first:][:10]}}
		for k := range 10 {
			part.Of = append(part.Of, first+k)
		}
		parts += cmiSum(part)
	}
	expect.Equal(t, "the pairs show something", parts > 1, true)
	expect.Near(t, "all pairs together, over ten at a time", cmiSum(&sgld.Twins{Examples: fresh})/parts, 1, 1e-6)
}
