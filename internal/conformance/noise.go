package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"genbound/graph"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
	"genbound/sgld"
)

// within fails unless got is within five standard errors of want. The inputs are seeded.
func within(name string, got, want, standardError float64) error {
	if math.Abs(got-want) < 5*standardError {
		return nil
	}
	return fmt.Errorf("%s is %.6g, not %.6g ± %.2g", name, got, want, 5*standardError)
}

// linear is a model of `outputs` weights that meets the one pixel of its one example, whose label is
// 0. Its objective is ½‖pixel·W − onehot‖², a quadratic of curvature pixel².
func linear(outputs int, pixel float32) (*network.Network, plan.Examples, error) {
	quadratic := spec("out:bias=false", 1, 1, 1, outputs)
	quadratic.Loss = plan.SquaredError
	model, err := network.New(quadratic)
	image := tensor.New(tensor.WithShape(1, 1, 1, 1), tensor.WithBacking([]float32{pixel}))
	return model, plan.Examples{Images: image, Labels: []int32{0}}, err
}

// walk runs the trainer on a linear model from W = 0, and returns W at each evaluation after the first.
func walk(device plan.Device, outputs int, pixel float32, settings sgld.Settings) (points [][]float64, err error) {
	model, example, err := linear(outputs, pixel)
	if err != nil {
		return nil, err
	}
	settings.Batch, settings.LogEvery = 1, settings.EvalEvery
	trainer, err := sgld.New(device, (*graph.Model)(model), model.Plan().Unflatten(make([]float32, outputs)), example,
		example, settings)
	if err != nil {
		return nil, err
	}
	err = trainer.Run(context.Background(), sgld.Observer{Row: func(row sgld.Row) error {
		weights, err := trainer.Weights()
		if err == nil && row.Step > 0 {
			points = append(points, ops.Widened(model.Plan().Flatten(weights)))
		}
		return err
	}})
	return points, errors.Join(err, trainer.Close())
}

// noiseKind is a stream of variance 1, with its fourth and eighth moments.
type noiseKind struct {
	kind           sgld.Noise
	draw           func(seed uint64, step int64, coordinate int) float64
	fourth, eighth float64
}

var (
	gaussian = noiseKind{sgld.Gaussian, random.Normal, 3, 105}
	laplace  = noiseKind{sgld.Laplace, random.Laplace, 6, 2520}
)

// check measures the steps of a model without gradient: they have deviation σ/√2 whatever γ is, are
// fresh each time, and are the stream that package random defines for every device.
func (noise noiseKind) check(device plan.Device) (string, error) {
	const size, sigma, seed = 50021, 0.3, 0x123456789abcdef
	points, err := walk(device, size, 0, sgld.Settings{
		Steps: 2, EvalEvery: 1, Seed: seed, Rate: sgld.Constant(0.01), Sigma: sgld.Constant(sigma), Noise: noise.kind,
	})
	if err != nil {
		return "", err
	}
	first, second := points[0], points[1]
	for i := range second {
		second[i] -= first[i]
	}
	const deviation = sigma / math.Sqrt2
	for t, step := range points {
		for i, got := range step {
			want := deviation * noise.draw(seed, int64(t+1), i)
			if agrees := math.Abs(got-want) < 1e-5*deviation; !agrees {
				return "", fmt.Errorf("step %d adds %g to coordinate %d, not %g", t+1, got, i, want)
			}
		}
	}
	mean, measured := stat.MeanStdDev(second, nil)
	return fmt.Sprintf("deviation %.4f of σ/√2", measured/deviation), cmp.Or(
		within("the mean", mean, 0, deviation/math.Sqrt(size)),
		within("the deviation", measured, deviation, deviation*math.Sqrt((noise.fourth-1)/(4*size))),
		within("the fourth moment", stat.MomentAbout(4, second, 0, nil)/math.Pow(deviation, 4), noise.fourth,
			math.Sqrt((noise.eighth-noise.fourth*noise.fourth)/size)),
		within("the correlation of two steps", stat.Correlation(first, second, nil), 0, 1/math.Sqrt(size)))
}

// checkStationaryVariance runs W ← (1 − γh)·W + (σ/√2)·ξ, whose variance settles at (σ²/2)/(1 − (1 − γh)²).
func checkStationaryVariance(device plan.Device) (string, error) {
	const size, curvature, rate, sigma = 20001, 4, 0.05, 0.1
	points, err := walk(device, size, 2, sgld.Settings{Steps: 40, EvalEvery: 40, Seed: 1, Rate: sgld.Constant(rate),
		Sigma: sgld.Constant(sigma)})
	if err != nil {
		return "", err
	}
	want := sigma * sigma / 2 / (1 - (1-rate*curvature)*(1-rate*curvature))
	got := stat.Variance(points[0][1:], nil) // weight 0 has the label as its target
	return fmt.Sprintf("%.4f of the exact value", got/want), within("the variance", got, want, want*math.Sqrt(2.0/size))
}

// checkDrift adds a drift of 10⁻⁹ a step, a seventh of an ulp, to weights of 0.1 under noise of
// 7·10⁻⁶. It must show in the mean, beside a run with the same noise and no drift. The drift comes in
// three terms, and the steps are numbered past 2³².
func checkDrift(device plan.Device) (string, error) {
	const size, steps, drift, firstStep = 8000, 30, 1e-9, 1 << 33
	model, _, err := linear(size, 0)
	if err != nil {
		return "", err
	}
	r := newRig(device, model.Plan(), 1)
	filled := func(value float32) plan.Vector { return r.vector(slices.Repeat([]float32{value}, size)) }
	drifting, still := filled(0.1), filled(0.1)
	r.run(&plan.Script{Scalars: 3, Actions: []plan.Action{
		&plan.Update{Target: drifting, Terms: []plan.Term{{Vector: filled(1), Scalar: 1},
			{Vector: filled(3), Scalar: 2}, {Vector: filled(-3), Scalar: 1}}},
		&plan.Update{Target: still},
	}}, steps, func(block *plan.Block) {
		block.FirstStep = firstStep
		copy(block.Scalars, slices.Repeat([]float32{7e-6, 4 * drift, 3 * drift}, steps))
	})
	moved, unmoved := ops.Widened(r.read(drifting)), ops.Widened(r.read(still))
	got := (stat.Mean(moved, nil) - stat.Mean(unmoved, nil)) / steps

	const ulp = 0x1p-27 // of 0.1; each step's rounding errs by less
	noise := 0.0
	for t := range int64(steps) {
		noise += 7e-6 * random.Normal(0, firstStep+t, 0)
	}
	return r.finish(fmt.Sprintf("%.3f of it survives", got/drift), cmp.Or(
		within("the drift", got, drift, ulp/2/math.Sqrt(size*steps)),
		within("the noise of late steps", unmoved[0]-float64(float32(0.1)), noise, ulp*math.Sqrt(steps))))
}

// checkLongAverage takes a mean of 1 towards 1.25 with the weight of a path's 2²⁴-th point. Each move is
// an eighth of an ulp.
func checkLongAverage(device plan.Device) (string, error) {
	const steps, weight = 200, 0x1p-24
	model, _, err := linear(2, 0)
	if err != nil {
		return "", err
	}
	r := newRig(device, model.Plan(), 1)
	mean := r.vector([]float32{1, 1})
	r.run(&plan.Script{Scalars: 1, Actions: []plan.Action{
		&plan.Average{Target: mean, Residue: r.vector(nil), Source: r.vector([]float32{1.25, 1})},
	}}, steps, func(block *plan.Block) { copy(block.Scalars, slices.Repeat([]float32{weight}, steps)) })
	got := r.read(mean)
	check := &comparison{tolerance: stepTolerance}
	check.compare("the move", []float64{float64(got[0]) - 1, float64(got[1]) - 1},
		[]float64{0.25 * (1 - math.Pow(1-weight, steps)), 0})
	return r.finish(check.outcome())
}

// checkDriftSums measures a drift that is long enough for several blocks of threads, and has an odd end. Its products
// with the noise that the update itself adds must be exact in float64.
func checkDriftSums(device plan.Device) (string, error) {
	const size = 70001
	model, example, err := linear(size, 1)
	if err != nil {
		return "", err
	}
	r, check := newRig(device, model.Plan(), 1), &comparison{tolerance: 1e-11}
	weights, gradient, noise := r.vector(r.plan.Flatten(model.Uniform(0))), r.vector(nil), r.vector(nil)
	pass := &plan.Pass{
		Weights: weights,
		Batch:   plan.Batch{Set: r.upload(example), Count: 1},
		Wanted:  plan.Wanted{Norms: true, Gradient: gradient},
	}
	update := &plan.Update{Target: noise, Replace: true, Drift: gradient}
	for _, actions := range [][]plan.Action{{pass, update}, {pass, &plan.Normalize{Gradient: gradient}, update}} {
		block := r.run(&plan.Script{Scalars: 1, Actions: actions}, 2,
			func(b *plan.Block) { copy(b.Scalars, []float32{1, 1}) })
		drift := ops.Widened(r.read(gradient))
		check.compareNumber("‖d‖²", block.Stats[1].SquaredDrift, floats.Dot(drift, drift))
		check.compareNumber("⟨d, ε⟩", block.Stats[1].DriftDotNoise, floats.Dot(drift, ops.Widened(r.read(noise))))
	}
	return r.finish(check.outcome())
}
