package sgld_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/internal/random"
	"genbound/sgld"
)

// signs are examples of the given width, all with the label 1.
func signs(width int, values ...float32) sgld.Examples {
	count := len(values) / width
	return sgld.Examples{
		Images: tensor.New(tensor.WithShape(count, 1, 1, width), tensor.WithBacking(values)),
		Labels: slices.Repeat([]int32{1}, count),
	}
}

// Examples are z = ±1, or pairs of such, and the weights are right on z if w·z > 0, so half of the population is
// always right. Clipped this hard, the logistic loss has the gradient of −C_L·w·z/‖z‖. The real trainer
// runs on many training sets, each beside its mirror image to cancel most of the noise.
func TestNoBoundIsBelowTheSimulatedGap(t *testing.T) {
	const n, pairs, clip = 10, 600, 1e-4
	device, err := cpu.New(1)
	expect.Success(t, err)
	populations := map[int]sgld.Examples{1: signs(1, 1, -1), 2: signs(2, 1, 1, 1, -1, -1, 1, -1, -1)}

	for name, base := range map[string]sgld.Settings{
		"Langevin": {}, "momentum": {Method: sgld.Momentum{Coefficient: 0.5}},
		"Nesterov":        {Method: sgld.Momentum{Coefficient: 0.5, Nesterov: true}},
		"Entropy-SGD":     {Method: sgld.Entropy{Scope: 0.4 * clip, InnerSteps: 2, Alpha: 0.5, OuterRate: 1 / clip}},
		"Adam":            {Method: sgld.Adam{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}},
		"flips":           {Augment: &sgld.Augment{Flip: true}},
		"crops and flips": {Augment: &sgld.Augment{Crop: 1, Flip: true}},
	} {
		width := 1
		if base.Augment != nil {
			width = 2
		}
		model, err := graph.New(graph.Spec{Layers: "out:bias=false", Channels: 1, Height: 1, Width: width, Classes: 2,
			OneLogit: true})
		expect.Success(t, err)
		lastRow := func(z []float32, settings sgld.Settings) (last sgld.Row) {
			trainer, err := sgld.New(device, model, model.Zero(), signs(width, z...), populations[width], settings)
			expect.Success(t, err)
			err = trainer.Run(context.Background(), sgld.Observer{Row: func(row sgld.Row) error {
				last = row
				return nil
			}})
			expect.Success(t, errors.Join(err, trainer.Close()))
			return last
		}
		for _, setting := range []bounds.Setting{{Batch: n}, {Batch: 2, Relaxed: true}, {Batch: n, Laplace: true},
			{Batch: 2, Laplace: true}} {
			setting.N, setting.Weights, setting.Sigma = n, width, 1
			settings := sgld.Settings{
				Method: base.Method, Augment: base.Augment, Batch: setting.Batch, Steps: 4,
				Rate: sgld.Constant(0.5 / clip), Sigma: sgld.Constant(1),
				Clip: clip, Relaxed: setting.Relaxed, EvalEvery: 4, LogEvery: 4, IndependentRepeats: true,
			}
			if base.Augment != nil { // a crop often leaves nothing of so small an image
				settings.Steps, settings.EvalEvery, settings.LogEvery = 48, 48, 48
			}
			if setting.Laplace {
				settings.Noise = sgld.Laplace
			}
			var gaps []float64
			mean := bounds.Totals{}
			for settings.Seed = range uint64(pairs) {
				source := random.New(settings.Seed, random.Synthetic, 0)
				z := make([]float32, n*width)
				mirror := make([]float32, n*width)
				for i := range z {
					z[i] = float32(2*source.IntN(2) - 1)
					mirror[i] = -z[i]
				}
				first, second := lastRow(z, settings), lastRow(mirror, settings)
				expect.Equal(t, "condition", first.Audit.Condition, bounds.Holds)
				gaps = append(gaps, (first.Evaluation.Gap+second.Evaluation.Gap)/2)
				for name, sum := range first.Totals {
					mean[name] += (sum + second.Totals[name]) / (2 * pairs)
				}
			}

			gap, deviation := stat.MeanStdDev(gaps, nil)
			label := fmt.Sprintf("%s, %+v", name, setting)
			least := min(setting.Paper(mean), setting.Variance(mean), setting.Mixture(mean))
			t.Logf("%s: gap %.4f ± %.4f, least bound %.4f", label, gap, deviation/math.Sqrt(pairs), least)
			if !(least >= gap && gap > 5*deviation/math.Sqrt(pairs)) {
				t.Errorf("%s: the least bound must be above a clearly positive gap", label)
			}
		}
	}
}
