package ops

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Activation is y = f(x), value by value.
type Activation struct {
	Function string // a key of [Functions]
	// Alpha multiplies f where x is not positive. It is 0 for a function that takes none.
	Alpha float64
}

// MaxAlpha is the largest [Activation.Alpha].
const MaxAlpha = 100

// ReLU is the one activation that devices fuse into the layer before it.
var ReLU = Activation{Function: "relu"}

// NewActivation has the function's usual alpha.
func NewActivation(function string) Activation {
	return Activation{function, Functions[function].Alpha}
}

func (op Activation) String() string {
	if op == NewActivation(op.Function) {
		return op.Function
	}
	return fmt.Sprintf("%s(%v)", op.Function, op.Alpha)
}

// Leak is what multiplies f where x is not positive.
func (op Activation) Leak() float64 { return cmp.Or(op.Alpha, 1) }

func (op Activation) factor(z float64) float64 {
	if z > 0 {
		return 1
	}
	return op.Leak()
}

func (op Activation) kinks() []float64 {
	if op.Leak() != 1 {
		return []float64{0}
	}
	return Functions[op.Function].Kinks
}

func (op Activation) Traits() Traits { return Traits{Kind: op.Function, Smooth: op.kinks() == nil} }

func (op Activation) Fit(inputs []Shape) (_ Shape, _ []Param, err error) {
	if Functions[op.Function].Alpha > 0 && !(op.Alpha > 0 && op.Alpha <= MaxAlpha) {
		err = fmt.Errorf("its alpha of %g must be above 0 and at most %d", op.Alpha, MaxAlpha)
	}
	return inputs[0], nil, err
}

func (op Activation) Forward(o Operands, y []float64) {
	for i, z := range o.X() {
		y[i] = op.factor(z) * Functions[op.Function].Value(z)
	}
}

func (op Activation) Backward(_ int, o Operands, delta, gradient []float64) {
	for i, z := range o.X() {
		gradient[i] = op.factor(z) * Functions[op.Function].Slope(z) * delta[i]
	}
}

var errNotHomogeneous = errors.New("scaling its input does not scale its output")

func (op Activation) Order(inputs []int) (int, error) {
	if !Functions[op.Function].Homogeneous {
		return 0, errNotHomogeneous
	}
	return inputs[0], nil
}

func (op Activation) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 {
	return inputs[0] * Functions[op.Function].Steepest * math.Max(1, op.Alpha)
}

func (op Activation) Kinks(o Operands, _ []float64) (distances []float64) {
	for _, kink := range op.kinks() {
		for _, z := range o.X() {
			distances = append(distances, z-kink)
		}
	}
	return distances
}
