//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// layerNorm takes each of the input's values as a channel, and all as one group. The kernel then sees no pixels, so it
// cannot fill a later convolution's frame.
type layerNorm struct{ norm }

func init() {
	operations.Add(ops.LayerNorm{}, layerNorm{func(layer *plan.Layer) grouping {
		return grouping{ops.Vector(layer.In.Size()), 1, layer.Op.(ops.LayerNorm).Epsilon}
	}})
}

func (l layerNorm) forward(b *builder, layer *plan.Layer) {
	l.normalise(b, layer, outlet{out: b.buffers[layer.Output], hasReLU: flag(layer.ReLU)})
}

func (l layerNorm) backward(b *builder, pullback plan.Pullback) {
	l.differentiate(b, pullback.Layer, pullback.Delta, outlet{out: b.buffers[pullback.Result], mask: b.mask(pullback)})
}
