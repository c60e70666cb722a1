package plan

import "fmt"

// Shape is the size of one example's activations. Devices store them with channels innermost.
type Shape struct{ Channels, Height, Width int }

// Size is the number of values.
func (s Shape) Size() int { return s.Channels * s.Height * s.Width }

// Positions is the number of pixels.
func (s Shape) Positions() int { return s.Height * s.Width }

func (s Shape) String() string { return fmt.Sprintf("%d×%d×%d", s.Channels, s.Height, s.Width) }

// Window is a square that slides over an image padded on every side.
type Window struct{ Size, Stride, Pad int }

// NoPool is the pool of a layer that has none.
var NoPool = Window{Size: 1, Stride: 1}

// Count is the number of places the window takes along a side of the given length.
func (w Window) Count(side int) int {
	if side+2*w.Pad < w.Size {
		return 0
	}
	return (side+2*w.Pad-w.Size)/w.Stride + 1
}

// Slide is the shape that results from sliding the window over in.
func (w Window) Slide(in Shape, channels int) Shape {
	return Shape{channels, w.Count(in.Height), w.Count(in.Width)}
}

// Span is the half-open range that the window covers at a place, padding left out.
func (w Window) Span(place, side int) (from, to int) {
	start := place*w.Stride - w.Pad
	return max(start, 0), min(start+w.Size, side)
}

// Kind says what a layer computes.
type Kind int

// The kinds of layer. A ReLU, and the convolution's pool, are there only where they were fused.
const (
	Dense      Kind = iota // y = relu(W·x + b)
	Conv                   // y = pool(relu(W∗x + b))
	Pool                   // y = pool(x)
	Activation             // y = Function(x)
	Add                    // y = relu(x + Other)
	MeanPool               // y = the mean of each window
	Norm                   // y = relu(scale·x̂ + shift), where each group of channels of x̂ has mean 0 and variance 1
)

// ReLU is the one [Layer.Function] that can be fused.
const ReLU = "relu"

// Buffer is an index into [Plan.Buffers].
type Buffer int

// NoBias is the offset of a bias that a layer lacks, and of the scale of a Norm that has none.
const NoBias = -1

// Layer is one forward kernel.
type Layer struct {
	Kind          Kind
	Name          string
	In, Out       Shape
	Input, Output Buffer
	Other         Buffer // the second input of an Add
	Function      string // of an Activation
	ReLU          bool
	Filter, Pool  Window
	Divisor       int     // of a MeanPool's sums; 0 for the number of pixels that each window covers
	Groups        int     // of a Norm
	Epsilon       float64 // that a Norm adds to the variance
	// Weight and Bias are offsets in the parameter vector. Weights are [Out.Channels][FanIn], and the bias follows them.
	// A Norm's are its scale and its shift.
	Weight, Bias int
}

// IsProduct tells a dense layer or a convolution.
func (l *Layer) IsProduct() bool { return l.Kind == Dense || l.Kind == Conv }

// ParameterCount is the number of weights and biases.
func (l *Layer) ParameterCount() (count int) {
	if l.Weight != NoBias {
		count += l.Out.Channels * l.FanIn()
	}
	if l.Bias != NoBias {
		count += l.Out.Channels
	}
	return count
}

// HasWinners tells a layer that notes where each of its outputs came from. A convolution does even without a pool.
func (l *Layer) HasWinners() bool { return l.Kind == Conv || l.Kind == Pool }

// MaxPools tells a layer whose outputs each have several responses to choose from.
func (l *Layer) MaxPools() bool { return l.Kind == Pool || l.Kind == Conv && l.Pool != NoPool }

// FanIn is the number of inputs to one unit.
func (l *Layer) FanIn() int {
	switch l.Kind {
	case Conv:
		return l.Filter.Size * l.Filter.Size * l.In.Channels
	case Norm:
		return 1
	}
	return l.In.Size()
}

// Responses is the shape that the layer's pool reads. A convolution skips the trailing rows and
// columns that no window covers.
func (l *Layer) Responses() Shape {
	if l.Kind != Conv {
		return l.In
	}
	all := l.Filter.Slide(l.In, l.Out.Channels)
	_, all.Height = l.Pool.Span(l.Out.Height-1, all.Height)
	_, all.Width = l.Pool.Span(l.Out.Width-1, all.Width)
	return all
}

// Pullback carries a gradient from a layer's output to its input. That of an Add sums two gradients, Delta and Other.
//
// A weight layer's Delta is δ, the gradient before any ReLU that is fused into it. Masked says to zero Result
// wherever the layer's input is not positive, which is the pullback of the ReLU that made that input.
type Pullback struct {
	Layer                *Layer
	Delta, Other, Result Buffer
	Masked               bool
}

// WeightGradient names the (δ, x) pair that gives a layer's gradient and its per-example norms.
type WeightGradient struct {
	Layer    *Layer
	Delta, X Buffer
}

// Loss is the objective of one example, from its logits z and label y. A model with one output x
// has the logits (0, x), which makes cross-entropy the logistic loss.
type Loss int

// The objectives.
const (
	CrossEntropy Loss = iota // ln Σ exp(z) − z[y]
	SquaredError             // ½‖z − onehot(y)‖²
	Bounded                  // 1 − softmax(z)[y]
)

// Plan is a model as a flat list of kernels over buffers that are allocated once.
type Plan struct {
	Buffers                                 []Shape
	Input, Logits, LogitGrad, InputGradient Buffer

	Forward []*Layer
	Loss    Loss
	// Backward yields every δ that Weights needs; ToInput goes on from there to InputGradient.
	Backward, ToInput []Pullback
	Weights           []WeightGradient

	Parameters []Parameter
	Size       int // length of a parameter vector
}

// NewBuffer adds a buffer.
func (p *Plan) NewBuffer(shape Shape) Buffer {
	p.Buffers = append(p.Buffers, shape)
	return Buffer(len(p.Buffers) - 1)
}

// ActivationSize is the number of values that one example takes up in all buffers.
func (p *Plan) ActivationSize() int {
	total := 0
	for _, shape := range p.Buffers {
		total += shape.Size()
	}
	return total
}

// Classes is the number of labels that the model tells apart.
func (p *Plan) Classes() int { return max(2, p.Outputs()) }

// Outputs is the number of logits that the model gives for an example.
func (p *Plan) Outputs() int { return p.Buffers[p.Logits].Size() }
