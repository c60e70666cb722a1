package ops

import (
	"cmp"
	"math"
)

// MeanPool takes the mean of each window. The zero value takes that of the whole image.
type MeanPool struct {
	Window    Window
	CountsPad bool // the padding counts as zeros; or else it is left out
}

func (op MeanPool) String() string {
	if op.Window == (Window{}) {
		return "mean of the image"
	}
	return "mean pool " + op.Window.Describe()
}

func (MeanPool) Traits() Traits { return Traits{Kind: "avgpool", Smooth: true} }

// On returns the window on an image, and what each window's sum is divided by: 0 stands for the number of pixels that
// it covers.
func (op MeanPool) On(in Shape) (w Window, divisor int) {
	if side := max(in.Height(), in.Width()); op.Window == (Window{}) {
		return Window{Size: side, Stride: side}, 0
	}
	if op.CountsPad {
		return op.Window, op.Window.Size * op.Window.Size
	}
	return op.Window, 0
}

func (op MeanPool) Fit(inputs []Shape) (out Shape, _ []Param, err error) {
	switch in := inputs[0]; {
	case op.Window != Window{}:
		out, err = op.Window.fitPool(in)
	case in.IsImage():
		out = Image(in.Channels(), 1, 1)
	default:
		err = errNoImage
	}
	return out, nil, err
}

// eachTerm visits every term y[out] += weight·x[in].
func (op MeanPool) eachTerm(in, out Shape, visit func(out, in int, weight float64)) {
	w, divisor := op.On(in)
	for at := range out.Size() {
		inputs := w.covered(in, out, at)
		for _, input := range inputs {
			visit(at, input, 1/float64(cmp.Or(divisor, len(inputs))))
		}
	}
}

func (op MeanPool) Forward(o Operands, y []float64) {
	op.eachTerm(o.In[0], o.Out, func(out, in int, weight float64) { y[out] += weight * o.X()[in] })
}

func (op MeanPool) Backward(_ int, o Operands, delta, gradient []float64) {
	op.eachTerm(o.In[0], o.Out, func(out, in int, weight float64) { gradient[in] += weight * delta[out] })
}

func (MeanPool) Order(inputs []int) (int, error) { return inputs[0], nil }

// Lipschitz is Schur's test: no row of the matrix sums to more than 1, so its norm is at most the root of the largest
// column's sum.
func (op MeanPool) Lipschitz(inputs []float64, in, out Shape, _ []float32) float64 {
	columns, largest := make([]float64, in.Size()), 0.0
	op.eachTerm(in, out, func(_, input int, weight float64) {
		columns[input] += weight
		largest = max(largest, columns[input])
	})
	return inputs[0] * math.Sqrt(largest)
}
