package bounds

import (
	"cmp"
	"math"
)

var harelBound = &Bound{
	Name: "Harel et al. 2025", Source: "Harel et al., 2025",
	Needs: []string{"n", "beta", "train-error", "initial-loss"},
	Constants: []Constant{
		{"train-error", "the mean training error `E`, for Harel et al.", Range{0, 1, false, "a number from 0 to 1"},
			false},
		{"initial-loss", "the objective's mean `F` at the initial weights, for Harel et al.",
			Range{0, 1e100, false, "a number from 0 to 1e100"}, false},
	},
	// kl⁻¹(training error, (β·E L(W_0) + ln(2√n/δ))/n)
	ForConstants: func(c Constants, r *Result) {
		n, delta := c.value("n"), cmp.Or(c.value("delta"), DefaultDelta)
		budget := c.value("beta")*c.value("initial-loss") + math.Log(2*math.Sqrt(n)) - math.Log(delta)
		r.Value, r.Limit = inverseKL(c.value("train-error"), budget/n), 1
		r.lower(Unchecked, "it bounds the true error itself, averaged over runs, with probability 1 − %g; "+
			"it is for continuous time from the prior, so it certifies no actual run", delta)
		r.require(!c.has("steps"), "discrete steps have another stationary law")
	},
}
