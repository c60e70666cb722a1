package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Norm is what the norm layers share. Each is y = scale·x̂ + shift, where x̂ = (x − mean)/√(variance + Epsilon) within
// each group of an example's values.
type Norm struct {
	Epsilon      float64
	Scale, Shift bool // whether it has them. There is no shift without a scale
}

// The limits of a norm layer's Epsilon.
const (
	MinEpsilon = 1e-20
	MaxEpsilon = 1
)

// fit checks the Epsilon, and gives the scale and the shift their shape.
func (n Norm) fit(dims []int, row Shape) (params []Param, err error) {
	if !(n.Epsilon >= MinEpsilon && n.Epsilon <= MaxEpsilon) {
		err = fmt.Errorf("its eps of %g is outside the limits of %g to %d", n.Epsilon, MinEpsilon, MaxEpsilon)
	}
	if n.Scale {
		params = append(params, Param{Dims: dims, Role: Scale, FanIn: 1, Row: row})
	}
	if n.Scale && n.Shift {
		params = append(params, Param{Dims: dims, Role: Shift, FanIn: 1, Row: row})
	}
	return params, err
}

// grouping divides an example's values into groups of equal length, and into runs that share a scale and a shift.
type grouping struct {
	Norm
	groups, run int
}

// eachGroup visits the groups, with the index of their first value, their x̂, and the deviation that gave it.
func (g grouping) eachGroup(x []float64, visit func(first int, normal []float64, deviation float64)) {
	size := len(x) / g.groups
	for first := 0; first < len(x); first += size {
		normal := slices.Clone(x[first:][:size])
		mean, variance := stat.PopMeanVariance(normal, nil)
		deviation := math.Sqrt(variance + g.Epsilon)
		floats.AddConst(-mean, normal)
		floats.Scale(1/deviation, normal)
		visit(first, normal, deviation)
	}
}

// entry is a parameter's entry for the given value, or the default if there is no such parameter.
func (g grouping) entry(param []float64, at int, absent float64) float64 {
	if param == nil {
		return absent
	}
	return param[at/g.run]
}

func (g grouping) forward(o Operands, y []float64) {
	g.eachGroup(o.X(), func(first int, normal []float64, _ float64) {
		for i, value := range normal {
			y[first+i] = g.entry(o.Param(0), first+i, 1)*value + g.entry(o.Param(1), first+i, 0)
		}
	})
}

// backward has ∂x = (u − mean(u) − x̂·mean(u·x̂))/deviation in each group, for u = scale·δ.
func (g grouping) backward(k int, o Operands, delta, gradient []float64) {
	g.eachGroup(o.X(), func(first int, normal []float64, deviation float64) {
		for i, value := range normal {
			switch at := first + i; k {
			case ofInput:
				gradient[at] = g.entry(o.Param(0), at, 1) * delta[at]
			case ofWeight:
				gradient[at/g.run] += delta[at] * value
			case ofBias:
				gradient[at/g.run] += delta[at]
			}
		}
		if k == ofInput {
			u := gradient[first:][:len(normal)]
			along := floats.Dot(u, normal) / float64(len(u))
			floats.AddConst(-stat.Mean(u, nil), u)
			floats.AddScaled(u, -along, normal)
			floats.Scale(1/deviation, u)
		}
	})
}

func (Norm) Order([]int) (int, error) {
	return 0, errors.New("it divides by a deviation that has a constant added")
}

// Lipschitz takes the steepest place, which is where a group's values are all equal.
func (n Norm) Lipschitz(inputs []float64, _, _ Shape, scales []float32) float64 {
	largest := 1.0
	if scales != nil {
		largest = float64(max(slices.Max(scales), -slices.Min(scales)))
	}
	return inputs[0] * largest / math.Sqrt(n.Epsilon)
}
