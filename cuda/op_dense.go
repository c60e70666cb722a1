//go:build gpu

package cuda

import (
	"genbound/cuda/internal/driver"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// dense has a way chosen for each of its products. The last layer may be part of the fused head instead.
type dense struct{}

func init() { operations.Add(ops.Dense{}, dense{}) }

func (dense) forward(b *builder, layer *plan.Layer) {
	if layer != b.plan.Head() || !b.fusesHead() {
		b.choose(b.forwardTask(layer)).forward(b, layer)
	}
}

func (dense) backward(b *builder, pullback plan.Pullback) {
	if pullback.Layer != b.plan.Head() || !b.fusesHead() || !b.takesLossGradient() {
		b.choose(b.backwardTask(pullback)).backward(b, pullback)
	}
}

func (dense) norms(b *builder, pair plan.WeightGradient) {
	b.scaleWhenClipping(pair)
	b.addOuterProductNorms(pair)
}

func (dense) gradient(b *builder, pair plan.WeightGradient) { b.grouped = append(b.grouped, pair) }

func (dense) pairs(b *builder, pair plan.WeightGradient) {
	layer, p := pair.Layer, b.describePairs(pair)
	p.filter.channels = int32(layer.FanIn())
	applied := b.scratch(scratchKey{name: "direction applied"}, b.Rows*layer.Out.Channels())
	b.multiply(driver.Product{
		Rows: b.Rows, Columns: layer.Out.Channels(), Depth: layer.FanIn(),
		A: plain(p.x), B: transposed(b.direction(layer.Weight)), C: applied,
	})
	b.launch("dense_pairs", blocks(b.Rows/2), applied, b.direction(layer.Bias), p)
}
