package ops

import (
	"errors"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/plan"
)

// Wiring says which weight joins which input to which output, in a dense or convolution layer.
type Wiring struct {
	Name    string
	Kind    plan.Kind
	In, Out plan.Shape
	Filter  plan.Window
}

// eachTap visits every term y[out] += W[weight]·x[in].
func (w Wiring) eachTap(visit func(out, weight, in int)) {
	if w.Kind == plan.Dense {
		for out := range w.Out.Size() {
			for in := range w.In.Size() {
				visit(out, out*w.In.Size()+in, in)
			}
		}
		return
	}
	size := w.Filter.Size
	for out := range w.Out.Size() {
		filter, row, column := out/w.Out.Positions(), out/w.Out.Width%w.Out.Height, out%w.Out.Width
		for channel := range w.In.Channels {
			for dy := range size {
				for dx := range size {
					y, x := row*w.Filter.Stride-w.Filter.Pad+dy, column*w.Filter.Stride-w.Filter.Pad+dx
					if y >= 0 && y < w.In.Height && x >= 0 && x < w.In.Width {
						visit(out, ((filter*w.In.Channels+channel)*size+dy)*size+dx, (channel*w.In.Height+y)*w.In.Width+x)
					}
				}
			}
		}
	}
}

// Affine is y = W·x + b or y = W∗x + b. Operands: x, W and, if there is one, b.
type Affine struct {
	signature
	Wiring
}

// ApplyAffine adds a dense or convolution layer to x's graph. parameters are W, or W and b.
func ApplyAffine(wiring Wiring, x *gorgonia.Node, parameters ...*gorgonia.Node) (*gorgonia.Node, error) {
	result := tensor.Shape{wiring.Out.Channels, wiring.Out.Height, wiring.Out.Width}
	if wiring.Kind == plan.Dense {
		result = result[:1]
	}
	operands := append(gorgonia.Nodes{x}, parameters...)
	return gorgonia.ApplyOp(Affine{newSignature(wiring.Name, result, operands...), wiring}, operands...)
}

// Do computes y.
func (op Affine) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	x, weights := Values(operands[0]), Values(operands[1])
	op.eachTap(func(out, weight, in int) { y[out] += weights[weight] * x[in] })
	if len(operands) == 3 {
		bias := Values(operands[2])
		for out := range y {
			y[out] += bias[out/op.Out.Positions()]
		}
	}
	return result, nil
}

// SymDiff adds the gradients of x, W and b, given δ.
func (op Affine) SymDiff(operands gorgonia.Nodes, _, delta *gorgonia.Node) (gorgonia.Nodes, error) {
	x, weights := operands[0], operands[1]
	dx, errX := gorgonia.ApplyOp(inputGradient{op.gradientOf(x, delta, weights), op.Wiring}, delta, weights)
	dW, errW := gorgonia.ApplyOp(
		weightGradient{newSignature(op.Name+" ∂W", weights.Shape(), delta, x), op.Wiring}, delta, x)
	if len(operands) == 2 {
		return gorgonia.Nodes{dx, dW}, errors.Join(errX, errW)
	}
	db, errB := gorgonia.ApplyOp(
		biasGradient{newSignature(op.Name+" ∂b", operands[2].Shape(), delta), op.Wiring}, delta)
	return gorgonia.Nodes{dx, dW, db}, errors.Join(errX, errW, errB)
}

func (op Affine) lower(plan.Shape) *plan.Layer {
	return &plan.Layer{Kind: op.Kind, Out: op.Out, Filter: op.Filter, Pool: plan.NoPool}
}

func (op Affine) order(inputs []int) (int, error) { return inputs[0] + 1, nil }

// lipschitz takes a convolution as a copy of its patches, and then a matrix. The bias adds nothing.
func (op Affine) lipschitz(inputs []float64, weights []float32) float64 {
	bound := inputs[0] * spectralNorm(op.Out.Channels, len(weights)/op.Out.Channels, weights)
	if op.Kind == plan.Conv {
		bound *= overlap(op.Filter)
	}
	return bound
}

func (op Affine) smooth() bool { return true }

// inputGradient is ∂x = Wᵀ·δ. Operands: δ, W.
type inputGradient struct {
	pullback
	Wiring
}

// Do computes ∂x.
func (op inputGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dx := op.zeros()
	delta, weights := Values(operands[0]), Values(operands[1])
	op.eachTap(func(out, weight, in int) { dx[in] += weights[weight] * delta[out] })
	return result, nil
}

// weightGradient is ∂W = δ·xᵀ, summed over positions. Operands: δ, x.
type weightGradient struct {
	signature
	Wiring
}

func (op weightGradient) weightOf() string { return op.Name }

// Do computes ∂W.
func (op weightGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dW := op.zeros()
	delta, x := Values(operands[0]), Values(operands[1])
	op.eachTap(func(out, weight, in int) { dW[weight] += delta[out] * x[in] })
	return result, nil
}

// biasGradient is ∂b = δ, summed over positions. Operand: δ.
type biasGradient struct {
	signature
	Wiring
}

// Do computes ∂b.
func (op biasGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, db := op.zeros()
	for out, delta := range Values(operands[0]) {
		db[out/op.Out.Positions()] += delta
	}
	return result, nil
}
