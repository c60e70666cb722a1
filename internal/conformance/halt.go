package conformance

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/network"
	"genbound/internal/plan"
)

// checkHalt puts a bad pixel in the second of three steps' batches. The weights must stay those of
// the first step. A pixel of 10³⁰ keeps the loss finite and overflows the norm alone, which clipping
// would turn into a zero gradient; NaN has to get through a pool and a ReLU.
func checkHalt(device plan.Device) (string, error) {
	for _, layers := range []string{"fc:8", "conv:8:1,pool:2", "pool:2,fc:8"} {
		for _, pixel := range []float32{1e30, float32(math.Inf(1)), float32(math.NaN())} {
			if _, err := haltOn(device, layers, pixel); err != nil {
				return "", fmt.Errorf("%s with a pixel of %g: %w", layers, pixel, err)
			}
		}
	}
	return "weights kept", nil
}

func haltOn(device plan.Device, layers string, pixel float32) (string, error) {
	model, err := network.New(spec(layers, 1, 2, 2, 3))
	if err != nil {
		return "", err
	}
	r := newRig(device, model.Plan(), 3)
	bad := []float32{1, pixel, 3, 4} // under every label, since the predicted one gives no gradient
	images := tensor.New(tensor.WithShape(4, 1, 2, 2),
		tensor.WithBacking(slices.Concat([]float32{1, 2, 3, 4}, bad, bad, bad)))
	set, gradient := r.upload(plan.Examples{Images: images, Labels: []int32{0, 0, 1, 2}}), r.vector(nil)
	initial := r.plan.Flatten(model.Uniform(0))
	train := func(indices ...int32) ([]float32, []plan.Stats) {
		weights := r.vector(initial)
		block := r.run(&plan.Script{Scalars: 1, Actions: []plan.Action{
			&plan.Pass{
				Weights: weights,
				Batch:   plan.Batch{Set: set, Count: 3, Drawn: true},
				Wanted:  plan.Wanted{Norms: true, Clip: 1, Gradient: gradient},
			},
			&plan.Update{Target: weights, Terms: []plan.Term{{Vector: gradient}}},
		}}, len(indices)/3, func(block *plan.Block) {
			copy(block.Indices, indices)
			copy(block.Scalars, []float32{0.01, 0.01, 0.01})
		})
		return r.read(weights), block.Stats
	}
	want, _ := train(0, 0, 0)
	got, stats := train(0, 0, 0, 1, 2, 3, 0, 0, 0)

	switch halted := []float64{stats[0].Halted, stats[1].Halted, stats[2].Halted}; {
	case !slices.Equal(halted, []float64{0, 1, 1}):
		err = fmt.Errorf("the steps' halt flags are %v, not [0 1 1]", halted)
	case !slices.Equal(got, want) || slices.Equal(got, initial):
		err = errors.New("the weights are not those of the last good step")
	}
	return r.finish("", err)
}
