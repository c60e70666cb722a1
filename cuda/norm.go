//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// groupNormArguments is GroupNorm in kernels/group_norm.cu.
type groupNormArguments struct {
	outlet                                outlet
	x, scale, shift, delta, moments, sums cu.DevicePtr
	epsilon                               float64
	positions, channels, groups, together int32
}

// grouping is how a norm layer divides its input: as a shape whose channels each have a scale and a shift, and fall
// into groups.
type grouping struct {
	ops.Shape
	groups  int
	epsilon float64
}

// norm is what the norm layers' kernels share. It gives a layer's grouping.
type norm func(*plan.Layer) grouping

// launch runs one of the two kernels. Going forward, δ and the sums are null.
func (n norm) launch(b *builder, kernel string, layer *plan.Layer, delta, sums cu.DevicePtr, o outlet) {
	g, together := n(layer), 1
	if g.Channels() == 4*g.groups && g.groups%2 == 0 {
		together = 2
	}
	b.launch(kernel, blocks(b.Rows*g.groups/together), groupNormArguments{
		outlet: o, x: b.buffers[layer.Input()], scale: b.parameter(layer, layer.Weight),
		shift: b.parameter(layer, layer.Bias),
		delta: delta, sums: sums,
		moments: b.scratch(scratchKey{"moments", layer}, b.chunk*2*g.groups), // one array for all programs
		epsilon: g.epsilon, positions: int32(g.Positions()), channels: int32(g.Channels()),
		groups: int32(g.groups), together: int32(together),
	})
}

func (n norm) normalise(b *builder, layer *plan.Layer, o outlet) {
	n.launch(b, "norm_forward", layer, null, null, o)
}

func sumsKey(layer *plan.Layer) scratchKey { return scratchKey{"norm's sums", layer} }

// differentiate forms each example's own gradient and, unless the outlet is empty, the gradient of x. There is room
// for a shift's sums even if there is no shift.
func (n norm) differentiate(b *builder, layer *plan.Layer, delta plan.Buffer, o outlet) {
	sums, _ := b.deltaArray(sumsKey(layer), 2*n(layer).Channels())
	n.launch(b, "norm_backward", layer, b.buffers[delta], sums, o)
}

// ownGradients are each example's. The layer's pullback has formed them, if the pass takes it.
func (n norm) ownGradients(b *builder, pair plan.WeightGradient) array {
	layer, channels := pair.Layer, n(pair.Layer).Channels()
	if !b.made[sumsKey(layer)] {
		n.differentiate(b, layer, pair.Delta, outlet{})
	}
	return array{
		values: b.scratches[sumsKey(layer)].address, stride: int32(2 * channels), size: int32(layer.ParameterCount()),
		width: int32(packWidth(channels)),
	}
}

func (n norm) norms(b *builder, pair plan.WeightGradient) { b.addSquares(n.ownGradients(b, pair)) }

func (n norm) gradient(b *builder, pair plan.WeightGradient) {
	b.sumOwnGradients(pair.Layer, n.ownGradients(b, pair))
}

func (n norm) pairs(b *builder, pair plan.WeightGradient) {
	b.ownPairs(pair, b.allRows(), n.ownGradients(b, pair))
}
