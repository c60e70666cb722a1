package bounds

import "math"

var mixtureBound = &Bound{
	Name: "mixture bound", Source: "ours, from Lemma 21 of Li, Luo and Qiao", Column: "bound_mixture",
	Sums:  []Sum{{Name: "mixture_sum", Term: Setting.mixtureTerm}},
	Value: Setting.Mixture,
	ForRun: func(run *Run, r *Result) {
		switch {
		case run.Batch == run.N || run.Laplace: // it has no L
		case run.ProbesAll:
			r.LipschitzSource = "each step's largest norm over all examples"
		case run.Clip > 0:
			r.show(run.ownLipschitz())
		}
	},
	Needs:        worstCaseNeeds,
	ForConstants: func(c Constants, r *Result) { c.worstCase(r, false, Setting.Mixture) },
}

// Mixture is (1/n)·√(½·Σ a·min(k(r), n/b)·g_e). It holds for any batch size and step size. For Laplace noise the
// terms are a·(2n/b)·g_e.
func (s Setting) Mixture(sums Totals) float64 { return math.Sqrt(sums["mixture_sum"]/2) / float64(s.N) }

func (s Setting) mixtureTerm(step Step) float64 {
	factor := s.divergence() * float64(s.N) / float64(s.Batch)
	if limit := s.knownLimit(step); s.Batch < s.N && !s.Laplace && !math.IsInf(limit, 1) {
		factor = min(factor, s.mixtureConstant(ratio(step, limit)))
	}
	return step.a() * factor * step.TrainSqMean
}

// knownLimit is L: the lesser of C_L and the largest norm over all n examples, or infinity if neither
// is known. A mini-batch's largest norm is no L.
func (s Setting) knownLimit(step Step) float64 {
	if step.SawAll {
		return s.clipped(step.MaxNorm)
	}
	return s.clipped(math.Inf(1))
}

// mixtureConstant is k(r) = ln 2 · n/(n−b) · (2 + 4r²) · exp(2r²).
func (s Setting) mixtureConstant(r float64) float64 {
	return math.Ln2 * float64(s.N) / float64(s.N-s.Batch) * (2 + 4*r*r) * math.Exp(2*r*r)
}
