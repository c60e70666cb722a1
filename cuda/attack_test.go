//go:build gpu

package cuda

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"genbound/cpu"
	"genbound/internal/bench"
	"genbound/internal/dataset"
	"genbound/internal/expect"
	"genbound/internal/margin/robustness"
	"genbound/internal/network"
	"genbound/internal/plan"
)

func TestTheAttackStaysOnTheCardAndAgreesWithTheCPU(t *testing.T) {
	const count, size, rounds, iterations = 3, 3 * 10 * 10, 6, 70
	// It has no pool, since Adam turns the rounding in pixels without a gradient into whole steps.
	spec := network.Spec{Layers: "fc:8", Channels: 3, Height: 10, Width: 10, Classes: 4}
	model, err := network.New(spec)
	expect.Success(t, err)
	images := bench.Generate(spec, count).Images.Float32s()
	for i := range images {
		images[i] = min(1, max(0, 0.5+images[i]/5))
	}
	processor, err := cpu.New(1)
	expect.Success(t, err)

	var found [][]float32
	var copied traffic
	for _, device := range []plan.Device{processor, standIn(t).Variant("fused")} {
		scaling := dataset.Normalization{Mean: []float64{0.9, 0.8, 1}, Deviation: []float64{0.05, 0.1, 0.07}}
		net, err := robustness.NewNetwork(device, model, model.He(1), scaling, count+1)
		expect.Success(t, err)
		logits, err := net.Logits(images)
		expect.Success(t, err)
		labels := []int32{int32(floats.MaxIdx(logits[0])), int32(floats.MaxIdx(logits[1])),
			int32(floats.MinIdx(logits[2]))}
		copied = trafficOf(t, func() {
			nearest, err := net.Run(t.Context(), images, labels,
				robustness.Effort{Rounds: rounds, Iterations: iterations},
				func() {})
			expect.Success(t, err)
			found = append(found, nearest)
		})
		expect.Success(t, net.Close())
	}

	for i := range count - 1 {
		between := func(a, b []float32) float64 {
			return math.Sqrt(robustness.SquaredDistance(a[i*size:][:size], b[i*size:][:size]))
		}
		if apart, moved := between(found[0], found[1]), between(found[0], images); !(apart < moved/100) {
			t.Errorf("the two devices' images are %g apart, and %g from the original", apart, moved)
		}
	}
	expect.Equal(t, "an image that is misclassified already", found[1][2*size:], images[2*size:])
	// The images go in and come out once. Beside them go each step's rate and statistics.
	const imageBytes, steps = count * size * valueBytes, rounds*iterations + 40
	expect.Equal(t, "bytes in", copied["bytes in"] < imageBytes+steps*8, true)
	expect.Equal(t, "bytes out", copied["bytes out"] < imageBytes+steps*2*statsBytes, true)
}
