package sgld_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"genbound/bounds"
	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/conformance/reference"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/random"
	"genbound/sgld"
)

// follow trains, and returns each row and the weights there.
func follow(t *testing.T, model *graph.Model, examples sgld.Examples, s sgld.Settings) (rows []sgld.Row,
	path [][]float64) {
	t.Helper()
	device, err := cpu.New(2)
	expect.Success(t, err)
	s.EvalEvery = 1
	trainer, err := sgld.New(device, model, model.He(1), examples, examples, s)
	expect.Success(t, err)
	expect.Success(t, errors.Join(trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
		weights, err := trainer.Weights()
		var w []float64
		for _, parameter := range (*network.Network)(model).Plan().Parameters {
			w = append(w, wide(weights[parameter.Name].Float32s())...)
		}
		rows, path = append(rows, row), append(path, w)
		return err
	}}), trainer.Close()))
	return rows, path
}

func wide(values []float32) (wide []float64) {
	for _, value := range values {
		wide = append(wide, float64(value))
	}
	return wide
}

// mix is Σ factors[i]·vectors[i].
func mix(factors []float64, vectors ...[]float64) []float64 {
	sum := make([]float64, len(vectors[0]))
	for i, vector := range vectors {
		floats.AddScaled(sum, factors[i], vector)
	}
	return sum
}

// drift is d at a step: the batch's mean of the clipped gradients, one backward pass an example in float64.
func drift(t *testing.T, model *graph.Model, examples sgld.Examples, s sgld.Settings, step int64,
	at []float64) []float64 {
	t.Helper()
	var weights reference.Tensors
	for _, parameter := range (*network.Network)(model).Plan().Parameters {
		weights = append(weights, at[parameter.Offset:][:parameter.Size()])
	}
	batch, size := make([]int32, s.Batch), examples.Images.Shape()[1:].TotalSize()
	random.NewSampler(s.Seed, random.Batches, len(examples.Labels)).Draw(step, batch)
	var results []reference.Result
	for _, i := range batch {
		result, err := reference.Run((*network.Network)(model), weights,
			wide(examples.Images.Float32s()[int(i)*size:][:size]), int(examples.Labels[i]))
		expect.Success(t, err)
		results = append(results, result)
	}
	d := slices.Concat(reference.ClippedMean(results, s.Clip)...)
	if s.NatsPerStep > 0 {
		floats.Scale(s.Sigma(step)/s.Rate(step)*math.Sqrt(s.NatsPerStep)/floats.Norm(d, 2), d)
	}
	return d
}

// The test sees the weights alone. From them it finds each step's −γ·d + ζ, and takes its density under both laws.
func TestTheLogRatioIsThatOfThePathsDensities(t *testing.T) {
	small := graph.Spec{Layers: "conv:3:2:act=tanh,fc:6:act=tanh", Channels: 2, Height: 3, Width: 3, Classes: 3}
	model, err := graph.New(small)
	expect.Success(t, err)
	examples := generate(small, 20)
	for _, method := range []sgld.Method{
		nil, sgld.Momentum{Coefficient: 0.7}, sgld.Momentum{Coefficient: 0.7, Nesterov: true},
		sgld.Entropy{Scope: 2, InnerSteps: 3, Alpha: 0.4, OuterRate: 0.2},
	} {
		for _, nats := range []float64{0, 1.5} {
			s := settings()
			s.Method, s.Certify, s.WeightDecay, s.NatsPerStep, s.Seed = method, true, 0.3, nats, 5
			s.Sigma = func(t int64) float64 { return 0.05 / math.Sqrt(float64(t)) }
			rows, path := follow(t, model, examples, s)
			want, anchor, mu := 0.0, path[0], path[0]
			for step := int64(1); step <= s.Steps; step++ {
				rate, before, after := s.Rate(step), path[step-1], path[step]
				at, blind := before, before // where the gradient is taken, and where the step leads without d or ζ
				switch m := method.(type) {
				case sgld.Momentum:
					blind = mix([]float64{1 + m.Coefficient, -m.Coefficient}, before, path[max(0, step-2)])
					if m.Nesterov {
						at = blind
					}
				case sgld.Entropy:
					blind, mu = mix([]float64{1 - rate*m.Scope, rate * m.Scope}, before, anchor),
						mix([]float64{1 - m.Alpha, m.Alpha}, mu, before)
					if pull := m.OuterRate * m.Scope; step%m.InnerSteps == 0 {
						after, anchor, mu = mix([]float64{1 / (1 - pull), -pull / (1 - pull)}, after, mu), after, after
					}
				}
				moved, d := mix([]float64{1, -1, rate * s.WeightDecay}, after, blind, at),
					drift(t, model, examples, s, step, at)
				for i := range moved {
					noise := distuv.Normal{Sigma: s.Sigma(step) / math.Sqrt2}
					want += noise.LogProb(moved[i]+rate*d[i]) - noise.LogProb(moved[i])
				}
				if got := rows[step].LogRatio; !(math.Abs(got-want) < 1e-5*max(1,
					math.Abs(want))) { // it may pass through 0
					t.Errorf("%T, step %d: Λ is %g, and the densities give %g", method, step, got, want)
				}
			}
			last := rows[s.Steps]
			wrong := int(math.Round(20 * (1 - last.Evaluation.TrainAccuracy)))
			expect.Equal(t, "certificate", last.Evaluation.Certificate.Value,
				bounds.Certificate(wrong, 20, last.LogRatio, 0.99*0.05))
			expect.Equal(t, "the bounds are left out", math.IsNaN(last.Bound+last.BoundMixture),
				nats > 0)
		}
	}
}

func TestCertificatesAndTwinsLeaveThePathAlone(t *testing.T) {
	for _, batch := range []int{5, 20} {
		s := settings()
		s.Batch = batch
		plain, want, err := train(t.Context(), t, s, nil)
		expect.Success(t, err)
		for _, change := range []func(*sgld.Settings){
			func(s *sgld.Settings) { s.Certify, s.Twins = true, &sgld.Twins{Examples: generate(spec, 9)} },
			func(s *sgld.Settings) { s.Holdout = new(generate(spec, 33)) },
		} {
			other := s
			change(&other)
			rows, got, err := train(t.Context(), t, other, nil)
			expect.Success(t, err)
			expect.Equal(t, "weights", got, want)
			for name, sum := range plain[len(rows)-1].Totals {
				expect.Equal(t, name, rows[len(rows)-1].Totals[name], sum)
			}
		}
	}
}

func TestAHoldoutIsScoredAsATestSetIs(t *testing.T) {
	s := settings()
	s.Sigma, s.Delta, s.Holdout = sgld.Constant(0), 0.2, new(generate(spec, 7)) // the same as the test set
	rows, _, err := train(t.Context(), t, s, nil)
	expect.Success(t, err)
	e := rows[len(rows)-1].Evaluation
	wrong := int(math.Round(7 * (1 - e.TestAccuracy)))
	expect.Equal(t, "certificate", []any{e.Certificate.Value, e.Certificate.Errors, e.Certificate.Examples},
		[]any{bounds.HoldoutCertificate(wrong, 7, 0.99*s.Delta), wrong, 7})
}

func TestAStepWithoutNoiseCostsEverythingUnlessItStandsStill(t *testing.T) {
	from := func(first, later float64) sgld.Schedule {
		return func(t int64) float64 { return []float64{first, later}[min(1, t/3)] }
	}
	for _, c := range []struct {
		rate, sigma float64
		isFree      bool
	}{{0.1, 0, false}, {1e-37, 1e-39, false}, {0, 0, true}, {1e-40, 1e-39, true}} {
		s := settings()
		s.Batch, s.Certify, s.Twins = 20, true, &sgld.Twins{Examples: generate(spec, 9)}
		s.Rate, s.Sigma = from(0.01, c.rate), from(0.1, c.sigma)
		rows, _, err := train(t.Context(), t, s, nil)
		expect.Success(t, err)
		want, last := []float64{math.Inf(1), 1}, rows[len(rows)-1]
		if c.isFree {
			want = []float64{rows[2].LogRatio, rows[2].Twins.Twin}
		}
		expect.Equal(t, "Λ and the twin bound", []float64{last.LogRatio, last.Twins.Twin}, want)
	}
}

func TestBadCertificatesAndTwinsAreRefused(t *testing.T) {
	twins := func(count int, of ...int) *sgld.Twins {
		return &sgld.Twins{Examples: generate(spec, count), Of: of}
	}
	for message, change := range map[string]func(*sgld.Settings){
		"need Gaussian noise":   func(s *sgld.Settings) { s.Certify, s.Noise = true, sgld.Laplace },
		"with σ > 0":            func(s *sgld.Settings) { s.Twins, s.Sigma = twins(1), sgld.Constant(0) },
		"not both":              func(s *sgld.Settings) { s.Certify, s.Holdout = true, new(generate(spec, 1)) },
		"δ = 1 is not":          func(s *sgld.Settings) { s.Delta = 1 },
		"δ = NaN":               func(s *sgld.Settings) { s.Delta = math.NaN() },
		"held-out set needs":    func(s *sgld.Settings) { s.Holdout = &sgld.Examples{} },
		"twin set needs":        func(s *sgld.Settings) { s.Twins = &sgld.Twins{} },
		"each of the 21 twins":  func(s *sgld.Settings) { s.Twins = twins(21) },
		"has a twin already":    func(s *sgld.Settings) { s.Twins = twins(2, 4, 4) },
		"training example 20,":  func(s *sgld.Settings) { s.Twins = twins(1, 20) },
		"do not allow for Nats": func(s *sgld.Settings) { s.Twins, s.NatsPerStep = twins(1), 1 },
		"would not move":        func(s *sgld.Settings) { s.Sigma, s.NatsPerStep = sgld.Constant(0), 1 },
		"-1 nats":               func(s *sgld.Settings) { s.NatsPerStep = -1 },
	} {
		s := settings()
		change(&s)
		_, err := newTrainer(t, generate(spec, 20), s)
		expect.Error(t, err, message)
	}
}
