package bounds

import "math"

var paperBound = &Bound{
	Name: "Theorem 9 or 11", Source: "Li, Luo and Qiao, ICLR 2020", Column: "bound",
	Sums: []Sum{
		{Name: "term_sum", Term: func(_ Setting, step Step) float64 { return step.a() * step.GradSqMean }},
		{Name: "a_sum", Term: func(_ Setting, step Step) float64 { return step.a() }},
	},
	Value: Setting.Paper,
	ForRun: func(run *Run, r *Result) {
		if run.Audit.Condition == NoFormula {
			r.lower(NoFormula, "with Laplace noise and mini-batches it needs a constant σ")
		} else if r.follow(run.Audit); run.Batch < run.N {
			r.show(run.ownLipschitz())
		}
	},
	Needs: worstCaseNeeds,
	ForConstants: func(c Constants, r *Result) {
		s, step := c.worstCase(r, c.value("batch") < c.value("n") && c.value("relaxed") == 1, Setting.Paper)
		r.Name = s.theorem("langevin")
		r.follow(s.Check(s.NewAudit(), 1, step))
	},
}

// Audited is the bound whose condition an [Audit] follows. Its name depends on the run: see [Bound.NameFor].
func Audited() *Bound { return paperBound }

// Paper is the paper's bound. See [Audit] for its condition.
//
//	b = n, Theorem 9                 (2√2/n)·√(Σ a·g_e), times √2 for Laplace noise
//	b < n, Theorems 11, 26 and 27    (8.12/n)·√(Σ a·g_e), with 84.4 when relaxed
//	b < n, Laplace noise, Lemma 23   (2√2/n)·√(C_0·Σ γ²·g_e)
func (s Setting) Paper(sums Totals) float64 {
	perExample := math.Sqrt(sums["term_sum"]) / float64(s.N)
	switch {
	case s.Batch == s.N:
		return 2 * math.Sqrt(2*s.divergence()) * perExample
	case s.Laplace && sums["term_sum"] > 0 && s.Sigma > 0: // C_0 alone overflows sooner
		return 2 * math.Sqrt2 * math.Exp(LogLemma23(s.Weights, s.Sigma)/2+math.Log(s.Sigma*perExample))
	case s.Relaxed:
		return 84.4 * perExample
	}
	return 8.12 * perExample
}

// NameFor is the bound's name in a run of a method, as --method names it.
func (b *Bound) NameFor(s Setting, method string) string {
	if b == Audited() {
		return s.theorem(method)
	}
	return b.Name
}

func (s Setting) theorem(method string) string {
	switch {
	case s.Batch == s.N && s.Laplace:
		return "Theorem 9, times √2"
	case s.Batch == s.N:
		return "Theorem 9"
	case s.Laplace:
		return "Lemma 23"
	}
	name := map[string]string{"langevin": "Theorem 11", "momentum": "Theorem 26", "nesterov": "Theorem 26",
		"entropy": "Theorem 27", "adam": "Theorem 11"}[method]
	if s.Relaxed {
		name += ", relaxed"
	}
	return name
}
