// Package ops says what a model is: a list of nodes, each an operation on the values of earlier ones.
//
// Each operation has a file, with its plain definition in float64 and all that the rest of the program may assume of
// it. That definition is the reference for the devices. It takes one example, in PyTorch's layout, so no model can mix
// examples.
package ops

import (
	"fmt"

	"genbound/internal/random"
)

// Op is an operation, such as a convolution. Its value is comparable, and holds its settings but no weights.
type Op interface {
	// String describes it to a user.
	fmt.Stringer
	Traits() Traits
	// Fit returns the shape of its output and its parameters, without their names. The error says why the inputs do
	// not suit it.
	Fit(inputs []Shape) (Shape, []Param, error)
	// Forward writes the output to y, which starts as zeros.
	Forward(o Operands, y []float64)
	// Backward writes the gradient of the k-th of [Operands.Values] to an array of zeros. delta is the output's
	// gradient.
	Backward(k int, o Operands, delta, gradient []float64)
	// Order is the power of c by which the output grows when all weights grow by c, given those of the inputs. The
	// error says why there is no such power.
	Order(inputs []int) (int, error)
	// Lipschitz bounds how far the output moves in L2, given how far each input does. The weights are its first
	// parameter, if it has one.
	Lipschitz(inputs []float64, in, out Shape, weights []float32) float64
}

// Traits are the facts about an operation that need no computing.
type Traits struct {
	// Kind names its nodes, as in conv1 and conv2.
	Kind string
	// Smooth is false for one that has kinks. It must then be [Kinked].
	Smooth bool
	// TakesReLU lets a ReLU that follows it be fused into it, which each device's kernel must then apply.
	TakesReLU bool
	// Multiplies tells one whose every output is a sum of [Param.FanIn] products. Benchmarks count those.
	Multiplies bool
}

// Kinked is an operation that is not smooth.
type Kinked interface {
	// Kinks are the distances of its input from each kink, given its output y.
	Kinks(o Operands, y []float64) []float64
}

// Operands are what an operation works on.
type Operands struct {
	In     []Shape
	Out    Shape
	Values [][]float64  // of its inputs, and then of its parameters
	Mask   *random.Mask // of the example's dropout; nil in evaluation
}

// X is the first input.
func (o Operands) X() []float64 { return o.Values[0] }

// Param is the k-th parameter, or nil if the operation has no more than k.
func (o Operands) Param(k int) []float64 {
	if at := len(o.In) + k; at < len(o.Values) {
		return o.Values[at]
	}
	return nil
}

// The k of [Op.Backward], for an operation with one input.
const (
	ofInput = iota
	ofWeight
	ofBias
)

// Role is what a parameter does. It decides how the parameter starts out.
type Role int

// The roles. An operation has at most two parameters: a Weight and a Bias, or a Scale and a Shift.
const (
	Weight Role = iota
	Bias
	Scale // of a norm layer, which starts as 1
	Shift // of a norm layer, which starts as 0
)

// Param is a tensor that training changes, unless it is frozen.
type Param struct {
	Name  string
	Dims  []int // as in PyTorch
	Role  Role
	FanIn int // the number of inputs to one of the layer's units
	// Row is the shape that the tensor is a list of, such as one filter. Devices keep each with its channels innermost.
	Row Shape
	// Frozen has the values that it keeps, in PyTorch's layout. It is nil for a tensor that trains.
	Frozen []float32
}

// Size is the number of values.
func (p Param) Size() int { return int(volume(p.Dims...)) }

// IsAdded tells a bias or a shift from what multiplies.
func (p Param) IsAdded() bool { return p.Role == Bias || p.Role == Shift }

// weightAndBias are the parameters of so many units, each with a row of weights.
func weightAndBias(units int, row Shape, rowDims []int, hasBias bool) []Param {
	params := []Param{{Dims: append([]int{units}, rowDims...), Role: Weight, FanIn: row.Size(), Row: row}}
	if hasBias {
		params = append(params, Param{Dims: []int{units}, Role: Bias, FanIn: row.Size(), Row: Vector(1)})
	}
	return params
}
