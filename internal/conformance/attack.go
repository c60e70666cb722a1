package conformance

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/dataset"
	"genbound/internal/margin/robustness"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// checkAttack runs the attack on a linear model with one output z = ⟨w, x⟩ + b. The nearest image of the other class is
// then x − z·w/‖w‖², since these images are too far from black and white to be clamped.
func checkAttack(device plan.Device) (string, error) {
	const count, channels, positions, size = 3, 3, 100, 300
	linear := spec("out", channels, 10, 10, 2)
	linear.OneLogit = true
	model, err := network.New(linear)
	if err != nil {
		return "", err
	}
	source, weights := random.New(0, random.Synthetic, 0), model.He(1)
	scaling := dataset.Normalization{Mean: []float64{0.5, 0.45, 0.55}, Deviation: []float64{0.05, 0.1, 0.07}}
	parameters := tensors(model.Plan(), weights)
	normal := make([]float64, size) // w in the pixels
	for k, weight := range parameters[0] {
		normal[k] = weight / scaling.Deviation[k/positions]
	}
	var images []float32
	var labels []int32
	var want [][]float64
	for range count {
		z := parameters[1][0]
		for k := range size {
			images = append(images, 0.35+0.3*source.Float32())
			z += normal[k] * (float64(images[len(images)-1]) - scaling.Mean[k/positions])
		}
		labels = append(labels, int32(max(0, math.Copysign(1, z))))
		want = append(want, floats.ScaleTo(make([]float64, size), -z/floats.Dot(normal, normal), normal))
	}
	labels[count-1], want[count-1] = 1-labels[count-1], make([]float64, size) // a misclassified image stays

	network, err := robustness.NewNetwork(device, model, weights, scaling, count+1)
	if err != nil {
		return "", err
	}
	nearest, err := network.Run(context.Background(), images, labels, robustness.Effort{Rounds: 5, Iterations: 40},
		func() {})
	if err = errors.Join(err, network.Close()); err != nil {
		return "", err
	}
	check, moves := &comparison{tolerance: attackTolerance}, ops.Widened(nearest)
	floats.Sub(moves, ops.Widened(images))
	for i := range want {
		check.compare("the move to the nearest image of another class", moves[i*size:][:size], want[i])
	}
	return check.outcome()
}
