//go:build gpu

package cuda

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// conv has a way chosen for each of its products.
type conv struct{}

func init() { operations.Add(ops.Conv{}, conv{}) }

func (conv) usesOutlets() {}

func (conv) forward(b *builder, layer *plan.Layer) { b.choose(b.forwardTask(layer)).forward(b, layer) }

func (conv) backward(b *builder, pullback plan.Pullback) {
	b.choose(b.backwardTask(pullback)).backward(b, pullback)
}

// maxGroupedPositions is the most positions for which a convolution's norms are summed one by one.
const maxGroupedPositions = 16

// actsAsDense tells a convolution in which each filter's δ belongs to one patch. Its norms need no gradient, and its
// gradient shares the dense layers' launch.
func actsAsDense(layer *plan.Layer) bool {
	return layer.Out.Positions() == 1 && layer.Responses().Positions() <= maxGroupedPositions && framesFit(layer)
}

func (conv) norms(b *builder, pair plan.WeightGradient) {
	if actsAsDense(pair.Layer) {
		dense{}.norms(b, pair)
		return
	}
	b.scaleWhenClipping(pair)
	b.choose(b.weightsTask(pair)).norms(b, pair)
}

func (conv) gradient(b *builder, pair plan.WeightGradient) {
	if actsAsDense(pair.Layer) {
		dense{}.gradient(b, pair)
		return
	}
	b.choose(b.weightsTask(pair)).gradients(b, pair)
}

func (conv) pairs(b *builder, pair plan.WeightGradient) {
	if actsAsDense(pair.Layer) {
		plainWay{}.pairs(b, pair)
		return
	}
	b.choose(b.weightsTask(pair)).pairs(b, pair)
}
