//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// groupedArguments is Grouped in kernels/grouped.cu.
type groupedArguments struct {
	x, weights, bias, delta, mask, out cu.DevicePtr
	slide                              slide
	filters, depth, hasReLU            int32
}

type groupedConv struct{ formsOwnGradients }

func init() { operations.Add(ops.GroupedConv{}, groupedConv{formGroupedGradients}) }

func (b *builder) describeGrouped(layer *plan.Layer) groupedArguments {
	op := layer.Op.(ops.GroupedConv)
	return groupedArguments{
		x: b.buffers[layer.Input()], weights: b.parameter(layer, layer.Weight), bias: b.parameter(layer, layer.Bias),
		slide: newSlide(b.Rows, layer.In, op.Conv.Window, layer.Out), filters: int32(op.Conv.Filters),
		depth: int32(layer.In.Channels() / op.Groups), hasReLU: flag(layer.ReLU),
	}
}

func (groupedConv) forward(b *builder, layer *plan.Layer) {
	g := b.describeGrouped(layer)
	g.out = b.buffers[layer.Output]
	b.launch("grouped_forward", threads(b.Rows*layer.Out.Size()), g)
}

func (groupedConv) backward(b *builder, pullback plan.Pullback) {
	g := b.describeGrouped(pullback.Layer)
	g.delta, g.mask, g.out = b.buffers[pullback.Delta], b.mask(pullback), b.buffers[pullback.Result]
	b.launch("grouped_backward", threads(b.Rows*pullback.Layer.In.Size()), g)
}

func formGroupedGradients(b *builder, pair plan.WeightGradient, into array) {
	g, count := b.describeGrouped(pair.Layer), pair.Layer.ParameterCount()
	g.delta, g.out = b.buffers[pair.Delta], into.values
	b.launch("grouped_gradients", threads(b.Rows*count), count, int(into.stride), g)
}
