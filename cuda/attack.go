//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// attackArguments is Attack in kernels/attack.cu.
type attackArguments struct {
	targets, labels, originals, logits, inputGradient        cu.DevicePtr
	images, best, near, free, moment, squares, inputs, delta cu.DevicePtr
	mean, deviation                                          cu.DevicePtr
	firstConstant, overshoot                                 float64
	size, channels, outputs                                  int32
}

const targetBytes = 56 // Target in kernels/attack.cu

func (b *builder) Move(move *plan.Move) {
	rates := null
	if move.Kind == plan.Descend {
		rates = after(b.scalars.device, move.Rate)
	}
	b.launch("move", blocks(move.Count), int(move.Kind), b.clock.device, rates, b.script.Scalars, b.attack(move.Attack))
}

// attack allocates an attack's state on its first use.
func (e *engine) attack(a *plan.Attack) attackArguments {
	if _, known := e.attacks[a]; !known {
		shape := e.plan.InputShape()
		images := func() cu.DevicePtr { return e.allocate(a.Count * shape.Size() * valueBytes) }
		e.attacks[a] = attackArguments{
			targets: e.allocate(a.Count * targetBytes), labels: e.sets[a.Originals].labels,
			originals: e.sets[a.Originals].images,
			logits:    e.buffers[e.plan.Logits], inputGradient: e.buffers[e.plan.InputGradient],
			delta:  e.buffers[e.plan.LogitGrad],
			images: images(), near: images(), free: images(), moment: images(), squares: images(),
			best: e.sets[a.Best].images, inputs: e.sets[a.Inputs].images,
			mean: upload(&e.scope, a.Mean), deviation: upload(&e.scope, a.Deviation),
			firstConstant: plan.FirstConstant, overshoot: plan.Overshoot,
			size: int32(shape.Size()), channels: int32(shape.Channels()), outputs: int32(e.plan.Outputs()),
		}
	}
	return e.attacks[a]
}
