package ops

import (
	"fmt"
	"math"
	"slices"
)

// Scaling is what [BatchNorm], [Affine] and [Constant] do, and so they share their kernels:
//
//	y = (x·Times + Plus)·scale + shift
//
// Each of the four has Period entries: one for each channel, one for each value, or one for all.
type Scaling struct {
	Period       int
	Times, Plus  []float32 // nil for 1 and 0
	Scale, Shift bool      // whether it has them as parameters
}

// Scaler is such an operation.
type Scaler interface{ Scaling(in Shape) Scaling }

// Row is the [Param.Row] of its entries.
func (s Scaling) Row(in Shape) Shape {
	if s.Period == in.Size() {
		return in
	}
	return Vector(1)
}

func (s Scaling) fit(in Shape, dims []int) (params []Param, err error) {
	if !slices.Contains([]int{1, in.Channels(), in.Size()}, s.Period) {
		return nil, fmt.Errorf("it has %d entries, and its input of %v needs one for each channel or each value",
			s.Period, in)
	}
	if s.Scale {
		params = append(params, Param{Dims: dims, Role: Scale, FanIn: 1, Row: s.Row(in)})
	}
	if s.Shift {
		params = append(params, Param{Dims: dims, Role: Shift, FanIn: 1, Row: s.Row(in)})
	}
	return params, nil
}

// eachValue visits every value with its entry, its x·Times + Plus, and the factor of x in y.
func (s Scaling) eachValue(o Operands, visit func(at, entry int, normal, scale, slope float64)) {
	for at, x := range o.X() {
		entry, times, plus, scale := at/(len(o.X())/s.Period), 1.0, 0.0, 1.0
		if s.Times != nil {
			times, plus = float64(s.Times[entry]), float64(s.Plus[entry])
		}
		if s.Scale {
			scale = o.Param(0)[entry]
		}
		visit(at, entry, x*times+plus, scale, times*scale)
	}
}

func (s Scaling) forward(o Operands, y []float64) {
	s.eachValue(o, func(at, entry int, normal, scale, _ float64) {
		if y[at] = normal * scale; s.Shift {
			y[at] += o.Values[len(o.Values)-1][entry]
		}
	})
}

func (s Scaling) backward(k int, o Operands, delta, gradient []float64) {
	s.eachValue(o, func(at, entry int, normal, _, slope float64) {
		switch {
		case k == ofInput:
			gradient[at] = slope * delta[at]
		case k == ofWeight && s.Scale:
			gradient[entry] += normal * delta[at]
		default:
			gradient[entry] += delta[at]
		}
	})
}

// order leaves a shift to [Graph.Order], which judges it as it does a bias.
func (s Scaling) order(input int) (int, error) {
	addsConstant := slices.ContainsFunc(s.Plus, func(plus float32) bool { return plus != 0 })
	switch {
	case addsConstant && input > 0:
		return 0, fmt.Errorf("it adds a constant, so %w", errNotHomogeneous)
	case s.Scale:
		return input + 1, nil
	case s.Shift && input != 1:
		return 0, fmt.Errorf("it adds a weight to values of the order %d", input)
	}
	return input, nil
}

func (s Scaling) lipschitz(input float64, weights []float32) float64 {
	largest := 0.0
	for entry := range s.Period {
		slope := 1.0
		if s.Times != nil {
			slope = float64(s.Times[entry])
		}
		if s.Scale {
			slope *= float64(weights[entry])
		}
		largest = max(largest, math.Abs(slope))
	}
	return input * largest
}
