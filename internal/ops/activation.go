package ops

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// Function is a function of one value. Each device has a kernel of the same name.
type Function struct {
	Value func(z float64) float64
	Slope func(z float64) float64
	// Steepest is the largest |Slope|. Homogeneous says that f(c·z) = c·f(z) for c > 0. One that is not Smooth has a
	// kink at 0.
	Steepest            float64
	Homogeneous, Smooth bool
}

// Functions are the activations, by their names in a layer list.
var Functions = map[string]Function{
	plan.ReLU: {
		Value: func(z float64) float64 { return max(z, 0) },
		Slope: func(z float64) float64 {
			if z > 0 {
				return 1
			}
			return 0
		},
		Steepest: 1, Homogeneous: true,
	},
	"tanh": {
		Value:    math.Tanh,
		Slope:    func(z float64) float64 { return 1 / (math.Cosh(z) * math.Cosh(z)) },
		Steepest: 1, Smooth: true,
	},
	"gelu": { // z·Φ(z), which is steepest at √2
		Value:    func(z float64) float64 { return z * distuv.UnitNormal.CDF(z) },
		Slope:    func(z float64) float64 { return distuv.UnitNormal.CDF(z) + z*distuv.UnitNormal.Prob(z) },
		Steepest: 1.129, Smooth: true,
	},
	"softplus": {
		Value:    func(z float64) float64 { return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) },
		Slope:    func(z float64) float64 { return 1 / (1 + math.Exp(-z)) },
		Steepest: 1, Smooth: true,
	},
}

// Activation is y = f(z), value by value. Operand: z.
type Activation struct {
	signature
	function string
}

// ApplyActivation adds one of [Functions] to z's graph.
func ApplyActivation(name, function string, z *gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.ApplyOp(Activation{newSignature(name, z.Shape(), z), function}, z)
}

// Do computes y.
func (op Activation) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	for i, z := range Values(operands[0]) {
		y[i] = Functions[op.function].Value(z)
	}
	return result, nil
}

// SymDiff adds the gradient of z.
func (op Activation) SymDiff(operands gorgonia.Nodes, _, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	z := operands[0]
	dz, err := gorgonia.ApplyOp(activationGradient{op.gradientOf(z, dy, z), op.function}, dy, z)
	return gorgonia.Nodes{dz}, err
}

func (op Activation) lower(in plan.Shape) *plan.Layer {
	return &plan.Layer{Kind: plan.Activation, Function: op.function, Out: in}
}

func (op Activation) order(inputs []int) (int, error) {
	if !Functions[op.function].Homogeneous {
		return 0, fmt.Errorf("%s is not homogeneous: scaling its input does not scale its output", op.name)
	}
	return inputs[0], nil
}

func (op Activation) lipschitz(inputs []float64, _ []float32) float64 {
	return inputs[0] * Functions[op.function].Steepest
}

func (op Activation) smooth() bool { return Functions[op.function].Smooth }

func (op Activation) kinks(z, _ []float64) []float64 { return z }

// activationGradient is ∂z = f′(z)·∂y. Operands: ∂y, z.
type activationGradient struct {
	pullback
	function string
}

func (op activationGradient) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, dz := op.zeros()
	dy := Values(operands[0])
	for i, z := range Values(operands[1]) {
		dz[i] = Functions[op.function].Slope(z) * dy[i]
	}
	return result, nil
}
