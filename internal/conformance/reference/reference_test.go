package reference_test

import (
	"cmp"
	"math"
	"testing"

	"genbound/internal/conformance/reference"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/random"
)

func run(t *testing.T, model *network.Network, weights reference.Tensors, image []float64, label int) reference.Result {
	t.Helper()
	result, err := reference.Run(model, weights, image, label)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, spec := range []network.Spec{
		{Layers: "out", Channels: 1, Height: 1, Width: 1},
		{Layers: "fc:5,fc:4:bias=false", Channels: 2, Height: 2, Width: 3, Loss: plan.SquaredError},
		{Layers: "fc:4", Channels: 1, Height: 2, Width: 2, Loss: plan.Bounded},
		{Layers: "fc:6", Channels: 1, Height: 2, Width: 2, Classes: 2, OneLogit: true},
		{Layers: "fc:7", Channels: 1, Height: 2, Width: 2, Classes: 2, OneLogit: true, Loss: plan.Bounded},
		{Layers: "conv:3:3:pad=1,pool:3:stride=2:pad=1,conv:4:2,fc:6", Channels: 2, Height: 6, Width: 5},
		{Layers: "res(res(conv:2:1),conv:3:3:stride=2:pad=1:act=none),fc:4,res(fc:4)", Channels: 2, Height: 4,
			Width: 3},
		{Layers: "conv:2:2:act=tanh,fc:4:act=tanh", Channels: 2, Height: 3, Width: 3},
		{Layers: "conv:4:2:act=gelu,norm:2:act=softplus,avgpool:2:stride=1:pad=1,norm:1:affine=false", Channels: 1,
			Height: 3, Width: 4},
		{Layers: "norm:1:bias=false,avgpool:3:stride=2:pad=1:count-pad=false,conv:3:1,add:3,avgpool:all,end",
			Channels: 2, Height: 3, Width: 4},
		{Layers: "pool:2:stride=1,conv:3:2:stride=2,pool:2:stride=1,pool:2,out:bias=false", Channels: 1, Height: 7,
			Width: 8},
	} {
		t.Run(spec.Layers, func(t *testing.T) {
			spec.Classes = cmp.Or(spec.Classes, 3)
			model, err := network.New(spec)
			if err != nil {
				t.Fatal(err)
			}
			source := random.New(1, random.Synthetic, 0)
			draw := func(count int) []float64 {
				values := make([]float64, count)
				for i := range values {
					values[i] = source.NormFloat64()/2 + 0.1
				}
				return values
			}
			var weights reference.Tensors
			for _, parameter := range model.Plan().Parameters {
				weights = append(weights, draw(parameter.Size()))
			}
			image := draw(spec.Channels * spec.Height * spec.Width)
			exact := run(t, model, weights, image, 1)

			gradients := append(exact.Gradient, exact.ImageGradient)
			for i, values := range append(weights, image) {
				if (reference.Tensors{gradients[i]}).SquaredNorm() == 0 {
					t.Errorf("tensor %d has no gradient to check", i)
				}
				for j, value := range values {
					const h = 1e-6
					values[j] = value + h
					above := run(t, model, weights, image, 1).Loss
					values[j] = value - h
					below := run(t, model, weights, image, 1).Loss
					values[j] = value
					if slope := (above - below) / (2 * h); !(math.Abs(slope-gradients[i][j]) < 1e-7) {
						t.Errorf("tensor %d, value %d: gradient %g, finite difference %g", i, j, gradients[i][j], slope)
					}
				}
			}
		})
	}
}

// A 2×2 image of ones under a 1×1 filter ties in the whole window.
func TestTiesGoToTheFirstPositionAndReLUIsFlatAtZero(t *testing.T) {
	model, err := network.New(network.Spec{
		Layers: "conv:1:1,pool:2,out:bias=false", Channels: 1, Height: 2, Width: 2, Classes: 2, Loss: plan.SquaredError,
	})
	if err != nil {
		t.Fatal(err)
	}
	image := []float64{1, 1, 1, 1}
	for bias, want := range map[float64][4]float64{0: {6, 0, 0, 0}, -2: {}} {
		result := run(t, model, reference.Tensors{{2}, {bias}, {1, 1}}, image, 0)
		if got := [4]float64(result.ImageGradient); got != want {
			t.Errorf("bias %g: image gradient %v, want %v", bias, got, want)
		}
	}
}

func TestObjectivesOfOneLogit(t *testing.T) {
	for loss, want := range map[plan.Loss][2]float64{
		plan.CrossEntropy: {math.Log(1 + math.Exp(1.5)), math.Log(1 + math.Exp(-1.5))},
		plan.Bounded:      {1 / (1 + math.Exp(-1.5)), 1 / (1 + math.Exp(1.5))},
	} {
		model, err := network.New(network.Spec{Layers: "out:bias=false", Channels: 1, Height: 1, Width: 1, Classes: 2,
			OneLogit: true, Loss: loss})
		expect.Success(t, err)
		for label := range want {
			expect.Near(t, "loss", run(t, model, reference.Tensors{{3}}, []float64{0.5}, label).Loss, want[label],
				1e-12)
		}
	}
}
