package bounds

import (
	"fmt"
	"math"
)

// A twin is a fresh example that is paired with a training example, and never trains. Both bounds come from how well
// the path tells which of the two was trained on. They hold for Gaussian noise, and any batch size and step size.

// LeastTwins is the fewest pairs whose mean and standard error are taken to estimate a bound.
const LeastTwins = 20

var tooFewTwins = fmt.Sprintf("fewer than %d twins are too few to estimate it", LeastTwins)

var twinBound = &Bound{
	Name: "twin bound", Source: "ours", Column: "bound_twin", Only: hasTwins,
	Sums:    []Sum{latest("bound_twin", func(step Step) float64 { return step.TwinMean })},
	Squares: []Sum{latest("twin_square", func(step Step) float64 { return step.TwinSquare })},
	Value:   func(_ Setting, t Totals) float64 { return t["bound_twin"] },
	Error:   twinError,
}

var cmiBound = &Bound{
	Name: "CMI bound", Source: "Haghifam et al., NeurIPS 2020", Column: "bound_cmi", Only: hasTwins,
	Sums:    []Sum{{Name: "cmi_sum", Term: func(_ Setting, step Step) float64 { return step.a() * step.TwinCost }}},
	Squares: []Sum{latest("cmi_square", func(step Step) float64 { return step.TwinCostSquare })},
	Value:   func(_ Setting, t Totals) float64 { return math.Sqrt(2 * t["cmi_sum"]) },
	Error:   cmiError,
}

func hasTwins(s Setting) bool { return s.Twins > 0 }

func latest(name string, figure func(Step) float64) Sum {
	return Sum{Name: name, Term: func(_ Setting, step Step) float64 { return figure(step) }, Latest: true}
}

// twinError is the standard error of the mean over m pairs, with one more pair at 0 and one at 1. So it is about 1/m,
// and not 0, where no batch has held any of the pairs.
func twinError(s Setting, t Totals) float64 {
	square, recorded := t["twin_square"]
	if !recorded {
		square = t["bound_twin"] // the most that values from 0 to 1 can have
	}
	m := float64(s.Twins)
	mean := (m*t["bound_twin"] + 1) / (m + 2)
	return math.Sqrt(max(0, (m*square+1)/(m+2)-mean*mean) / m)
}

// cmiError is SE(S)/√(2S), for the mean S of the pairs' sums. That would be 0 where no batch has held a pair, so it is
// at least the error of the twin bound, which the CMI bound is no less than in expectation.
func cmiError(s Setting, t Totals) float64 {
	m, mean := float64(s.Twins), t["cmi_sum"]
	square, recorded := t["cmi_square"]
	if !recorded {
		square = m * mean * mean // as if one pair had all of it
	}
	switch {
	case math.IsInf(mean, 1) || math.IsInf(square, 1):
		return math.Inf(1)
	case mean == 0:
		return twinError(s, t)
	}
	return max(twinError(s, t), math.Sqrt(max(0, square-mean*mean)/max(1, m-1)/(2*mean)))
}

// TwinFigures are the twin bound, the CMI bound and its sum. They are for genbound's own packages.
func (t Totals) TwinFigures() (twin, cmi, cmiSum float64) {
	return twinBound.Value(Setting{}, t), cmiBound.Value(Setting{}, t), t["cmi_sum"]
}

// Pairs follows each twin and its training example along a run. It is for genbound's own packages.
type Pairs struct {
	LogOdds []float64 // x: that the twin was the one trained on, given the path
	Costs   []float64 // Σ a·‖ζ‖²·θ²/b², whose mean is cmi_sum
}

// NewPairs is the state of so many pairs before the first step.
func NewPairs(count int) Pairs { return Pairs{make([]float64, count), make([]float64, count)} }

// Pair is what a step shows of a pair whose training example is in its batch. ζ is the twin's clipped gradient minus
// that example's.
type Pair struct {
	Index             int
	Squared, DotNoise float64 // ‖ζ‖² and ⟨ζ, ε⟩
}

// Observe takes in the pairs of a step with a batch of b, and gives the step its figures of the twins:
//
//	TwinCost = mean of ‖ζ‖²·θ²/b², with θ = 1/(1 + e^−x) before the step
//	x       −= a·‖ζ‖²/b² + √(2a)·⟨ζ, ε⟩/b
//	TwinMean = mean of |tanh(x/2)|
func (p Pairs) Observe(step *Step, b int, pairs []Pair) {
	x, count, batch := p.LogOdds, float64(len(p.LogOdds)), float64(b)
	for _, pair := range pairs {
		squared, theta := pair.Squared/(batch*batch), 1/(1+math.Exp(-x[pair.Index]))
		if cost := squared * theta * theta; cost > 0 { // a may be infinite
			step.TwinCost += cost / count
			p.Costs[pair.Index] += step.a() * cost
		}
		x[pair.Index] -= LogRatio(step.Rate, step.Sigma, squared, -pair.DotNoise/batch)
	}
	for i, odds := range x {
		advantage := math.Abs(math.Tanh(odds / 2))
		step.TwinMean += advantage
		step.TwinSquare += advantage * advantage / count
		step.TwinCostSquare += p.Costs[i] * p.Costs[i] / count
	}
	step.TwinMean /= count
}
