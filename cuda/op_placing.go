//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// shiftingArguments is Shifting in kernels/place.cu.
type shiftingArguments struct {
	in, mask, out                                                cu.DevicePtr
	rows, height, width, channels, inHeight, inWidth, inChannels int32
	down, right, deeper, keepsRest, _                            int32
}

// placing is the kernel of every [ops.Placer].
type placing struct{}

func init() {
	operations.Add(ops.Concat{}, placing{})
	operations.Add(ops.Pad{}, placing{})
}

// shift fills an image from another. The sign is 1 if the place is in that other one, and else −1.
func (placing) shift(b *builder, s shiftingArguments, from, to ops.Shape, place ops.Place, sign int) {
	s.rows, s.height, s.width, s.channels = int32(b.Rows), int32(to.Height()), int32(to.Width()), int32(to.Channels())
	s.inHeight, s.inWidth, s.inChannels = int32(from.Height()), int32(from.Width()), int32(from.Channels())
	s.down, s.right, s.deeper = int32(sign*place.Top), int32(sign*place.Left), int32(sign*place.Channel)
	b.launch("shift_images", threads(b.Rows*to.Size()), s)
}

func (p placing) forward(b *builder, layer *plan.Layer) {
	whole, places := b.plan.Places(layer)
	for k, place := range places {
		s := shiftingArguments{in: b.buffers[layer.Inputs[k]], out: b.buffers[layer.Output], keepsRest: flag(k > 0)}
		p.shift(b, s, place.Image, whole, place, -1)
	}
}

func (p placing) backward(b *builder, pullback plan.Pullback) {
	whole, places := b.plan.Places(pullback.Layer)
	s := shiftingArguments{in: b.buffers[pullback.Delta], mask: b.mask(pullback), out: b.buffers[pullback.Result]}
	p.shift(b, s, whole, places[pullback.Operand].Image, places[pullback.Operand], 1)
}
