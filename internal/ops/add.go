package ops

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
)

// Add is y = a + b, where two branches meet. It hands its gradient on as it is, so going backward it needs no kernel.
type Add struct{}

func (Add) String() string { return "add" }

func (Add) Traits() Traits { return Traits{Kind: "add", Smooth: true, TakesReLU: true} }

// Fit also lets a vector meet an image of one pixel or one channel.
func (Add) Fit(inputs []Shape) (Shape, []Param, error) {
	if !inputs[0].IsStoredLike(inputs[1]) {
		return inputs[0], nil, fmt.Errorf("it adds %v to %v, and they must have one shape", inputs[1], inputs[0])
	}
	return inputs[0], nil, nil
}

func (Add) Forward(o Operands, y []float64) { floats.AddTo(y, o.Values[0], o.Values[1]) }

func (Add) Backward(_ int, _ Operands, delta, gradient []float64) { copy(gradient, delta) }

func (Add) Order(inputs []int) (int, error) {
	if inputs[0] != inputs[1] {
		return 0, fmt.Errorf("it adds branches of the orders %d and %d", inputs[0], inputs[1])
	}
	return inputs[0], nil
}

func (Add) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 { return inputs[0] + inputs[1] }
