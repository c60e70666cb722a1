//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// scalingArguments is Scaling in kernels/scaling.cu.
type scalingArguments struct {
	x, times, plus, scale, shift, mask, out   cu.DevicePtr
	rows, size, period, scaleStep, hasReLU, _ int32
}

// newScaling is for factors with so many entries.
func (b *builder) newScaling(layer *plan.Layer, period int) scalingArguments {
	return scalingArguments{rows: int32(b.Rows), size: int32(layer.In.Size()), period: int32(period)}
}

func (b *builder) scale(s scalingArguments, from, to plan.Buffer) {
	s.x, s.out = b.buffers[from], b.buffers[to]
	b.launch("scale_values", threads(b.Rows*int(s.size)), s)
}

func (b *builder) sumScaling(s scalingArguments, x, delta plan.Buffer, shiftSums cu.DevicePtr, step int) {
	s.x = b.buffers[x]
	b.launch("scaling_sums", blocks(b.Rows*ceilDiv(int(s.period), warpThreads)), b.buffers[delta], shiftSums, step, s)
}

// scaling is the kernel of every [ops.Scaler].
type scaling struct{ formsOwnGradients }

func init() {
	for _, op := range []ops.Op{ops.BatchNorm{}, ops.Affine{}, ops.Constant{}} {
		operations.Add(op, scaling{formScalingGradients})
	}
}

func (b *builder) describeScaler(layer *plan.Layer) scalingArguments {
	s := b.newScaling(layer, layer.Op.(ops.Scaler).Scaling(layer.In).Period)
	scale, shift := layer.ScaleAndShift()
	s.times, s.plus = b.fixed(layer.Times), b.fixed(layer.Plus)
	s.scale, s.shift = b.parameter(layer, scale), b.parameter(layer, shift)
	return s
}

func (scaling) forward(b *builder, layer *plan.Layer) {
	s := b.describeScaler(layer)
	s.hasReLU = flag(layer.ReLU)
	b.scale(s, layer.Input(), layer.Output)
}

func (scaling) backward(b *builder, pullback plan.Pullback) {
	s := b.describeScaler(pullback.Layer)
	s.plus, s.shift, s.mask = null, null, b.mask(pullback)
	b.scale(s, pullback.Delta, pullback.Result)
}

func formScalingGradients(b *builder, pair plan.WeightGradient, into array) {
	s, shiftSums := b.describeScaler(pair.Layer), null
	scale, shift := pair.Layer.ScaleAndShift()
	if scale != plan.Absent {
		s.out = into.values
	}
	if shift != plan.Absent {
		shiftSums = after(into.values, shift-pair.Layer.Weight)
	}
	b.sumScaling(s, pair.Layer.Input(), pair.Delta, shiftSums, int(into.stride))
}
