//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

type meanPool struct{}

func init() { operations.Add(ops.MeanPool{}, meanPool{}) }

func (meanPool) forward(b *builder, layer *plan.Layer) {
	window, divisor := layer.Op.(ops.MeanPool).On(layer.In)
	b.launch("mean_pool", pixelThreads(b.Rows, layer.Out), b.buffers[layer.Input()], divisor,
		b.buffers[layer.Output], newSlide(b.Rows, layer.In, window, layer.Out))
}

func (meanPool) backward(b *builder, pullback plan.Pullback) {
	layer := pullback.Layer
	window, divisor := layer.Op.(ops.MeanPool).On(layer.In)
	b.launch("mean_pool_backward", pixelThreads(b.Rows, layer.In), b.buffers[pullback.Delta], divisor,
		b.mask(pullback), b.buffers[pullback.Result], newSlide(b.Rows, layer.In, window, layer.Out))
}
