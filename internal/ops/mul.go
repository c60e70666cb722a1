package ops

import (
	"fmt"
	"math"
)

// Mul is y = a·b, where two branches meet. b has a's shape, or is a gate with one value for each channel.
type Mul struct{}

func (Mul) String() string { return "multiply" }

func (Mul) Traits() Traits { return Traits{Kind: "mul", Smooth: true} }

func (Mul) Fit(inputs []Shape) (_ Shape, _ []Param, err error) {
	a, b := inputs[0], inputs[1]
	if !a.IsStoredLike(b) && b.AsImage() != Image(a.Channels(), 1, 1) {
		err = fmt.Errorf("it multiplies %v by %v, which must have the same shape or one value for each channel", a, b)
	}
	return a, nil, err
}

func (Mul) Forward(o Operands, y []float64) {
	for at, a := range o.X() {
		y[at] = a * o.Values[1][at/(len(y)/len(o.Values[1]))]
	}
}

func (Mul) Backward(k int, o Operands, delta, gradient []float64) {
	for at, a := range o.X() {
		if entry := at / (len(delta) / len(o.Values[1])); k == 0 {
			gradient[at] = delta[at] * o.Values[1][entry]
		} else {
			gradient[entry] += delta[at] * a
		}
	}
}

func (Mul) Order(inputs []int) (int, error) { return inputs[0] + inputs[1], nil }

// Lipschitz is infinite, since a product's slope grows with its factors.
func (Mul) Lipschitz([]float64, Shape, Shape, []float32) float64 { return math.Inf(1) }
