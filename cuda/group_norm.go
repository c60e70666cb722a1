//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// groupNormArguments is GroupNorm in kernels/group_norm.cu.
type groupNormArguments struct {
	outlet                                outlet
	x, scale, shift, delta, moments, sums cu.DevicePtr
	epsilon                               float64
	positions, channels, groups, together int32
}

// launchNorm runs one of the two kernels. Going forward, δ and the sums are null.
func (b *builder) launchNorm(kernel string, layer *plan.Layer, delta, sums cu.DevicePtr, o outlet) {
	together := 1
	if layer.In.Channels == 4*layer.Groups && layer.Groups%2 == 0 {
		together = 2
	}
	b.launch(kernel, blocks(b.Rows*layer.Groups/together), groupNormArguments{
		outlet: o, x: b.buffers[layer.Input], scale: b.parameter(layer.Weight), shift: b.parameter(layer.Bias),
		delta: delta, sums: sums,
		moments: b.scratch(scratchKey{"moments", layer}, b.chunk*2*layer.Groups), // one array for all programs
		epsilon: layer.Epsilon, positions: int32(layer.In.Positions()), channels: int32(layer.In.Channels),
		groups: int32(layer.Groups), together: int32(together),
	})
}

func (b *builder) normForward(layer *plan.Layer) {
	b.launchNorm("norm_forward", layer, null, null, b.forwardOutlet(layer))
}

// roomForSums has a shift's sums even if there is no shift.
func (b *builder) roomForSums(layer *plan.Layer) (sums cu.DevicePtr, isFirst bool) {
	return b.deltaArray(scratchKey{"norm's sums", layer}, 2*layer.In.Channels)
}

func (b *builder) normBackward(pullback plan.Pullback) {
	sums, _ := b.roomForSums(pullback.Layer)
	b.launchNorm("norm_backward", pullback.Layer, b.buffers[pullback.Delta], sums, b.backwardOutlet(pullback))
}

// normSums are each example's own gradient. The layer's pullback has formed them, if the pass takes it.
func (b *builder) normSums(layer *plan.Layer, delta plan.Buffer) array {
	sums, isFirst := b.roomForSums(layer)
	if isFirst {
		b.launchNorm("norm_backward", layer, b.buffers[delta], sums, outlet{})
	}
	return array{values: sums, stride: int32(2 * layer.In.Channels), size: int32(layer.ParameterCount()),
		width: int32(packWidth(layer.In.Channels))}
}
