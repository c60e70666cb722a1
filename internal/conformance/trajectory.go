package conformance

import (
	"context"
	"errors"
	"math"

	"gorgonia.org/tensor"

	"genbound/graph"
	"genbound/internal/plan"
	"genbound/sgld"
)

const trajectorySteps = 20

// smallChunks is a device that cuts batches into chunks of a given size.
type smallChunks struct {
	plan.Device
	chunk int
}

func (d smallChunks) Load(p *plan.Plan, _ int) (plan.Engine, error) {
	return plan.Load(d.Device, p, d.chunk)
}

// trajectoryCheck runs the real trainer beside the definitions in float64, on the same batches and
// noise. Cases alternate between mini-batches and full ones, with clipping and without.
func (c testCase) trajectoryCheck() (deviceCheck, error) {
	n := c.batch + int(1-c.seed%2)*3
	for attempt := range uint64(maxRedraws) {
		p, err := c.draw(n+testExamples, attempt)
		if err != nil {
			return nil, err
		}
		settings := sgld.Settings{
			Batch: c.batch, Steps: trajectorySteps, Seed: c.seed<<32 | attempt, EvalEvery: 7, LogEvery: 1,
			Rate:       func(t int64) float64 { return 0.02 * math.Pow(0.9, float64(t/4)) },
			Sigma:      func(t int64) float64 { return 0.001 / math.Sqrt(float64(t)) },
			LayerNorms: true, ExampleSums: true,
		}
		if c.seed/2%2 == 0 {
			settings.Clip = middleNorm(p.results)
		}
		if c.change != nil {
			c.change(&settings)
		}
		if settings.Twins != nil {
			settings.Twins = &sgld.Twins{Examples: p.subset(n, n+testExamples), Of: []int{n - 1, 1}}
		}
		want, err := transcribe(p, settings, n)
		if errors.Is(err, errNearTies) {
			continue
		}
		return func(device plan.Device) (string, error) {
			return p.compareTrajectory(smallChunks{device, c.chunk}, settings, n, want)
		}, err
	}
	return nil, errNearTies
}

// testExamples follow a trajectory's n training examples.
const testExamples = 2

func (p *problem) subset(from, to int) plan.Examples {
	shape := p.examples.Images.Shape().Clone()
	size := shape[1:].TotalSize()
	shape[0] = to - from
	images := tensor.New(tensor.WithShape(shape...),
		tensor.WithBacking(p.examples.Images.Float32s()[from*size:to*size]))
	return plan.Examples{Images: images, Labels: p.examples.Labels[from:to]}
}

func (p *problem) compareTrajectory(device plan.Device, settings sgld.Settings, n int, want *path) (string, error) {
	trainer, err := sgld.New(device, (*graph.Model)(p.model), p.weights, p.subset(0, n), p.subset(n, n+testExamples),
		settings)
	if err != nil {
		return "", err
	}
	got := &path{figures: map[string][]float64{}}
	err = trainer.Run(context.Background(), sgld.Observer{Row: func(row sgld.Row) error {
		if g := row.Gradients; g != nil {
			got.record(g.BatchLoss, g.GradSqMean, g.Variance, g.MaxNorm, g.LayerSqMeans)
			got.figures[logRatios] = append(got.figures[logRatios], row.LogRatio)
		}
		if row.Twins != nil && row.Step > 0 {
			got.figures[twinBounds] = append(got.figures[twinBounds], row.Twins.Twin)
			got.figures[cmiSums] = append(got.figures[cmiSums], row.Twins.CMISum)
		}
		if row.Step == settings.Steps {
			got.figures[finalLoss] = []float64{row.Evaluation.TestLoss}
		}
		return nil
	}})
	final, weightsErr := trainer.Weights()
	if err := errors.Join(err, weightsErr, trainer.Close()); err != nil {
		return "", err
	}
	for _, example := range trainer.ExampleSums() {
		got.figures[exampleSums] = append(got.figures[exampleSums], example.Term)
	}

	check, compiled := &comparison{tolerance: trajectoryTolerance}, p.model.Plan()
	got.displacement = tensors(compiled, final)
	got.displacement.AddScaled(-1, tensors(compiled, p.weights))
	for i, parameter := range compiled.Parameters {
		check.compare("displacement of "+parameter.Name, got.displacement[i], want.displacement[i])
	}
	if !settings.ExampleSums {
		delete(want.figures, exampleSums)
	}
	for name := range want.figures {
		check.compare(name, got.figures[name], want.figures[name])
	}
	return check.outcome()
}
