package ops

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/plan"
)

// Pooling is the geometry of a pool.
type Pooling struct {
	Name    string
	In, Out plan.Shape
	Window  plan.Window
}

// candidates lists the inputs in an output's window, row by row.
func (p Pooling) candidates(out int) []int {
	channel := out / p.Out.Positions()
	top, bottom := p.Window.Span(out/p.Out.Width%p.Out.Height, p.In.Height)
	left, right := p.Window.Span(out%p.Out.Width, p.In.Width)
	var inputs []int
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			inputs = append(inputs, (channel*p.In.Height+y)*p.In.Width+x)
		}
	}
	return inputs
}

// winner is the first of the largest inputs in an output's window.
func (p Pooling) winner(x []float64, out int) int {
	inputs := p.candidates(out)
	best := inputs[0]
	for _, in := range inputs {
		if x[in] > x[best] {
			best = in
		}
	}
	return best
}

// MaxPool takes the maximum of each window. Operand: x.
type MaxPool struct {
	signature
	Pooling
}

// ApplyMaxPool adds a max-pool to x's graph.
func ApplyMaxPool(pooling Pooling, x *gorgonia.Node) (*gorgonia.Node, error) {
	result := tensor.Shape{pooling.Out.Channels, pooling.Out.Height, pooling.Out.Width}
	return gorgonia.ApplyOp(MaxPool{newSignature(pooling.Name, result, x), pooling}, x)
}

// Do computes the maxima.
func (op MaxPool) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	x := Values(operands[0])
	for out := range y {
		y[out] = x[op.winner(x, out)]
	}
	return result, nil
}

// SymDiff adds the gradient of x.
func (op MaxPool) SymDiff(operands gorgonia.Nodes, _, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	x := operands[0]
	dx, err := gorgonia.ApplyOp(maxPoolGradient{op.gradientOf(x, dy, x), op.Pooling}, dy, x)
	return gorgonia.Nodes{dx}, err
}

func (op MaxPool) lower(plan.Shape) *plan.Layer {
	return &plan.Layer{Kind: plan.Pool, Out: op.Out, Pool: op.Window}
}

func (op MaxPool) order(inputs []int) (int, error) { return inputs[0], nil }

func (op MaxPool) lipschitz(inputs []float64, _ []float32) float64 {
	return inputs[0] * overlap(op.Window)
}

// overlap bounds the norm of copying an image into its windows: a pixel lies in at most overlap² of them.
func overlap(w plan.Window) float64 { return float64((w.Size + w.Stride - 1) / w.Stride) }

func (op MaxPool) smooth() bool { return false }

func (op MaxPool) kinks(x, y []float64) (gaps []float64) {
	for out, best := range y {
		for _, in := range op.candidates(out) {
			gaps = append(gaps, best-x[in])
		}
	}
	return gaps
}

// maxPoolGradient sends each window's gradient to its winner. Operands: ∂y, x.
type maxPoolGradient struct {
	pullback
	Pooling
}

// Do computes ∂x.
func (op maxPoolGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dx := op.zeros()
	x := Values(operands[1])
	for out, dy := range Values(operands[0]) {
		dx[op.winner(x, out)] += dy
	}
	return result, nil
}
