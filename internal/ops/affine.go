package ops

import "errors"

// Affine is y = x·scale + shift, or either alone, with one of each for every channel, for every value, or for all.
type Affine struct {
	Dims         Shape // of the scale and the shift, as PyTorch has them
	Scale, Shift bool
}

func (Affine) String() string { return "scale and shift" }

func (Affine) Traits() Traits { return Traits{Kind: "affine", Smooth: true, TakesReLU: true} }

// Scaling implements [Scaler].
func (op Affine) Scaling(Shape) Scaling {
	return Scaling{Period: int(min(volume(op.Dims.Dims()...), MaxValues+1)), Scale: op.Scale, Shift: op.Shift}
}

func (op Affine) Fit(inputs []Shape) (Shape, []Param, error) {
	if !op.Scale && !op.Shift {
		return inputs[0], nil, errors.New("it has neither a scale nor a bias; drop it")
	}
	params, err := op.Scaling(inputs[0]).fit(inputs[0], op.Dims.Dims())
	return inputs[0], params, err
}

func (op Affine) Forward(o Operands, y []float64) { op.Scaling(o.Out).forward(o, y) }

func (op Affine) Backward(k int, o Operands, delta, gradient []float64) {
	op.Scaling(o.Out).backward(k, o, delta, gradient)
}

func (op Affine) Order(inputs []int) (int, error) { return op.Scaling(Shape{}).order(inputs[0]) }

func (op Affine) Lipschitz(inputs []float64, in, _ Shape, weights []float32) float64 {
	return op.Scaling(in).lipschitz(inputs[0], weights)
}
