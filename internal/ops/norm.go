package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// Grouping says how an image's channels are normalised: in Groups runs of equal length.
type Grouping struct {
	Name    string
	Shape   plan.Shape
	Groups  int
	Epsilon float64
}

// eachGroup visits the groups, with the index of their first value, their x̂ = (x − mean)/deviation, and that deviation.
func (g Grouping) eachGroup(x []float64, visit func(first int, normal []float64, deviation float64)) {
	size := len(x) / g.Groups
	for first := 0; first < len(x); first += size {
		normal := slices.Clone(x[first:][:size])
		mean, variance := stat.PopMeanVariance(normal, nil)
		deviation := math.Sqrt(variance + g.Epsilon)
		floats.AddConst(-mean, normal)
		floats.Scale(1/deviation, normal)
		visit(first, normal, deviation)
	}
}

// ofChannel is the parameter of a value's channel, or the default if there are too few parameters to have the k-th.
func (g Grouping) ofChannel(parameters []gorgonia.Value, k, at int, absent float64) float64 {
	if k >= len(parameters) {
		return absent
	}
	return Values(parameters[k])[at/g.Shape.Positions()]
}

// GroupNorm is y = scale·x̂ + shift. Operands: x, then the scale and the shift by channel, as far as it has them.
type GroupNorm struct {
	signature
	Grouping
}

// ApplyGroupNorm adds a norm layer to x's graph.
func ApplyGroupNorm(g Grouping, x *gorgonia.Node, parameters ...*gorgonia.Node) (*gorgonia.Node, error) {
	operands := append(gorgonia.Nodes{x}, parameters...)
	return gorgonia.ApplyOp(GroupNorm{newSignature(g.Name, x.Shape(), operands...), g}, operands...)
}

// Do computes y.
func (op GroupNorm) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	op.eachGroup(Values(operands[0]), func(first int, normal []float64, _ float64) {
		for i, value := range normal {
			y[first+i] = op.ofChannel(operands[1:], 0, first+i, 1)*value + op.ofChannel(operands[1:], 1, first+i, 0)
		}
	})
	return result, nil
}

// SymDiff adds the gradients of x, the scale and the shift, given δ.
func (op GroupNorm) SymDiff(operands gorgonia.Nodes, _, delta *gorgonia.Node) (gorgonia.Nodes, error) {
	x, needed := operands[0], append(gorgonia.Nodes{delta}, operands[:min(2, len(operands))]...)
	dx, errX := gorgonia.ApplyOp(normGradient{op.gradientOf(x, needed...), op.Grouping}, needed...)
	if len(operands) == 1 {
		return gorgonia.Nodes{dx}, errX
	}
	dScale, errScale := gorgonia.ApplyOp(
		scaleGradient{newSignature(op.Name+" ∂W", operands[1].Shape(), delta, x), op.Grouping}, delta, x)
	if len(operands) == 2 {
		return gorgonia.Nodes{dx, dScale}, errors.Join(errX, errScale)
	}
	dShift, errShift := gorgonia.ApplyOp(
		biasGradient{newSignature(op.Name+" ∂b", operands[2].Shape(), delta), Wiring{Out: op.Shape}}, delta)
	return gorgonia.Nodes{dx, dScale, dShift}, errors.Join(errX, errScale, errShift)
}

func (op GroupNorm) lower(in plan.Shape) *plan.Layer {
	return &plan.Layer{Kind: plan.Norm, Out: in, Groups: op.Groups, Epsilon: op.Epsilon}
}

func (op GroupNorm) order([]int) (int, error) {
	return 0, fmt.Errorf("%s is not homogeneous: it divides by a deviation that has a constant added", op.name)
}

// lipschitz takes the steepest place, which is where a group's values are all equal.
func (op GroupNorm) lipschitz(inputs []float64, scales []float32) float64 {
	largest := 1.0
	if scales != nil {
		largest = float64(max(slices.Max(scales), -slices.Min(scales)))
	}
	return inputs[0] * largest / math.Sqrt(op.Epsilon)
}

func (op GroupNorm) smooth() bool { return true }

// normGradient is ∂x = (u − mean(u) − x̂·mean(u·x̂))/deviation in each group, for u = scale·δ.
// Operands: δ, x and any scale.
type normGradient struct {
	pullback
	Grouping
}

// Do computes ∂x.
func (op normGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dx := op.zeros()
	op.eachGroup(Values(operands[1]), func(first int, normal []float64, deviation float64) {
		u := dx[first:][:len(normal)]
		for i := range u {
			u[i] = op.ofChannel(operands[2:], 0, first+i, 1) * Values(operands[0])[first+i]
		}
		along := floats.Dot(u, normal) / float64(len(u))
		floats.AddConst(-stat.Mean(u, nil), u)
		floats.AddScaled(u, -along, normal)
		floats.Scale(1/deviation, u)
	})
	return result, nil
}

// scaleGradient is δ·x̂, summed over positions. Operands: δ, x.
type scaleGradient struct {
	signature
	Grouping
}

func (op scaleGradient) weightOf() string { return op.Name }

// Do computes the scale's gradient.
func (op scaleGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dScale := op.zeros()
	op.eachGroup(Values(operands[1]), func(first int, normal []float64, _ float64) {
		for i, value := range normal {
			dScale[(first+i)/op.Shape.Positions()] += Values(operands[0])[first+i] * value
		}
	})
	return result, nil
}
