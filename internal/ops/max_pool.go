package ops

// MaxPool takes the maximum of each window. A tie goes to the first position.
type MaxPool struct{ Window Window }

func (op MaxPool) String() string { return "pool " + op.Window.Describe() }

func (MaxPool) Traits() Traits { return Traits{Kind: "pool"} }

func (op MaxPool) Fit(inputs []Shape) (Shape, []Param, error) {
	out, err := op.Window.fitPool(inputs[0])
	return out, nil, err
}

// winner is the first of the largest inputs in an output's window.
func (op MaxPool) winner(o Operands, out int) int {
	x, inputs := o.X(), op.Window.covered(o.In[0], o.Out, out)
	best := inputs[0]
	for _, in := range inputs {
		if x[in] > x[best] {
			best = in
		}
	}
	return best
}

func (op MaxPool) Forward(o Operands, y []float64) {
	for out := range y {
		y[out] = o.X()[op.winner(o, out)]
	}
}

func (op MaxPool) Backward(_ int, o Operands, delta, gradient []float64) {
	for out, value := range delta {
		gradient[op.winner(o, out)] += value
	}
}

func (MaxPool) Order(inputs []int) (int, error) { return inputs[0], nil }

func (op MaxPool) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 {
	return inputs[0] * op.Window.overlap()
}

func (op MaxPool) Kinks(o Operands, y []float64) (gaps []float64) {
	for out, best := range y {
		for _, in := range op.Window.covered(o.In[0], o.Out, out) {
			gaps = append(gaps, best-o.X()[in])
		}
	}
	return gaps
}
