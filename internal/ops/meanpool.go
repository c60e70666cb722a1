package ops

import (
	"cmp"
	"math"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/plan"
)

// Averaging is the geometry of a mean pool.
type Averaging struct {
	Pooling
	Divisor int // of each window's sum; 0 for the number of pixels that the window covers
}

// eachTap visits every term y[out] += weight·x[in].
func (a Averaging) eachTap(visit func(out, in int, weight float64)) {
	for out := range a.Out.Size() {
		inputs := a.candidates(out)
		for _, in := range inputs {
			visit(out, in, 1/float64(cmp.Or(a.Divisor, len(inputs))))
		}
	}
}

// MeanPool takes the mean of each window. Operand: x.
type MeanPool struct {
	signature
	Averaging
}

// ApplyMeanPool adds a mean pool to x's graph.
func ApplyMeanPool(a Averaging, x *gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.ApplyOp(MeanPool{newSignature(a.Name, tensor.Shape{a.Out.Channels, a.Out.Height, a.Out.Width}, x), a}, x)
}

// Do computes the means.
func (op MeanPool) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	x := Values(operands[0])
	op.eachTap(func(out, in int, weight float64) { y[out] += weight * x[in] })
	return result, nil
}

// SymDiff adds the gradient of x.
func (op MeanPool) SymDiff(operands gorgonia.Nodes, _, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	dx, err := gorgonia.ApplyOp(meanPoolGradient{op.gradientOf(operands[0], dy), op.Averaging}, dy)
	return gorgonia.Nodes{dx}, err
}

func (op MeanPool) lower(plan.Shape) *plan.Layer {
	return &plan.Layer{Kind: plan.MeanPool, Out: op.Out, Pool: op.Window, Divisor: op.Divisor}
}

func (op MeanPool) order(inputs []int) (int, error) { return inputs[0], nil }

// lipschitz is Schur's test: no row of the matrix sums to more than 1, so its norm is at most the root of the largest
// column's sum.
func (op MeanPool) lipschitz(inputs []float64, _ []float32) float64 {
	columns, largest := make([]float64, op.In.Size()), 0.0
	op.eachTap(func(_, in int, weight float64) {
		columns[in] += weight
		largest = max(largest, columns[in])
	})
	return inputs[0] * math.Sqrt(largest)
}

func (op MeanPool) smooth() bool { return true }

// meanPoolGradient spreads each window's gradient over it. Operand: ∂y.
type meanPoolGradient struct {
	pullback
	Averaging
}

// Do computes ∂x.
func (op meanPoolGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dx := op.zeros()
	dy := Values(operands[0])
	op.eachTap(func(out, in int, weight float64) { dx[in] += weight * dy[out] })
	return result, nil
}
