package robustness

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"genbound/cpu"
	"genbound/internal/conformance/reference"
	"genbound/internal/dataset"
	"genbound/internal/expect"
	"genbound/internal/network"
)

const size = 2 * 5 * 5

var scaling = dataset.Normalization{Mean: []float64{0.5, 0.4}, Deviation: []float64{0.25, 0.5}}

// attacked is a model with its own predictions as labels, and the attack's images.
type attacked struct {
	model         *network.Network
	weights       network.Weights
	images, found []float32
	unrefined     []float32
	labels        []int32
}

func attackModel(t *testing.T, layers string, classes int, effort Effort) attacked {
	t.Helper()
	model, err := network.New(network.Spec{Layers: layers, Channels: 2, Height: 5, Width: 5, Classes: classes,
		OneLogit: classes == 2})
	expect.Success(t, err)
	a := attacked{model: model, weights: model.He(3), images: make([]float32, 12*size)}
	source := rand.New(rand.NewPCG(4, 5))
	for i := range a.images {
		a.images[i] = min(1, max(0, 1.2*source.Float32()-0.1)) // some lie on the box
	}
	device, err := cpu.New(1)
	expect.Success(t, err)
	net, err := NewNetwork(device, model, a.weights, scaling, 16)
	expect.Success(t, err)
	defer func() { expect.Success(t, net.Close()) }()
	for image := range slices.Chunk(a.images, size) {
		a.labels = append(a.labels, int32(floats.MaxIdx(a.plain(t, image))))
	}
	a.found, err = net.Run(t.Context(), a.images, a.labels, effort, func() { a.unrefined = net.best(len(a.images)) })
	expect.Success(t, err)
	return a
}

// plain is the logits by Gorgonia's machine, in float64.
func (a attacked) plain(t *testing.T, image []float32) []float64 {
	t.Helper()
	var theta reference.Tensors
	for _, parameter := range a.model.Plan().Parameters {
		theta = append(theta, nil)
		for _, value := range a.weights[parameter.Name].Float32s() {
			theta[len(theta)-1] = append(theta[len(theta)-1], float64(value))
		}
	}
	inputs := make([]float64, size)
	for i, pixel := range image {
		inputs[i] = (float64(pixel) - scaling.Mean[i/25]) / scaling.Deviation[i/25]
	}
	result, err := reference.Run(a.model, theta, inputs, 0)
	expect.Success(t, err)
	return append(make([]float64, max(0, 2-len(result.Logits))), result.Logits...)
}

// distance confirms that the i-th image is misclassified and inside the box.
func (a attacked) distance(t *testing.T, i int) float64 {
	t.Helper()
	found := a.found[i*size:][:size]
	expect.Equal(t, "misclassified", int32(floats.MaxIdx(a.plain(t, found))) != a.labels[i], true)
	expect.Equal(t, "inside [0, 1]", slices.Min(found) >= 0 && slices.Max(found) <= 1, true)
	return math.Sqrt(SquaredDistance(found, a.images[i*size:][:size]))
}

// The nearest point of the box beyond a hyperplane with the normal w is clamp(x − t·w), for the least t that gets
// there.
func TestItRecoversALinearModelsDistances(t *testing.T) {
	a, worst := attackModel(t, "out", 2, Effort{9, 1000}), 0.0
	for i, label := range a.labels {
		image, moved := a.images[i*size:][:size], make([]float32, size)
		for low, high := 0.0, 100.0; high-low > 1e-9; {
			for j, weight := range a.weights["fc1.weight"].Float32s() {
				normal := float64(2*label-1) * float64(weight) / scaling.Deviation[j/25]
				moved[j] = float32(min(1, max(0, float64(image[j])-(low+high)/2*normal)))
			}
			if int32(floats.MaxIdx(a.plain(t, moved))) == label {
				low = (low + high) / 2
			} else {
				high = (low + high) / 2
			}
		}
		got, want := a.distance(t, i), math.Sqrt(SquaredDistance(moved, image))
		expect.Near(t, "distance", got, want, 0.01)
		if worst = max(worst, got/want-1); want > 0.05 { // Adam's steps are too coarse for less
			expect.Near(t, "distance before it is refined",
				math.Sqrt(SquaredDistance(a.unrefined[i*size:][:size], image)), want, 0.01)
		}
	}
	t.Logf("at most %.2g above the known distances", worst)
}

func TestTheCertificateIsBelowTheAttack(t *testing.T) {
	for _, layers := range []string{"out", "conv:4:3:pad=1,pool:3:stride=2:pad=1,fc:40",
		"pool:2:stride=1,conv:5:2:stride=2"} {
		a := attackModel(t, layers, 4, Effort{7, 400})
		beta := Lipschitz(a.model, a.model.Plan().Flatten(a.weights), scaling)
		for i := range a.labels {
			z := a.plain(t, a.images[i*size:][:size])
			slices.Sort(z)
			if lower, upper := (z[3]-z[2])/beta, a.distance(t, i); !(lower > 0 && lower <= upper) {
				t.Errorf("%s: the certificate %g is not within (0, %g]", layers, lower, upper)
			}
		}
	}
}

func TestLipschitzCountsEveryFactor(t *testing.T) {
	model, err := network.New(network.Spec{Layers: "conv:1:3:pad=1,pool:3:stride=2,out", Channels: 2, Height: 5,
		Width: 5, Classes: 3})
	expect.Success(t, err)
	ones := slices.Repeat([]float32{1}, model.Plan().Size) // a matrix of ones has the norm √(rows·columns)
	const scale, difference, convolution, pool = 4, math.Sqrt2, 3, 2
	expect.Near(t, "β", Lipschitz(model, ones, scaling), scale*difference*math.Sqrt(18)*convolution*pool*math.Sqrt(3*4),
		1e-5)
}
