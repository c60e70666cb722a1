package ops

import "fmt"

// GroupNorm is a [Norm] whose groups are runs of channels, with a scale and a shift for each channel.
type GroupNorm struct {
	Groups int
	Norm
}

func (op GroupNorm) String() string { return fmt.Sprintf("norm of %d groups", op.Groups) }

func (GroupNorm) Traits() Traits { return Traits{Kind: "norm", Smooth: true, TakesReLU: true} }

// With is the operation with the given parameters.
func (op GroupNorm) With(weight, bias bool) Op {
	op.Scale, op.Shift = weight, bias
	return op
}

func (op GroupNorm) Fit(inputs []Shape) (Shape, []Param, error) {
	in := inputs[0]
	if op.Groups < 1 || in.Channels()%op.Groups != 0 || in.Size() == op.Groups {
		return in, nil, fmt.Errorf("its input of %v does not divide by channel into %d groups of several values",
			in, op.Groups)
	}
	params, err := op.fit([]int{in.Channels()}, Vector(1))
	return in, params, err
}

func (op GroupNorm) on(in Shape) grouping { return grouping{op.Norm, op.Groups, in.Positions()} }

func (op GroupNorm) Forward(o Operands, y []float64) { op.on(o.Out).forward(o, y) }

func (op GroupNorm) Backward(k int, o Operands, delta, gradient []float64) {
	op.on(o.Out).backward(k, o, delta, gradient)
}
