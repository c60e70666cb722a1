package conformance

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// checkScaledLoss takes losses from above 1 down to 10⁻⁹⁰⁰, with a shift that one float32 cannot hold.
func checkScaledLoss(device plan.Device) (string, error) {
	check := &comparison{tolerance: stepTolerance / 100}
	for _, outputs := range []int{1, 3} {
		model, err := network.New(network.Spec{Layers: "out:bias=false", Channels: 1, Height: 1, Width: outputs,
			Classes: max(2, outputs), OneLogit: outputs == 1})
		if err != nil {
			return "", err
		}
		r, identity := newRig(device, model.Plan(), 1), make([]float32, outputs*outputs)
		for i := range outputs {
			identity[i*outputs+i] = 1
		}
		weights := r.vector(identity)
		for _, gap := range []float32{-50, -0.5, 3, 36.5, 38, 2072.25} {
			z, label := []float32{0, -gap}, 0 // the logits are the pixels
			if outputs == 3 {
				z, label = []float32{1, 2 + gap, 2}, 1
			}
			image := tensor.New(tensor.WithShape(1, 1, 1, outputs), tensor.WithBacking(z[len(z)-outputs:]))
			set := r.upload(plan.Examples{Images: image, Labels: []int32{int32(label)}})
			shift := []float32{min(0, 1-gap), 3e-5}
			for _, exponential := range []bool{false, true} {
				pass := &plan.Pass{
					Weights:   weights,
					Batch:     plan.Batch{Set: set, Count: 1},
					Objective: plan.Objective{Scaled: &plan.ScaledLoss{Exponential: exponential}},
					Wanted:    plan.Wanted{ToInput: true},
				}
				block := r.run(&plan.Script{Scalars: 2, Actions: []plan.Action{pass}}, 1, func(b *plan.Block) {
					copy(b.Scalars, shift)
				})
				loss, delta := plainScaledLoss(ops.Widened(z), label, float64(shift[0])+float64(shift[1]), exponential)
				name := fmt.Sprintf(" at a margin of %g (exponential: %t)", gap, exponential)
				check.compareNumber("the scaled loss"+name, block.Stats[0].Loss, loss)
				check.compare("its gradient"+name, r.readBuffer(r.plan.LogitGrad, 1), delta[len(z)-outputs:])
			}
		}
		if _, err := r.finish("", nil); err != nil {
			return "", err
		}
	}
	return check.outcome()
}

func plainScaledLoss(z []float64, label int, shift float64, exponential bool) (loss float64, delta []float64) {
	delta, unscaled := make([]float64, len(z)), 0.0
	for class := range z {
		if class != label {
			delta[class] = math.Exp(z[class] - z[label] - shift)
			loss, unscaled = loss+delta[class], unscaled+math.Exp(z[class]-z[label])
		}
	}
	delta[label] = -loss
	if !exponential && unscaled > 0 {
		loss *= math.Log1p(unscaled) / unscaled
		for class := range delta {
			delta[class] /= 1 + unscaled
		}
	}
	return loss, delta
}
