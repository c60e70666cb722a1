package bounds

var hardtBound = &Bound{
	Name: "Hardt et al. 2016", Source: "Hardt, Recht and Singer, ICML 2016",
	ForRun: func(_ *Run, r *Result) {
		r.lower(NoFormula, "it bounds the gap of a convex loss, not of the 0/1 loss; the calculator has it")
	},
	Needs: []string{"n", "steps", "lr", "lipschitz"},
	ForConstants: func(c Constants, r *Result) {
		r.Value = Hardt(c.n(), r.use(c.lipschitz()), c.value("lr")*c.value("steps"))
		r.lower(Unchecked, "it needs a convex loss, and bounds that loss's gap, not the 0/1 loss's")
		if smoothness, known := c.Get("smoothness"); known {
			r.require(Within(c.value("lr"), 2/smoothness), "it needs γ ≤ 2/M = %.4g", 2/smoothness)
		}
	},
}

// Hardt is the convex bound of Hardt et al. (2016), 2L²·Σγ/n. It needs an M-smooth convex loss and
// γ ≤ 2/M, and bounds the gap of that loss, not of the 0/1 loss.
func Hardt(n int, lipschitz, rateSum float64) float64 {
	return 2 * lipschitz * lipschitz * rateSum / float64(n)
}
