package ops

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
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
	"relu": {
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

// Activation is y = f(x), value by value.
type Activation struct {
	Function string // a key of [Functions]
}

// ReLU is the one activation that devices fuse into the layer before it.
var ReLU = Activation{"relu"}

func (op Activation) String() string { return op.Function }

func (op Activation) Traits() Traits {
	return Traits{Kind: op.Function, Smooth: Functions[op.Function].Smooth}
}

func (op Activation) Fit(inputs []Shape) (Shape, []Param, error) { return inputs[0], nil, nil }

func (op Activation) Forward(o Operands, y []float64) {
	for i, z := range o.X() {
		y[i] = Functions[op.Function].Value(z)
	}
}

func (op Activation) Backward(_ int, o Operands, delta, gradient []float64) {
	for i, z := range o.X() {
		gradient[i] = Functions[op.Function].Slope(z) * delta[i]
	}
}

func (op Activation) Order(inputs []int) (int, error) {
	if !Functions[op.Function].Homogeneous {
		return 0, errors.New("scaling its input does not scale its output")
	}
	return inputs[0], nil
}

func (op Activation) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 {
	return inputs[0] * Functions[op.Function].Steepest
}

func (op Activation) Kinks(o Operands, _ []float64) []float64 { return o.X() }
