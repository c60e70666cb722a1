//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// sum adds branches where the kernel before it could not. The other branch is its outlet's addend.
type sum struct{}

func init() { operations.Add(ops.Add{}, sum{}) }

func (s sum) forward(b *builder, layer *plan.Layer) {
	s.launch(b, layer.Input(), b.forwardOutlet(layer))
}

func (s sum) backward(b *builder, pullback plan.Pullback) {
	s.launch(b, pullback.Delta, b.backwardOutlet(pullback))
}

func (sum) launch(b *builder, branch plan.Buffer, o outlet) {
	shape := b.plan.Buffers[branch]
	b.launch("add_branches", pixelThreads(b.Rows, shape), b.buffers[branch],
		delivery{outlet: o, slide: newSlide(b.Rows, shape, plan.NoPool, shape)})
}
