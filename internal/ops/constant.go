package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Constant is y = x·Times + Plus, with numbers that never train: one for each channel, one for each value, or one for
// all.
type Constant struct{ Times, Plus Numbers }

// Numbers are float32 values as text with slashes between them, so that an operation that has them can be compared.
type Numbers string

// MaxNumbers is the most that an operation may have in one list.
const MaxNumbers = 1 << 16

// NewNumbers keeps one of values that are all equal.
func NewNumbers(values []float32) Numbers {
	if len(slices.Compact(slices.Clone(values))) == 1 {
		values = values[:1]
	}
	var texts []string
	for _, value := range values {
		texts = append(texts, strconv.FormatFloat(float64(value), 'g', -1, 32))
	}
	return Numbers(strings.Join(texts, "/"))
}

// Values fails unless all are finite.
func (n Numbers) Values() (values []float32, err error) {
	for text := range strings.SplitSeq(string(n), "/") {
		value, err := strconv.ParseFloat(text, 32)
		if err != nil || math.IsInf(value, 0) || math.IsNaN(value) || len(values) == MaxNumbers {
			return nil, fmt.Errorf("up to %d finite numbers, with slashes between them", MaxNumbers)
		}
		values = append(values, float32(value))
	}
	return values, nil
}

// IsList tells one with more than a single factor and a single term.
func (op Constant) IsList() bool { return strings.Contains(string(op.Times+op.Plus), "/") }

func (Constant) String() string { return "arithmetic with constants" }

func (Constant) Traits() Traits { return Traits{Kind: "constant", Smooth: true, TakesReLU: true} }

// Scaling implements [Scaler]. It has single numbers once for each channel, which suits the kernels.
func (op Constant) Scaling(in Shape) Scaling {
	times, _ := op.Times.Values() // Fit has checked both
	plus, _ := op.Plus.Values()
	period := max(len(times), len(plus))
	if period == 1 {
		period = max(1, in.Channels())
	}
	return Scaling{Period: period, Times: slices.Repeat(times, period/len(times)),
		Plus: slices.Repeat(plus, period/len(plus))}
}

func (op Constant) Fit(inputs []Shape) (Shape, []Param, error) {
	times, err := op.Times.Values()
	plus, plusErr := op.Plus.Values()
	switch {
	case err != nil || plusErr != nil:
		return inputs[0], nil, fmt.Errorf("its constants must be %w", errors.Join(err, plusErr))
	case len(times) != len(plus) && min(len(times), len(plus)) > 1:
		return inputs[0], nil, fmt.Errorf("it has %d factors and %d terms", len(times), len(plus))
	}
	_, err = op.Scaling(inputs[0]).fit(inputs[0], nil)
	return inputs[0], nil, err
}

func (op Constant) Forward(o Operands, y []float64) { op.Scaling(o.Out).forward(o, y) }

func (op Constant) Backward(k int, o Operands, delta, gradient []float64) {
	op.Scaling(o.Out).backward(k, o, delta, gradient)
}

func (op Constant) Order(inputs []int) (int, error) { return op.Scaling(Shape{}).order(inputs[0]) }

func (op Constant) Lipschitz(inputs []float64, in, _ Shape, _ []float32) float64 {
	return op.Scaling(in).lipschitz(inputs[0], nil)
}
