//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// maxPool is a pool with no convolution to fuse into.
type maxPool struct{}

func init() { operations.Add(ops.MaxPool{}, maxPool{}) }

func (maxPool) forward(b *builder, layer *plan.Layer) { b.pool(layer, b.buffers[layer.Input()]) }

func (maxPool) backward(b *builder, pullback plan.Pullback) {
	layer := pullback.Layer
	b.unpool(layer, b.buffers[pullback.Delta], b.mask(pullback), compact(layer.In), b.buffers[pullback.Result])
}
