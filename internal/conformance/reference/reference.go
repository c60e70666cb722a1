// Package reference runs a model's graph on Gorgonia's tape machine, one example at a time and in
// float64. It is slow and plain, and the devices are tested against it.
package reference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/network"
	"genbound/internal/random"
)

// Tensors are a model's parameters or their gradients, in the graph's order and PyTorch's layouts.
type Tensors [][]float64

// Clone returns a deep copy.
func (t Tensors) Clone() Tensors {
	clone := make(Tensors, len(t))
	for i := range t {
		clone[i] = slices.Clone(t[i])
	}
	return clone
}

// AddScaled adds scale·other to t.
func (t Tensors) AddScaled(scale float64, other Tensors) {
	for i := range t {
		floats.AddScaled(t[i], scale, other[i])
	}
}

// SquaredNorm is the sum of all squares.
func (t Tensors) SquaredNorm() float64 {
	total := 0.0
	for _, values := range t {
		total += floats.Dot(values, values)
	}
	return total
}

// Result is everything the graph computes for one example.
type Result struct {
	Logits, ImageGradient []float64
	Loss                  float64
	Gradient              Tensors
	// Margin is [autodiff.Result.Clearance]. Below about 1e-6, float32 may take another branch.
	Margin float64
}

// Run takes one example forward and backward. Calls on one model must not overlap.
func Run(model *network.Network, weights Tensors, image []float64, label int) (Result, error) {
	return RunMasked(model, weights, image, label, nil)
}

// RunMasked is [Run] with the model's dropout, unless the mask is nil.
func RunMasked(model *network.Network, weights Tensors, image []float64, label int, mask *random.Mask) (Result, error) {
	r, err := model.Autodiff().Run(weights, image, label, mask)
	return Result{r.Logits, r.InputGradient, r.Loss, r.Gradient, r.Clearance}, err
}

// ClippedMean is the mean of the examples' gradients, each first clipped to a norm of at most
// clip. A clip of 0 means none.
func ClippedMean(results []Result, clip float64) Tensors {
	var mean Tensors
	for _, values := range results[0].Gradient {
		mean = append(mean, make([]float64, len(values)))
	}
	for _, result := range results {
		factor := 1.0
		if norm := math.Sqrt(result.Gradient.SquaredNorm()); clip > 0 && norm > clip {
			factor = clip / norm
		}
		mean.AddScaled(factor/float64(len(results)), result.Gradient)
	}
	return mean
}
