package ops

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Function is a function of one value. Each device has a kernel of the same name.
type Function struct {
	Value func(z float64) float64
	Slope func(z float64) float64
	// Steepest is the largest |Slope|. Homogeneous says that f(c·z) = c·f(z) for c > 0.
	Steepest    float64
	Homogeneous bool
	Kinks       []float64 // where the slope jumps. A function without any is smooth
	// Alpha is the usual [Activation.Alpha], for a function that takes one.
	Alpha float64
}

// Functions are the activations, by their names in a layer list.
var Functions = map[string]Function{
	"relu": {
		Value:    func(z float64) float64 { return max(z, 0) },
		Slope:    func(z float64) float64 { return isBetween(0, z, math.Inf(1)) },
		Steepest: 1, Homogeneous: true, Kinks: []float64{0},
	},
	"tanh": {
		Value:    math.Tanh,
		Slope:    func(z float64) float64 { return 1 / (math.Cosh(z) * math.Cosh(z)) },
		Steepest: 1,
	},
	"gelu": { // z·Φ(z), which is steepest at √2
		Value:    func(z float64) float64 { return z * distuv.UnitNormal.CDF(z) },
		Slope:    func(z float64) float64 { return distuv.UnitNormal.CDF(z) + z*distuv.UnitNormal.Prob(z) },
		Steepest: 1.129,
	},
	"softplus": {
		Value:    func(z float64) float64 { return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) },
		Slope:    sigmoid,
		Steepest: 1,
	},
	"leakyrelu": {
		Value:    func(z float64) float64 { return z },
		Slope:    func(float64) float64 { return 1 },
		Steepest: 1, Homogeneous: true, Alpha: 0.01,
	},
	"elu": {
		Value:    func(z float64) float64 { return max(z, 0) + math.Expm1(min(z, 0)) },
		Slope:    func(z float64) float64 { return math.Exp(min(z, 0)) },
		Steepest: 1, Alpha: 1,
	},
	"relu6": {
		Value:    func(z float64) float64 { return min(max(z, 0), 6) },
		Slope:    func(z float64) float64 { return isBetween(0, z, 6) },
		Steepest: 1, Kinks: []float64{0, 6},
	},
	"sigmoid": {
		Value:    sigmoid,
		Slope:    func(z float64) float64 { return sigmoid(z) * sigmoid(-z) },
		Steepest: 0.25,
	},
	"silu": { // steepest at 2.4
		Value:    func(z float64) float64 { return z * sigmoid(z) },
		Slope:    func(z float64) float64 { return sigmoid(z) * (1 + z*sigmoid(-z)) },
		Steepest: 1.1,
	},
	"hardsigmoid": {
		Value:    hardSigmoid,
		Slope:    func(z float64) float64 { return isBetween(-3, z, 3) / 6 },
		Steepest: 1. / 6, Kinks: []float64{-3, 3},
	},
	"hardswish": {
		Value:    func(z float64) float64 { return z * hardSigmoid(z) },
		Slope:    func(z float64) float64 { return hardSigmoid(z) + z*isBetween(-3, z, 3)/6 },
		Steepest: 1.5, Kinks: []float64{-3, 3},
	},
}

func sigmoid(z float64) float64     { return 1 / (1 + math.Exp(-z)) }
func hardSigmoid(z float64) float64 { return min(max(z/6+0.5, 0), 1) }

// isBetween is 1 or 0.
func isBetween(low, z, high float64) float64 {
	if low < z && z < high {
		return 1
	}
	return 0
}
