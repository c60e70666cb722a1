package margin

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"genbound/cpu"
	"genbound/internal/bench"
	"genbound/internal/conformance/reference"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
)

type problem struct {
	model   *network.Network
	weights network.Weights
	data    plan.Examples
}

// newProblem has random labels on images of 4×4.
func newProblem(t *testing.T, layers string, classes, count int) problem {
	t.Helper()
	spec := network.Spec{Layers: layers, Channels: 1, Height: 4, Width: 4, Classes: classes, OneLogit: classes == 2}
	model, err := network.New(spec)
	expect.Success(t, err)
	return problem{model, model.He(1), bench.Generate(spec, count)}
}

func (p problem) run(t *testing.T, s Settings) (rows []Row, trainer *Trainer, err error) {
	t.Helper()
	device, err := cpu.New(1)
	expect.Success(t, err)
	s.EvalEvery, s.LogEvery, s.StopAt = max(1, s.Epochs), 1, math.Inf(-1)
	if s.Batch == 0 {
		s.Batch = len(p.data.Labels)
	}
	trainer, err = New(device, p.model, p.weights, p.data, p.data, s)
	expect.Success(t, err)
	t.Cleanup(func() { expect.Success(t, trainer.Close()) })
	err = trainer.Run(t.Context(), Observer{Row: func(r Row) error { rows = append(rows, r); return nil },
		Progress: func(int64) {}})
	return rows, trainer, err
}

func (p problem) finish(t *testing.T, s Settings) ([]Row, *Trainer) {
	t.Helper()
	rows, trainer, err := p.run(t, s)
	expect.Success(t, err)
	return rows, trainer
}

func wide(values []float32) (widened []float64) {
	for _, value := range values {
		widened = append(widened, float64(value))
	}
	return widened
}

// plain runs Gorgonia's machine on each example.
func (p problem) plain(t *testing.T) (theta reference.Tensors, results []reference.Result) {
	t.Helper()
	for _, parameter := range p.model.Plan().Parameters {
		theta = append(theta, wide(p.weights[parameter.Name].Float32s()))
	}
	for i, label := range p.data.Labels {
		result, err := reference.Run(p.model, theta, wide(p.data.Images.Float32s()[16*i:][:16]), int(label))
		expect.Success(t, err)
		results = append(results, result)
	}
	return theta, results
}

const smallCNN = "conv:6:2,pool:2:stride=1,fc:12:bias=false,out:bias=false"

func TestARowMatchesItsDefinitions(t *testing.T) {
	p := newProblem(t, smallCNN, 3, 7)
	rows, trainer := p.finish(t, Settings{Epochs: 150, Rate: 0.1})
	p.weights, _ = trainer.Weights()
	theta, results := p.plain(t)
	var q, multipliers []float64
	total := 0.0
	for i, result := range results {
		label := p.data.Labels[i]
		q = append(q,
			result.Logits[label]-slices.Max(slices.Delete(slices.Clone(result.Logits), int(label), int(label)+1)))
		multipliers, total = append(multipliers, 1/(1+math.Exp(q[i]))), total+result.Loss
	}
	least := slices.Min(q)
	rho := math.Sqrt(theta.SquaredNorm())
	gradient := slices.Concat(reference.ClippedMean(results, 0)...)
	row := rows[150]
	for name, pair := range map[string][2]float64{
		"loss": {row.Log10Loss, math.Log10(total / 7)}, "margin": {row.Margin, least / (rho * rho * rho)},
		"layerwise": {row.Layerwise,
			least / math.Sqrt(theta[:2].SquaredNorm()*theta[2:3].SquaredNorm()*theta[3:].SquaredNorm())},
		"smoothed":  {row.Smoothed, -math.Log(math.Exp(total)-1) / (rho * rho * rho)},
		"cosine":    {row.Cosine, -floats.Dot(slices.Concat(theta...), gradient) / rho / floats.Norm(gradient, 2)},
		"slackness": {row.Slackness, floats.Dot(multipliers, q)/floats.Sum(multipliers)/least - 1},
	} {
		expect.Near(t, name, pair[0], pair[1], 1e-4)
	}
}

func TestTheLossBasedRate(t *testing.T) {
	p := newProblem(t, smallCNN, 3, 20)
	theta, results := p.plain(t)
	rows, trainer := p.finish(t, Settings{Epochs: 1, Rate: 0.01, LossBased: true})
	p.weights, _ = trainer.Weights()
	moved, _ := p.plain(t)
	moved.AddScaled(-1, theta)
	size := moved.SquaredNorm()
	moved.AddScaled(rows[1].Rate/math.Ln10, reference.ClippedMean(results, 0))
	expect.Equal(t, "the first step is −α·∇loss/ln 10", moved.SquaredNorm() < 1e-8*size, true)

	rows, _ = p.finish(t, Settings{Epochs: 200, Batch: 6, Rate: 10, LossBased: true, Loss: Exponential})
	rollbacks := 0
	for i, row := range rows[2:] {
		expect.Near(t, "α", row.Rate, rows[i+1].Rate*math.Exp2(0.2-0.1*float64(row.Rollbacks)), 1e-12)
		expect.Equal(t, "the loss did not rise", row.Log10Loss <= rows[i+1].Log10Loss, true)
		rollbacks += row.Rollbacks
	}
	expect.Equal(t, "it overflowed at first, and was rolled back later", rows[1].Rollbacks > 10 && rollbacks > 100,
		true)
}

func TestScalingLeavesTheMarginUnchanged(t *testing.T) {
	for layers, wantBiased := range map[string][]string{smallCNN: nil, "pool:2,fc:30,out:bias=false": nil,
		"fc:9,fc:9,out": {"fc2", "fc3"}} {
		p := newProblem(t, layers, 3, 5)
		_, trainer := p.finish(t, Settings{Epochs: 100, Rate: 0.1})
		p.weights, _ = trainer.Weights()
		before, _ := p.finish(t, Settings{})
		for _, weights := range p.weights {
			for i := range weights.Float32s() {
				weights.Float32s()[i] *= 7
			}
		}
		after, _ := p.finish(t, Settings{})
		_, biased, err := Order(p.model)
		expect.Success(t, err)
		expect.Equal(t, "layers that spoil homogeneity", biased, wantBiased)
		same := math.Abs(after[0].Margin/before[0].Margin-1) < 1e-5 &&
			math.Abs(after[0].Layerwise/before[0].Layerwise-1) < 1e-5
		expect.Equal(t, layers+": the margins are unchanged", same, biased == nil)
	}
}

func TestTheSmoothedMarginRisesUnderSmallSteps(t *testing.T) {
	for _, loss := range []Loss{Exponential, Logistic} {
		const n = 10
		rows, _ := newProblem(t, "fc:16:bias=false,out:bias=false", 2, n).finish(t,
			Settings{Epochs: 3000, Rate: 0.02, Loss: loss})
		fitted := slices.IndexFunc(rows, func(r Row) bool { return r.Smoothed > 0 })
		expect.Equal(t, "it is fitted early", fitted > 0 && fitted < 1000, true)
		for i, row := range rows[fitted+1:] {
			if !(row.Smoothed >= rows[fitted+i].Smoothed) {
				t.Fatalf("the smoothed margin fell from %g to %g at epoch %d", rows[fitted+i].Smoothed, row.Smoothed,
					row.Epoch)
			}
			if gap := row.Margin - row.Smoothed; loss == Exponential &&
				!(gap >= 0 && gap <= math.Log(n)/(row.Norm*row.Norm)) {
				t.Fatalf("the margins are %g apart at epoch %d", gap, row.Epoch)
			}
		}
	}
}

// exactSVM tries every set of support vectors, and returns the one solution that meets all conditions.
func exactSVM(t *testing.T, data plan.Examples) []float64 {
	t.Helper()
	var signed [][]float64
	for i, label := range data.Labels {
		signed = append(signed, wide(data.Images.Float32s()[16*i:][:16]))
		floats.Scale(float64(2*label-1), signed[i])
	}
	for set := 1; set < 1<<len(signed); set++ {
		var rows []float64
		for i, x := range signed {
			if set>>i&1 == 1 {
				rows = append(rows, x...)
			}
		}
		support := mat.NewDense(len(rows)/16, 16, rows)
		var gram, multipliers, w mat.Dense
		gram.Mul(support, support.T())
		expect.Success(t,
			multipliers.Solve(&gram, mat.NewDense(len(rows)/16, 1, slices.Repeat([]float64{1}, len(rows)/16))))
		w.Mul(support.T(), &multipliers)
		if mat.Min(&multipliers) >= 0 && !slices.ContainsFunc(signed, func(x []float64) bool {
			return floats.Dot(x, w.RawMatrix().Data) < 1-1e-9
		}) {
			return w.RawMatrix().Data
		}
	}
	t.Fatal("the data is not separable")
	return nil
}

func TestALinearModelConvergesToTheSVM(t *testing.T) {
	for _, loss := range []Loss{Exponential, Logistic} {
		p := newProblem(t, "out:bias=false", 2, 12)
		w := exactSVM(t, p.data)
		var distances []float64
		for _, epochs := range []int64{100, 3000} {
			rows, trainer := p.finish(t, Settings{Epochs: epochs, Rate: 0.1, LossBased: true, Loss: loss})
			theta, last := wide(trainer.accepted), rows[epochs]
			cosine := floats.Dot(theta, w) / floats.Norm(theta, 2) / floats.Norm(w, 2)
			svm, err := trainer.SolveSVM()
			expect.Success(t, err)
			expect.Near(t, "the cosine that the run reports", svm.Cosine, cosine, 1e-6)
			if distances = append(distances, 1-cosine); epochs > 100 {
				expect.Near(t, "margin", last.Margin, 1/floats.Norm(w, 2), 0.01)
				t.Logf("loss %d: 1 − cosine %.2g at log10 loss %.0f", loss, 1-cosine, last.Log10Loss)
			}
		}
		expect.Equal(t, "1 − cosine falls to below 10⁻⁴", distances[1] < 1e-4 && distances[1] < distances[0]/10, true)
	}
}

func TestHopelessRunsEnd(t *testing.T) {
	p := newProblem(t, "out:bias=false", 2, 200)
	for message, s := range map[string]Settings{
		"the data is not fitted": {Epochs: 1e9, Rate: 0.1, LossBased: true, Patience: 20},
		"rolled back 100 times":  {Epochs: 1e9, Rate: 1e9, LossBased: true},
	} {
		_, _, err := p.run(t, s)
		expect.Error(t, err, message)
		expect.Equal(t, "it is stuck", errors.Is(err, ErrStuck), true)
	}
	rows, _, err := p.run(t, Settings{Epochs: 100, Rate: 1e3, Loss: Exponential})
	expect.Error(t, err, "diverged", "non-finite")
	expect.Equal(t, "the last row is sound", math.IsNaN(rows[len(rows)-1].Log10Loss), false)

	pixels := p.data.Images.Float32s()
	copy(pixels[16*150:][:16], pixels[16*3:])
	p.data.Labels[150] = 1 - p.data.Labels[3]
	expect.Error(t, checkConsistent(p.data), "examples 3 and 150 are one image")
}
