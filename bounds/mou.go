package bounds

import (
	"cmp"
	"math"
)

var mouBound = &Bound{
	Name: "Mou et al. 2018", Source: "Mou, Wang, Zhai and Zheng, COLT 2018",
	ForRun: func(run *Run, r *Result) {
		if run.isLangevin(r) {
			r.mou(run.N, run.Batch, r.use(run.lipschitz()), run.ASum, run.LargestA, 1)
		}
	},
	Needs: []string{"n", "steps", "lr", "sigma", "lipschitz"},
	ForConstants: func(c Constants, r *Result) {
		r.mou(c.n(), int(cmp.Or(c.value("batch"), 1)), r.use(c.lipschitz()), c.a()*c.value("steps"), c.a(),
			c.lossBound())
	},
}

// Mou is Theorem 1 of Mou et al. (2018), (4L/n)·√(Σ a), for an L-Lipschitz objective. It needs b = 1
// and 4·a·L² ≤ ln 2 at every step.
func Mou(n int, lipschitz, aSum float64) float64 { return 4 * lipschitz / float64(n) * math.Sqrt(aSum) }

func (r *Result) mou(n, batch int, l, aSum, largestA, lossBound float64) {
	r.Value, r.Limit = infiniteWithoutNoise(lossBound*Mou(n, l, aSum), aSum), lossBound
	r.require(batch == 1, "it needs b = 1, not %d", batch)
	r.require(Within(4*largestA*l*l, math.Ln2), "4·a·L² reaches %.4g, above ln 2", 4*largestA*l*l)
}

// infiniteWithoutNoise keeps 0·∞ from becoming NaN.
func infiniteWithoutNoise(value, aSum float64) float64 {
	if math.IsInf(aSum, 1) {
		return aSum
	}
	return value
}
