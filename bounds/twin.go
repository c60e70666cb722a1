package bounds

import "math"

// A twin is a fresh example that is paired with a training example, and never trains. Both bounds come from how well
// the path tells which of the two was trained on. They hold for Gaussian noise, and any batch size and step size.

var twinBound = &Bound{
	Name: "twin bound", Source: "ours", Column: "bound_twin", Only: hasTwins,
	Sums:  []Sum{{Name: "bound_twin", Term: func(_ Setting, step Step) float64 { return step.TwinMean }, Latest: true}},
	Value: func(_ Setting, t Totals) float64 { return t["bound_twin"] },
}

var cmiBound = &Bound{
	Name: "CMI bound", Source: "Haghifam et al., NeurIPS 2020", Column: "bound_cmi", Only: hasTwins,
	Sums:  []Sum{{Name: "cmi_sum", Term: func(_ Setting, step Step) float64 { return step.a() * step.TwinCost }}},
	Value: func(_ Setting, t Totals) float64 { return math.Sqrt(2 * t["cmi_sum"]) },
}

func hasTwins(s Setting) bool { return s.Twins }

// TwinFigures are the twin bound, the CMI bound and its sum. They are for genbound's own packages.
func (t Totals) TwinFigures() (twin, cmi, cmiSum float64) {
	return twinBound.Value(Setting{}, t), cmiBound.Value(Setting{}, t), t["cmi_sum"]
}

// LogOdds has x for each pair: the log-odds, given the path, that the twin was the one trained on. It is for genbound's
// own packages.
type LogOdds []float64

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
func (x LogOdds) Observe(step *Step, b int, pairs []Pair) {
	count, batch := float64(len(x)), float64(b)
	for _, pair := range pairs {
		squared, theta := pair.Squared/(batch*batch), 1/(1+math.Exp(-x[pair.Index]))
		step.TwinCost += squared * theta * theta / count
		x[pair.Index] -= LogRatio(step.Rate, step.Sigma, squared, -pair.DotNoise/batch)
	}
	for _, odds := range x {
		step.TwinMean += math.Abs(math.Tanh(odds / 2))
	}
	step.TwinMean /= count
}
