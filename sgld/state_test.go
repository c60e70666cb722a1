package sgld_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/sgld"
)

func start(t *testing.T, s sgld.Settings) *sgld.Trainer {
	t.Helper()
	trainer, err := newTrainer(t, generate(spec, 20), s)
	expect.Success(t, err)
	t.Cleanup(func() { _ = trainer.Close() })
	return trainer
}

func firstLayer(t *testing.T, trainer *sgld.Trainer) []float32 {
	t.Helper()
	weights, err := trainer.Weights()
	expect.Success(t, err)
	return weights["fc1.weight"].Float32s()
}

func TestASavedRunGoesOn(t *testing.T) {
	s := settings()
	s.Method, s.Average, s.SaveAt = sgld.Momentum{Coefficient: 0.5}, sgld.MeanFrom(2), []int64{7}
	rows, weights, err := train(t.Context(), t, s, nil)
	expect.Success(t, err)
	var saved bytes.Buffer
	first := start(t, s)
	expect.Success(t, first.Run(t.Context(), sgld.Observer{Save: func(int64) error { return first.Save(&saved) }}))

	var later []sgld.Row
	second := start(t, s)
	expect.Success(t, second.Load(bytes.NewReader(saved.Bytes())))
	expect.Equal(t, "step", second.Step(), 7)
	expect.Success(t, second.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
		later = append(later,
			row)
		return nil
	}}))
	expect.Equal(t, "rows", later, rows[7:])
	expect.Equal(t, "weights", firstLayer(t, second), weights)

	expect.Error(t, second.Load(bytes.NewReader(saved.Bytes())), "before Run")
	expect.Error(t, start(t, s).Load(bytes.NewReader(saved.Bytes()[1:])), "damaged")
	for message, change := range map[string]func(*sgld.Settings){
		"seed 4":          func(s *sgld.Settings) { s.Seed = 4 },
		"Coefficient:0.6": func(s *sgld.Settings) { s.Method = sgld.Momentum{Coefficient: 0.6} },
		"past this one's": func(s *sgld.Settings) { s.Steps = 6 },
	} {
		other := s
		change(&other)
		expect.Error(t, start(t, other).Load(bytes.NewReader(saved.Bytes())), message)
	}
}

func TestATrainerSaysWhichStepItsWeightsAreOf(t *testing.T) {
	s, stop := settings(), errors.New("enough")
	s.Steps, s.EvalEvery = 1000, 1000
	trainer := start(t, s)
	expect.Error(t, trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
		if row.Step < trainer.Step() {
			return stop
		}
		return nil
	}}), "enough")
	expect.Error(t, trainer.Save(io.Discard), "the weights are of step")
	expect.Error(t, trainer.Run(t.Context(), sgld.Observer{}), "the weights are of step")

	s.Steps = trainer.Step()
	_, weights, err := train(t.Context(), t, s, nil)
	expect.Success(t, err)
	expect.Equal(t, "weights", firstLayer(t, trainer), weights)
}

func TestAClosedTrainerGivesErrors(t *testing.T) {
	var saved bytes.Buffer
	trainer := start(t, settings())
	expect.Success(t, errors.Join(trainer.Save(&saved), trainer.Close()))
	_, weightsErr := trainer.Weights()
	errs := []error{weightsErr, trainer.Run(context.Background(), sgld.Observer{}), trainer.Save(io.Discard),
		trainer.Load(&saved), trainer.Close()}
	for _, step := range []int64{0, 3} {
		closing := start(t, settings())
		errs = append(errs, closing.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
			if row.Step == step {
				return closing.Close()
			}
			return nil
		}}))
	}
	for _, err := range errs {
		expect.Equal(t, "it says that the trainer is closed", errors.Is(err, sgld.ErrClosed), true)
	}
}

func TestASavedRunNeedsTheSameModelAndLoss(t *testing.T) {
	var saved bytes.Buffer
	expect.Success(t, start(t, settings()).Save(&saved))
	device, err := cpu.New(1)
	expect.Success(t, err)
	bounded, linear := spec, spec
	bounded.Loss, linear.Layers = graph.Bounded, spec.Layers+":act=none"
	for _, other := range []graph.Spec{bounded, linear} {
		model, err := graph.New(other)
		expect.Success(t, err)
		examples := generate(spec, 20)
		trainer, err := sgld.New(device, model, model.He(0), examples, generate(spec, 7), settings())
		expect.Success(t, err)
		expect.Error(t, trainer.Load(bytes.NewReader(saved.Bytes())), "the saved run has")
		expect.Success(t, trainer.Close())
	}
}
