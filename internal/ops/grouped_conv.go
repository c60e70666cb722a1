package ops

import (
	"fmt"
	"slices"
)

// GroupedConv cuts the channels and the filters into groups, and is a [Conv] within each. With a group for each channel
// it is a depthwise convolution. It is a type of its own because none of a convolution's kernels serve it.
type GroupedConv struct {
	Conv   Conv
	Groups int
}

func (op GroupedConv) String() string { return fmt.Sprintf("%v in %d groups", op.Conv, op.Groups) }

func (op GroupedConv) Traits() Traits { return op.Conv.Traits() }

// With is the operation with the given parameters.
func (op GroupedConv) With(_, bias bool) Op {
	op.Conv.Bias = bias
	return op
}

func (op GroupedConv) Fit(inputs []Shape) (Shape, []Param, error) {
	in := inputs[0]
	switch {
	case !in.IsImage():
		return in, nil, errNoImage
	case op.Groups < 1 || in.Channels()%op.Groups != 0 || op.Conv.Filters%op.Groups != 0:
		return in, nil, fmt.Errorf("its %d groups must divide both its %d filters and the %d channels of its input",
			op.Groups, op.Conv.Filters, in.Channels())
	case volume(op.Conv.Filters, in.Height(), in.Width()) > MaxValues:
		return in, nil, fmt.Errorf("it needs more than the limit of %d values for one example", MaxValues)
	}
	return op.Conv.Fit([]Shape{Image(in.Channels()/op.Groups, in.Height(), in.Width())})
}

// terms are those of a convolution over one group's channels, each moved to its filter's group.
func (op GroupedConv) terms(o Operands) termList {
	group := Image(o.In[0].Channels()/op.Groups, o.In[0].Height(), o.In[0].Width())
	within := op.Conv.terms(Operands{In: []Shape{group}, Out: o.Out})
	return func(visit func(out, weight, in int)) {
		within(func(out, weight, in int) { visit(out, weight, out/(o.Out.Size()/op.Groups)*group.Size()+in) })
	}
}

func (op GroupedConv) Forward(o Operands, y []float64) { affineForward(op.terms(o), o, y) }

func (op GroupedConv) Backward(k int, o Operands, delta, gradient []float64) {
	affineBackward(op.terms(o), k, o, delta, gradient)
}

func (op GroupedConv) Order(inputs []int) (int, error) { return op.Conv.Order(inputs) }

// Lipschitz is that of the steepest group.
func (op GroupedConv) Lipschitz(inputs []float64, in, out Shape, weights []float32) (largest float64) {
	op.Conv.Filters /= op.Groups
	for own := range slices.Chunk(weights, len(weights)/op.Groups) {
		largest = max(largest, op.Conv.Lipschitz(inputs, in, out, own))
	}
	return largest
}
