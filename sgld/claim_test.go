package sgld_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/expect"
	"genbound/sgld"
)

// picked are some of 40 generated examples.
func picked(places ...int) (examples sgld.Examples) {
	all, pixels := generate(spec, 40), []float32{}
	for _, i := range places {
		pixels = append(pixels, all.Images.Float32s()[4*i:][:4]...)
		examples.Labels = append(examples.Labels, all.Labels[i])
	}
	examples.Images = tensor.New(tensor.WithShape(len(places), 1, 2, 2), tensor.WithBacking(pixels))
	return examples
}

func between(from, to int) (places []int) {
	for i := from; i < to; i++ {
		places = append(places, i)
	}
	return places
}

func onCPU(t *testing.T, spec graph.Spec) (sgld.Device, *graph.Model) {
	t.Helper()
	device, err := cpu.New(1)
	expect.Success(t, err)
	model, err := graph.New(spec)
	expect.Success(t, err)
	return device, model
}

func allRows(t *testing.T, trainer *sgld.Trainer) (rows []sgld.Row) {
	t.Helper()
	expect.Success(t, trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
		rows = append(rows, row)
		return nil
	}}))
	return rows
}

func TestEachRepeatIsOneError(t *testing.T) {
	device, model := onCPU(t, spec)
	first := func(train []int, change func(*sgld.Settings)) sgld.Row { // at step 0 all runs have one network
		s := settings()
		s.Steps, s.Batch = 0, len(train)
		change(&s)
		trainer, err := sgld.New(device, model, model.He(0), picked(train...), picked(3, 39), s)
		expect.Success(t, err)
		defer func() { expect.Success(t, trainer.Close()) }()
		return allRows(t, trainer)[0]
	}
	certify := func(s *sgld.Settings) { s.Certify = true }
	distinct, doubled := first(between(0, 20), certify), first(slices.Repeat(between(0, 20), 2), certify)
	wrong := distinct.Evaluation.Certificate.Errors
	expect.Equal(t, "the network is right on some and wrong on others", wrong > 0 && wrong < 20, true)
	expect.Equal(t, "errors among the training examples", doubled.Evaluation.Certificate.Errors, wrong+20)
	expect.Equal(t, "conditions", []bounds.Condition{
		distinct.Bounds[1].Condition, doubled.Bounds[1].Condition, doubled.Audit.Condition,
		doubled.Evaluation.Certificate.Condition,
	}, []bounds.Condition{bounds.Holds, bounds.Unchecked, bounds.Unchecked, bounds.Holds})

	vouched := first(slices.Repeat(between(0, 20), 2), func(s *sgld.Settings) {
		s.Certify, s.IndependentRepeats = true, true
	})
	expect.Equal(t, "as separate draws", []any{vouched.Evaluation.Certificate.Errors, vouched.Audit.Condition},
		[]any{2 * wrong, bounds.Holds})

	// Ten held-out examples are training examples, and five come twice.
	heldOut := first(between(20, 40), func(s *sgld.Settings) {
		s.Holdout = new(picked(slices.Concat(between(0, 30), between(0, 5))...))
	}).Evaluation.Certificate
	expect.Equal(t, "errors among the held-out examples", [2]int{heldOut.Errors, heldOut.Examples},
		[2]int{wrong + 15, 35})

	for name, change := range map[string]func(*sgld.Settings){
		"a twin that trains":           func(s *sgld.Settings) { s.Twins = &sgld.Twins{Examples: picked(30, 3)} },
		"a probed example that trains": func(s *sgld.Settings) { s.Probe.Set = sgld.TestSet },
	} {
		expect.Equal(t, name, first(between(0, 20), change).Assumptions.Condition, bounds.Unchecked)
	}
}

func TestASavedRunThatGoesFurtherPaysForIt(t *testing.T) {
	s := settings()
	s.Steps, s.EvalEvery, s.Certify, s.Choices, s.PaidNats = 7, 5, true, 3, 2
	var saved bytes.Buffer
	planned := start(t, s)
	expect.Success(t, planned.Save(&saved))
	s.Steps = 12
	longer, spent := start(t, s), map[int64]float64{}
	expect.Success(t, longer.Load(&saved))
	for _, row := range allRows(t, longer) {
		if row.Evaluation != nil {
			c := row.Evaluation.Certificate
			spent[row.Step] = math.Round(0.05 / 3 / c.Spent * 100)
			expect.Equal(t, "its value", c.Value, bounds.Certificate(c.Errors, 20, row.LogRatio+2, c.Spent))
		}
	}
	expect.Equal(t, "δ/K over each step's share, in hundredths", spent,
		map[int64]float64{0: 2e4, 5: 42e4, 7: 101, 10: 132e4, 12: 182e4})
}

// From weights of 0, even a step below float32's normal range decides every sign.
func TestAStepTooSmallForFloat32CostsItsNatsOrMovesNothing(t *testing.T) {
	device, model := onCPU(t, graph.Spec{Layers: "out", Channels: 1, Height: 2, Width: 2, Classes: spec.Classes})
	adam := sgld.Adam{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}
	for _, c := range []struct {
		method      sgld.Method
		sigma, cost float64
	}{{nil, 1e-41, 0}, {adam, 1e-43, 0}, {adam, 1e-39, 100}} {
		s := settings()
		s.Method = c.method
		s.Certify = true
		s.NatsPerStep = 100
		s.Rate = sgld.Constant(0.01)
		s.Sigma = sgld.Constant(c.sigma)
		trainer, err := sgld.New(device, model, model.Zero(), picked(between(0, 20)...), picked(30), s)
		expect.Success(t, err)
		last := allRows(t, trainer)[s.Steps]
		moved := slices.ContainsFunc(firstLayer(t, trainer), func(w float32) bool { return w != 0 })
		expect.Equal(t, "it has moved", moved, c.cost > 0)
		expect.Equal(t, "Λ is near the cost", math.Abs(last.LogRatio/float64(s.Steps)-c.cost) <= c.cost/5, true)
		expect.Equal(t, "its condition", last.Evaluation.Certificate.Condition, bounds.Violated)
		expect.Success(t, trainer.Close())
	}
}
