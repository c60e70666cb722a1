package ops

import (
	"fmt"

	"genbound/internal/random"
)

// Dropout sets each value to 0 with the chance Rate, and divides the others by 1 − Rate. It does so only for an example
// that comes with a [random.Mask], as in training, and otherwise changes nothing.
type Dropout struct {
	Rate float64
	// Number tells a model's dropout layers apart, so that each has its own draws. [Builder.Add] sets it.
	Number int
}

// MaxDropout is the largest rate.
const MaxDropout = 0.999

func (op Dropout) String() string { return fmt.Sprint("dropout of ", op.Rate) }

func (Dropout) Traits() Traits { return Traits{Kind: "dropout", Smooth: true} }

func (op Dropout) Fit(inputs []Shape) (_ Shape, _ []Param, err error) {
	if !(op.Rate > 0 && op.Rate <= MaxDropout) {
		err = fmt.Errorf("its rate of %g must be above 0 and at most %g", op.Rate, MaxDropout)
	}
	return inputs[0], nil, err
}

// Threshold is the least of the 2³² words that keeps a value.
func (op Dropout) Threshold() uint32 { return uint32(op.Rate * (1 << 32)) }

// Factor is what a kept value is multiplied by.
func (op Dropout) Factor() float32 { return float32(1 / (1 - op.Rate)) }

// Fill sets the factor of each of an example's values, in the devices' order.
func (op Dropout) Fill(factors []float32, mask random.Mask) {
	threshold, factor := op.Threshold(), op.Factor()
	for first := 0; first < len(factors); first += 4 {
		for i, word := range mask.Words(op.Number, first/4) {
			switch {
			case first+i >= len(factors):
			case word >= threshold:
				factors[first+i] = factor
			default:
				factors[first+i] = 0
			}
		}
	}
}

func (op Dropout) apply(o Operands, x, y []float64) {
	if copy(y, x); o.Mask == nil {
		return
	}
	factors := make([]float32, len(x))
	op.Fill(factors, *o.Mask)
	for at := range y {
		y[at] *= float64(factors[at%o.Out.Positions()*o.Out.Channels()+at/o.Out.Positions()])
	}
}

func (op Dropout) Forward(o Operands, y []float64) { op.apply(o, o.X(), y) }

func (op Dropout) Backward(_ int, o Operands, delta, gradient []float64) {
	op.apply(o, delta, gradient)
}

func (Dropout) Order(inputs []int) (int, error) { return inputs[0], nil }

// Lipschitz is for evaluation, where it changes nothing.
func (Dropout) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 { return inputs[0] }
