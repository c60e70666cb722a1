//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// dropout draws each example's factors going forward, and keeps them for the way back.
type dropout struct{}

func init() { operations.Add(ops.Dropout{}, dropout{}) }

func (dropout) describe(b *builder, layer *plan.Layer) scalingArguments {
	s := b.newScaling(layer, layer.In.Size())
	if b.Masked {
		s.scale, s.scaleStep = b.scratch(scratchKey{"dropout's factors", layer}, b.chunk*layer.In.Size()), s.size
	}
	return s
}

func (d dropout) forward(b *builder, layer *plan.Layer) {
	s, op, size := d.describe(b, layer), layer.Op.(ops.Dropout), layer.In.Size()
	if b.Masked {
		b.launch("draw_masks", threads(b.Rows*ceilDiv(size, 4)), b.clock.device, b.indices.device, b.script.Indices(),
			b.IndexOffset+b.FirstMask()+b.First, b.script.Seed, op.Number, uint64(op.Threshold()), float64(op.Factor()),
			b.Rows, size, s.scale)
	}
	b.scale(s, layer.Input(), layer.Output)
}

func (d dropout) backward(b *builder, pullback plan.Pullback) {
	s := d.describe(b, pullback.Layer)
	s.mask = b.mask(pullback)
	b.scale(s, pullback.Delta, pullback.Result)
}
