package bounds

import "math"

var pensiaBound = &Bound{
	Name: "Pensia et al. 2018", Source: "Pensia, Jog and Loh, ISIT 2018",
	ForRun: func(run *Run, r *Result) {
		if run.isLangevin(r) {
			r.Value = infiniteWithoutNoise(Pensia(run.N, r.use(run.lipschitz()), run.ASum), run.ASum)
		}
	},
	Needs: []string{"n", "steps", "lr", "sigma", "lipschitz"},
	ForConstants: func(c Constants, r *Result) {
		r.Value, r.Limit = c.lossBound()*Pensia(c.n(), r.use(c.lipschitz()), c.a()*c.value("steps")), c.lossBound()
	},
}

// Pensia is the bound of Pensia et al. (2018), L·√(Σ a/(2n)), for an L-Lipschitz objective.
func Pensia(n int, lipschitz, aSum float64) float64 {
	return lipschitz * math.Sqrt(aSum/(2*float64(n)))
}
