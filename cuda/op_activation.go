//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// activation launches the kernels that kernels/elementwise.cu names after its function.
type activation struct{}

func init() { operations.Add(ops.Activation{}, activation{}) }

func (activation) forward(b *builder, layer *plan.Layer) {
	size, op := b.Rows*layer.Out.Size(), layer.Op.(ops.Activation)
	b.launch(op.Function+"_forward", threads(size), size, op.Leak(), b.buffers[layer.Input()], b.buffers[layer.Output])
}

func (activation) backward(b *builder, pullback plan.Pullback) {
	size, op := b.Rows*b.plan.Buffers[pullback.X()].Size(), pullback.Layer.Op.(ops.Activation)
	b.launch(op.Function+"_backward", threads(size), size, op.Leak(), b.buffers[pullback.X()],
		b.buffers[pullback.Delta], b.buffers[pullback.Result])
}
