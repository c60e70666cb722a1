//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

type groupNorm struct{ norm }

func init() {
	operations.Add(ops.GroupNorm{}, groupNorm{func(layer *plan.Layer) grouping {
		op := layer.Op.(ops.GroupNorm)
		return grouping{layer.In, op.Groups, op.Epsilon}
	}})
}

func (groupNorm) usesOutlets() {}

func (g groupNorm) forward(b *builder, layer *plan.Layer) {
	g.normalise(b, layer, b.forwardOutlet(layer))
}

func (g groupNorm) backward(b *builder, pullback plan.Pullback) {
	g.differentiate(b, pullback.Layer, pullback.Delta, b.backwardOutlet(pullback))
}
