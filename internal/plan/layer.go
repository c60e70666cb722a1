package plan

import "genbound/internal/ops"

// Layer is one forward kernel: y = pool(relu(Op(inputs))), where the ReLU and the pool are there only if [Plan.Fuse]
// has put them there.
type Layer struct {
	Name    string
	Op      ops.Op
	Inputs  []Buffer
	Output  Buffer
	In, Out ops.Shape // of the first input, and of the output

	ReLU      bool
	FusedPool *ops.MaxPool // only a convolution can have one

	// Params lie side by side from Weight on: in the parameter vector or, if they are Frozen, in [Plan.Fixed]. Bias is
	// the offset of the second.
	Params       []ops.Param
	Weight, Bias int
	Frozen       bool
	// Times and Plus are the offsets of an [ops.Scaling]'s constants in [Plan.Fixed].
	Times, Plus int
}

// Absent is the offset of a parameter that a layer lacks.
const Absent = -1

// Is tells a layer whose operation has the given type.
func Is[Op ops.Op](l *Layer) bool {
	_, is := l.Op.(Op)
	return is
}

// Input is the first input.
func (l *Layer) Input() Buffer { return l.Inputs[0] }

// HasBias tells a layer with a second parameter.
func (l *Layer) HasBias() bool { return l.Bias != Absent }

// ScaleAndShift are the offsets of the parameters of an [ops.Scaler].
func (l *Layer) ScaleAndShift() (scale, shift int) {
	if l.Params != nil && l.Params[0].IsAdded() {
		return Absent, l.Weight
	}
	return l.Weight, l.Bias
}

// Trains tells a layer with parameters that are not frozen.
func (l *Layer) Trains() bool { return l.Params != nil && !l.Frozen }

// ParameterCount is the number of weights and biases.
func (l *Layer) ParameterCount() (count int) {
	for _, param := range l.Params {
		count += param.Size()
	}
	return count
}

// FanIn is the number of inputs to one unit of a layer with parameters.
func (l *Layer) FanIn() int { return l.Params[0].FanIn }

// Filter is the window of a convolution.
func (l *Layer) Filter() ops.Window { return l.Op.(ops.Conv).Window }

// NoPool is the pool of a layer that has none.
var NoPool = ops.Window{Size: 1, Stride: 1}

// Pool is the window of the max-pool that the layer is, or ends with.
func (l *Layer) Pool() ops.Window {
	if pool, isPool := l.Op.(ops.MaxPool); isPool {
		return pool.Window
	}
	if l.FusedPool != nil {
		return l.FusedPool.Window
	}
	return NoPool
}

// MaxPools tells a layer that notes which response each of its outputs came from: its winners.
func (l *Layer) MaxPools() bool { return Is[ops.MaxPool](l) || l.Pool() != NoPool }

// Responses is the shape that the layer's pool reads. A convolution skips the trailing rows and
// columns that no window covers.
func (l *Layer) Responses() ops.Shape {
	if !Is[ops.Conv](l) {
		return l.In
	}
	all := l.Filter().Slide(l.In, l.Out.Channels())
	_, height := l.Pool().Span(l.Out.Height()-1, all.Height())
	_, width := l.Pool().Span(l.Out.Width()-1, all.Width())
	return ops.Image(all.Channels(), height, width)
}

// Operations is the multiplications and additions that a layer needs for one example: forward, and for
// each of its two gradients. These take in only the winners of a convolution's pool.
func (l *Layer) Operations() (forward, backward float64) {
	if !l.Op.Traits().Multiplies {
		return 0, 0
	}
	backward = 2 * float64(l.Out.Size()) * float64(l.FanIn())
	if l.FusedPool != nil {
		return 2 * float64(l.Responses().Size()) * float64(l.FanIn()), backward
	}
	return backward, backward
}
