//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// gate multiplies two branches. It takes the second as each example's own scale.
type gate struct{}

func init() { operations.Add(ops.Mul{}, gate{}) }

func (gate) describe(b *builder, layer *plan.Layer) scalingArguments {
	s := b.newScaling(layer, b.plan.Buffers[layer.Inputs[1]].Size())
	s.scale, s.scaleStep = b.buffers[layer.Inputs[1]], s.period
	return s
}

func (g gate) forward(b *builder, layer *plan.Layer) {
	b.scale(g.describe(b, layer), layer.Input(), layer.Output)
}

func (g gate) backward(b *builder, pullback plan.Pullback) {
	s := g.describe(b, pullback.Layer)
	if s.mask = b.mask(pullback); pullback.Operand == 0 {
		b.scale(s, pullback.Delta, pullback.Result)
		return
	}
	s.out = b.buffers[pullback.Result]
	b.sumScaling(s, pullback.Layer.Input(), pullback.Delta, null, int(s.period))
}
