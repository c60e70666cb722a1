package ops

import "fmt"

// LayerNorm is a [Norm] whose one group is all of an example's values, with a scale and a shift for each value.
type LayerNorm struct {
	Norm
	// Flat gives those two one axis whatever the input's shape, as they have in PyTorch behind a Flatten.
	Flat bool
}

func (LayerNorm) String() string { return "layer norm" }

func (LayerNorm) Traits() Traits { return Traits{Kind: "layernorm", Smooth: true, TakesReLU: true} }

// With is the operation with the given parameters.
func (op LayerNorm) With(weight, bias bool) Op {
	op.Scale, op.Shift = weight, bias
	return op
}

func (op LayerNorm) Fit(inputs []Shape) (Shape, []Param, error) {
	in, dims := inputs[0], inputs[0].Dims()
	if in.Size() == 1 {
		return in, nil, fmt.Errorf("its input of %v is one value, which it would turn into 0", in)
	}
	if op.Flat {
		dims = []int{in.Size()}
	}
	params, err := op.fit(dims, in)
	return in, params, err
}

func (op LayerNorm) Forward(o Operands, y []float64) { grouping{op.Norm, 1, 1}.forward(o, y) }

func (op LayerNorm) Backward(k int, o Operands, delta, gradient []float64) {
	grouping{op.Norm, 1, 1}.backward(k, o, delta, gradient)
}
