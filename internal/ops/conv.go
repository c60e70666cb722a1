package ops

import (
	"cmp"
	"fmt"
)

// Conv is y = W∗x + b, with square filters.
type Conv struct {
	Filters int
	Window  Window
	Bias    bool
}

func (op Conv) String() string { return "conv " + op.Window.Describe() }

func (Conv) Traits() Traits {
	return Traits{Kind: "conv", Smooth: true, TakesReLU: true, Multiplies: true}
}

// With is the operation with the given parameters.
func (op Conv) With(_, bias bool) Op {
	op.Bias = bias
	return op
}

func (op Conv) Fit(inputs []Shape) (Shape, []Param, error) {
	in, w := inputs[0], op.Window
	out, err := w.fit(in, op.Filters)
	if err = cmp.Or(err, checkUnits(op.Filters)); err != nil {
		return out, nil, err
	}
	filter := Image(in.Channels(), w.Size, w.Size)
	padded := volume(in.Channels(), in.Height()+2*w.Pad, in.Width()+2*w.Pad)
	if max(padded, volume(out.Height(), out.Width(), max(filter.Size(), op.Filters))) > MaxValues {
		return out, nil, fmt.Errorf("it needs more than the limit of %d values for one example; pool earlier or use "+
			"fewer filters", MaxValues)
	}
	return out, weightAndBias(op.Filters, filter, filter.Dims(), op.Bias), nil
}

func (op Conv) terms(o Operands) termList {
	channels, height, width, w := o.In[0].Channels(), o.In[0].Height(), o.In[0].Width(), op.Window
	return func(visit func(out, weight, in int)) {
		for out := range o.Out.Size() {
			filter, row, column := out/o.Out.Positions(), out/o.Out.Width()%o.Out.Height(), out%o.Out.Width()
			for channel := range channels {
				for dy := range w.Size {
					for dx := range w.Size {
						y, x := row*w.Stride-w.Pad+dy, column*w.Stride-w.Pad+dx
						if y >= 0 && y < height && x >= 0 && x < width {
							visit(out, ((filter*channels+channel)*w.Size+dy)*w.Size+dx, (channel*height+y)*width+x)
						}
					}
				}
			}
		}
	}
}

func (op Conv) Forward(o Operands, y []float64) { affineForward(op.terms(o), o, y) }

func (op Conv) Backward(k int, o Operands, delta, gradient []float64) {
	affineBackward(op.terms(o), k, o, delta, gradient)
}

func (Conv) Order(inputs []int) (int, error) { return inputs[0] + 1, nil }

// Lipschitz takes a convolution as a copy of its patches, and then a matrix.
func (op Conv) Lipschitz(inputs []float64, _, _ Shape, weights []float32) float64 {
	return inputs[0] * spectralNorm(op.Filters, len(weights)/op.Filters, weights) * op.Window.overlap()
}
