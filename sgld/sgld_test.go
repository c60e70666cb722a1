package sgld_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/sgld"
)

func generate(spec graph.Spec, count int) sgld.Examples {
	sizes := network.Spec{Channels: spec.Channels, Height: spec.Height, Width: spec.Width, Classes: spec.Classes}
	return bench.Generate(sizes, count)
}

var spec = graph.Spec{Layers: "fc:6", Channels: 1, Height: 2, Width: 2, Classes: 3}

func settings() sgld.Settings {
	return sgld.Settings{
		Batch: 5, Steps: 11, Clip: 1.2, EvalEvery: 5, LogEvery: 1,
		Rate: func(t int64) float64 { return 0.1 / float64(t) }, Sigma: func(int64) float64 { return 0.01 },
	}
}

func newTrainer(t *testing.T, train sgld.Examples, s sgld.Settings) (*sgld.Trainer, error) {
	t.Helper()
	device, err := cpu.New(1)
	expect.Success(t, err)
	model, err := graph.New(spec)
	expect.Success(t, err)
	return sgld.New(device, model, model.Uniform(0), train, generate(spec, 7), s)
}

// train returns the rows, the final first layer and how the run ended. onRow may be nil.
func train(ctx context.Context, t *testing.T, s sgld.Settings, onRow func(sgld.Row)) (rows []sgld.Row,
	weights []float32, end error) {
	t.Helper()
	trainer, err := newTrainer(t, generate(spec, 20), s)
	expect.Success(t, err)
	end = trainer.Run(ctx, sgld.Observer{Row: func(row sgld.Row) error {
		if rows = append(rows, row); onRow != nil {
			onRow(row)
		}
		return nil
	}})
	final, err := trainer.Weights()
	expect.Success(t, errors.Join(err, trainer.Close()))
	return rows, final["fc1.weight"].Float32s(), end
}

func stepsOf(rows []sgld.Row) (all, evaluated []int64) {
	for _, row := range rows {
		if all = append(all, row.Step); row.Evaluation != nil {
			evaluated = append(evaluated, row.Step)
		}
	}
	return all, evaluated
}

func TestARowStandsForItsSteps(t *testing.T) {
	each, weights, err := train(t.Context(), t, settings(), nil)
	expect.Success(t, err)
	sparse := settings()
	sparse.LogEvery = 4
	rows, sameWeights, err := train(t.Context(), t, sparse, nil)
	expect.Success(t, err)

	all, evaluated := stepsOf(rows)
	expect.Equal(t, "rows", all, []int64{0, 4, 5, 8, 10, 11})
	expect.Equal(t, "evaluated rows", evaluated, []int64{0, 5, 10, 11})
	expect.Equal(t, "weights", sameWeights, weights)
	expect.Equal(t, "sums", rows[5].Totals, each[11].Totals)

	want := *each[8].Gradients
	for _, row := range each[6:8] {
		want.BatchLoss += row.Gradients.BatchLoss
		want.GradSqMean += row.Gradients.GradSqMean
		want.Variance += row.Gradients.Variance
		want.ClippedFraction += row.Gradients.ClippedFraction
		want.MaxNorm = max(want.MaxNorm, row.Gradients.MaxNorm)
	}
	got := rows[3].Gradients
	expect.Near(t, "loss", got.BatchLoss, want.BatchLoss/3, 1e-12)
	expect.Near(t, "g_e", got.GradSqMean, want.GradSqMean/3, 1e-12)
	expect.Near(t, "V", got.Variance, want.Variance/3, 1e-12)
	expect.Near(t, "clipped", got.ClippedFraction, want.ClippedFraction/3, 1e-12)
	expect.Equal(t, "γ and largest norm", [2]float64{got.Rate, got.MaxNorm}, [2]float64{0.1 / 8, want.MaxNorm})
}

func TestFullBatchGradientsAreTakenBeforeTheStep(t *testing.T) {
	s := settings()
	s.Batch, s.EvalEvery = 20, 1
	rows, _, err := train(t.Context(), t, s, nil)
	expect.Success(t, err)
	for i := 1; i < len(rows); i++ {
		expect.Near(t, "batch loss against the row before", rows[i].Gradients.BatchLoss, rows[i-1].Evaluation.TrainLoss,
			1e-12)
	}
}

func TestDivergenceKeepsTheLogAndTheLastGoodWeights(t *testing.T) {
	s := settings()
	s.LogEvery, s.EvalEvery = 100, 100
	s.Sigma = func(t int64) float64 { return map[bool]float64{true: 1e25, false: 0.01}[t == 3] }
	rows, weights, err := train(t.Context(), t, s, nil)
	expect.Equal(t, "diverged", errors.Is(err, sgld.ErrDiverged), true)
	expect.Error(t, err, "step 4")
	all, _ := stepsOf(rows)
	expect.Equal(t, "rows", all, []int64{0, 3})

	s.Steps = 3
	_, atStepThree, err := train(t.Context(), t, s, nil)
	expect.Error(t, err, "the weights at step 3")
	expect.Equal(t, "weights", weights, atStepThree)
}

func TestACancelledRunReportsEveryStepDone(t *testing.T) {
	s := settings()
	s.Steps, s.EvalEvery, s.LogEvery = 1e6, 1e6, 7
	ctx, cancel := context.WithCancel(t.Context())
	rows, weights, err := train(ctx, t, s, func(row sgld.Row) {
		if row.Step > 0 {
			cancel()
		}
	})
	cancel()
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	s.Steps = rows[len(rows)-1].Step
	_, uninterrupted, err := train(t.Context(), t, s, nil)
	expect.Success(t, err)
	expect.Equal(t, "weights", weights, uninterrupted)
}

func TestBadArguments(t *testing.T) {
	for message, spoil := range map[string]func(*sgld.Examples, *sgld.Settings){
		"from 1 to n = 20": func(_ *sgld.Examples, s *sgld.Settings) { s.Batch = 21 },
		"Rate and Sigma":   func(_ *sgld.Examples, s *sgld.Settings) { s.Sigma = nil },
		"clipping norm":    func(_ *sgld.Examples, s *sgld.Settings) { s.Clip = math.NaN() },
		"LogEvery":         func(_ *sgld.Examples, s *sgld.Settings) { s.LogEvery = 0 },
		"has label 3":      func(e *sgld.Examples, _ *sgld.Settings) { e.Labels[4] = 3 },
		"need [19 1 2 2]":  func(e *sgld.Examples, _ *sgld.Settings) { e.Labels = e.Labels[1:] },
		"1 clean ones":     func(e *sgld.Examples, _ *sgld.Settings) { e.CleanLabels = []int32{0} },
		"needs images":     func(e *sgld.Examples, _ *sgld.Settings) { e.Images = nil },
	} {
		examples, s := generate(spec, 20), settings()
		spoil(&examples, &s)
		_, err := newTrainer(t, examples, s)
		expect.Error(t, err, message)
	}
	s := settings()
	s.Rate = func(int64) float64 { return -1 }
	_, _, err := train(t.Context(), t, s, nil)
	expect.Error(t, err, "γ = -1")
}
