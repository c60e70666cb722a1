//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// groupNormArguments is GroupNorm in kernels/group_norm.cu.
type groupNormArguments struct {
	x, scale, shift, delta, moments, sums, out         cu.DevicePtr
	epsilon                                            float64
	rows, positions, channels, groups, hasReLU, masked int32
}

func (b *builder) describeNorm(layer *plan.Layer) groupNormArguments {
	return groupNormArguments{
		x: b.buffers[layer.Input], scale: b.parameter(layer.Weight), shift: b.parameter(layer.Bias),
		moments: b.scratch(scratchKey{"moments", layer}, b.chunk*2*layer.Groups), // one array for all programs
		epsilon: layer.Epsilon, rows: int32(b.Rows), positions: int32(layer.In.Positions()),
		channels: int32(layer.In.Channels), groups: int32(layer.Groups), hasReLU: flag(layer.ReLU),
	}
}

func (b *builder) normForward(layer *plan.Layer) {
	n := b.describeNorm(layer)
	n.out = b.buffers[layer.Output]
	b.launch("norm_forward", blocks(b.Rows*layer.Groups), n)
}

// normSums are each example's own gradient, with room for a shift's even if there is none.
func (b *builder) normSums(layer *plan.Layer, delta plan.Buffer) array {
	sums, isFirst := b.deltaArray(scratchKey{"norm's sums", layer}, 2*layer.In.Channels)
	if isFirst {
		n := b.describeNorm(layer)
		n.delta, n.sums = b.buffers[delta], sums
		b.launch("norm_sums", warps(b.Rows*layer.In.Channels), n)
	}
	return array{values: sums, stride: int32(2 * layer.In.Channels), size: int32(layer.ParameterCount()),
		width: int32(packWidth(layer.In.Channels))}
}

func (b *builder) normBackward(pullback plan.Pullback) {
	n := b.describeNorm(pullback.Layer)
	n.delta, n.sums = b.buffers[pullback.Delta], b.normSums(pullback.Layer, pullback.Delta).values
	n.out, n.masked = b.buffers[pullback.Result], flag(pullback.Masked)
	b.launch("norm_backward", blocks(b.Rows*pullback.Layer.Groups), n)
}
