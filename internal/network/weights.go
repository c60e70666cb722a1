package network

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Weights are a model's float32 tensors, in PyTorch's layouts and by their names.
type Weights = map[string]*Tensor

// Tensor is one of them.
type Tensor = tensor.Dense

func newTensor(values []float32, dims ...int) *Tensor {
	return tensor.New(tensor.WithShape(dims...), tensor.WithBacking(values))
}

// Uniform draws weights and biases within ±1/√fan-in, as PyTorch does. Norm layers start with scale 1 and shift 0.
func (n *Network) Uniform(seed uint64) Weights {
	return n.draw(seed, func(p plan.Parameter, source *rand.Rand) float64 {
		if p.Role == ops.Scale || p.Role == ops.Shift {
			return neutral(p)
		}
		return (2*source.Float64() - 1) / math.Sqrt(float64(p.FanIn))
	})
}

// He draws weights from N(0, 2/fan-in) and sets biases to 0 and norm layers' scales to 1.
func (n *Network) He(seed uint64) Weights {
	return n.draw(seed, func(p plan.Parameter, source *rand.Rand) float64 {
		if p.Role == ops.Scale || p.IsAdded() {
			return neutral(p)
		}
		return source.NormFloat64() * math.Sqrt(2/float64(p.FanIn))
	})
}

func neutral(p plan.Parameter) float64 {
	if p.Role == ops.Scale {
		return 1
	}
	return 0
}

// Normal draws weights and biases from N(0, variance).
func (n *Network) Normal(seed uint64, variance float64) Weights {
	return n.draw(seed, func(_ plan.Parameter, source *rand.Rand) float64 {
		return source.NormFloat64() * math.Sqrt(variance)
	})
}

// Zero sets weights and biases to 0.
func (n *Network) Zero() Weights { return n.plan.Unflatten(make([]float32, n.plan.Size)) }

func (n *Network) draw(seed uint64, next func(plan.Parameter, *rand.Rand) float64) Weights {
	weights := Weights{}
	for i, p := range n.plan.Parameters {
		source := random.New(seed, random.Weights, uint64(i))
		values := make([]float32, p.Size())
		for j := range values {
			values[j] = float32(next(p, source))
		}
		weights[p.Name] = newTensor(values, p.Dims...)
	}
	return weights
}

// Check names the first tensor that is missing, left over, of the wrong shape or not finite.
func (n *Network) Check(weights Weights) error {
	unused := maps.Clone(weights)
	for _, p := range n.plan.Parameters {
		given := weights[p.Name]
		delete(unused, p.Name)
		switch {
		case given == nil:
			return fmt.Errorf("tensor %s is missing; the tensors given are %q", p.Name,
				slices.Sorted(maps.Keys(weights)))
		case !slices.Equal(given.Shape(), p.Dims):
			return fmt.Errorf("tensor %s has shape %v, but the model needs %v", p.Name, []int(given.Shape()), p.Dims)
		case given.Dtype() != tensor.Float32 || given.IsMaterializable():
			return fmt.Errorf("tensor %s must be float32, and not a view or a transpose", p.Name)
		}
		for _, value := range given.Float32s() {
			if value-value != 0 {
				return fmt.Errorf("tensor %s holds %v", p.Name, value)
			}
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("tensor %q is not part of the model", slices.Sorted(maps.Keys(unused))[0])
	}
	return nil
}
