package ops

// Dense is y = W·x + b, where x is all of its input's values.
type Dense struct {
	Units int
	Bias  bool
}

func (Dense) String() string { return "dense" }

func (Dense) Traits() Traits {
	return Traits{Kind: "fc", Smooth: true, TakesReLU: true, Multiplies: true}
}

// With is the operation with the given parameters.
func (op Dense) With(_, bias bool) Op {
	op.Bias = bias
	return op
}

func (op Dense) Fit(inputs []Shape) (Shape, []Param, error) {
	return Vector(op.Units), weightAndBias(op.Units, inputs[0], []int{inputs[0].Size()}, op.Bias), checkUnits(op.Units)
}

func (op Dense) terms(o Operands) termList {
	size := o.In[0].Size()
	return func(visit func(out, weight, in int)) {
		for out := range op.Units {
			for in := range size {
				visit(out, out*size+in, in)
			}
		}
	}
}

func (op Dense) Forward(o Operands, y []float64) { affineForward(op.terms(o), o, y) }

func (op Dense) Backward(k int, o Operands, delta, gradient []float64) {
	affineBackward(op.terms(o), k, o, delta, gradient)
}

func (Dense) Order(inputs []int) (int, error) { return inputs[0] + 1, nil }

func (op Dense) Lipschitz(inputs []float64, in, _ Shape, weights []float32) float64 {
	return inputs[0] * spectralNorm(op.Units, in.Size(), weights)
}
