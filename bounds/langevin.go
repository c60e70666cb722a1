package bounds

import (
	"cmp"
	"math"
)

var (
	theorem15 = regularised{usesL: true}.bound("Theorem 15")
	theorem39 = regularised{}.bound("Theorem 39")
)

// Langevin is continuous Langevin dynamics on F_0 + (λ/2)‖w‖² at inverse temperature β, from
// W_0 ~ N(0, I/(λβ)). F_0 must be differentiable and L-Lipschitz, and it and the loss bounded by C.
type Langevin struct {
	N                  int
	Beta, Lambda, C, L float64
	Time               float64 // T, which is Σγ for discrete steps; it may be infinite
}

// Theorem15 is (2·e^{4βC}·C·L/n)·√((β/λ)·(1 − exp(−λT/e^{8βC}))).
func (d Langevin) Theorem15() float64 {
	// With x = λT/e^{8βC} this is (2CL/n)·√(β·T·(1 − e^{−x})/x), in which nothing overflows.
	logTime, x := math.Log(d.Time), d.mixing(8)
	switch {
	case x >= 1:
		logTime = 8*d.Beta*d.C - math.Log(d.Lambda) + math.Log(-math.Expm1(-x))
	case x > 0:
		logTime += math.Log(-math.Expm1(-x) / x)
	}
	return math.Exp(math.Log(2*d.C*d.L/float64(d.N)) + (math.Log(d.Beta)+logTime)/2)
}

// Theorem39 is 8βC²/n + 4C·exp(−λT/e^{4βC})·√(βC). It needs n > 8βC, and not L.
func (d Langevin) Theorem39() float64 {
	return 8*d.Beta*d.C*d.C/float64(d.N) + 4*d.C*math.Exp(-d.mixing(4))*math.Sqrt(d.Beta*d.C)
}

// Discretisation is 2C·√(2K·C_1·η²), which K full-batch steps of size η add to either theorem.
// The paper does not give C_1.
func (d Langevin) Discretisation(steps int64, rate, c1 float64) float64 {
	return 2 * d.C * rate * math.Sqrt(2*float64(steps)*c1)
}

// mixing is λT/e^{power·βC}.
func (d Langevin) mixing(power float64) float64 {
	return math.Exp(math.Log(d.Lambda) + math.Log(d.Time) - power*d.Beta*d.C)
}

// regularised is one of the two theorems, which have most of their conditions in common.
type regularised struct{ usesL bool }

func (t regularised) bound(name string) *Bound {
	return &Bound{Name: name, Source: paperBound.Source, ForRun: t.forRun, ForConstants: t.forConstants}
}

func (t regularised) forRun(run *Run, r *Result) {
	if !run.isLangevin(r) {
		return
	}
	if run.Beta == 0 || run.Lambda == 0 {
		r.lower(NoFormula, "it is for runs with --beta and --weight-decay")
		return
	}
	d := Langevin{N: run.N, Beta: run.Beta, Lambda: run.Lambda, C: 1, Time: run.Time}
	t.continuous(d, run.lipschitz, r)
	t.discretise(d, run.Steps, run.FirstRate, run.Given, r)
	r.require(run.BoundedObjective, "it needs --objective bounded")
	r.require(run.StartsAtPrior, "it needs --init prior")
	r.require(run.Batch == run.N, "it needs full batches")
	r.require(!run.RateVaries, "it needs a constant step size")
	r.require(!run.Averaged, "it is for the last point of the path, not an average")
	r.require(!run.Augmented, "with augmentation the objective changes from step to step")
	r.require(run.Clip == 0, "clipped gradients are not the objective's")
	r.require(run.Kink() == "", "the network is not smooth, because of %s", run.Kink())
	r.lower(Unchecked, "a run cannot show that its objective is Lipschitz and smooth everywhere")
}

func (t regularised) forConstants(c Constants, r *Result) {
	needs := []string{"n", "beta", "weight-decay", "time"}
	if c.has("steps") {
		needs = append(needs[:3], "steps", "lr")
	}
	if t.usesL {
		needs = append(needs, "lipschitz")
	}
	if !c.suffice(r, needs...) {
		return
	}
	d := Langevin{N: c.n(), Beta: c.value("beta"), Lambda: c.value("weight-decay"), C: c.lossBound(),
		Time: c.value("time")}
	if c.has("steps") {
		d.Time = c.value("steps") * c.value("lr")
	}
	t.continuous(d, c.lipschitz, r)
	if c.has("steps") {
		t.discretise(d, int64(c.value("steps")), c.value("lr"), c, r)
		r.require(cmp.Or(c.value("batch"), c.value("n")) == c.value("n"), "it needs full batches")
	}
}

func (t regularised) continuous(d Langevin, l func() lipschitz, r *Result) {
	r.Limit = d.C
	if t.usesL {
		d.L = r.use(l())
		r.Value = d.Theorem15()
	} else {
		r.Value = d.Theorem39()
		r.require(float64(d.N) > 8*d.Beta*d.C, "it needs n > 8βC = %.4g", 8*d.Beta*d.C)
	}
}

// discretise adds what it costs that gradient steps stand in for the continuous dynamics.
func (t regularised) discretise(d Langevin, steps int64, rate float64, given Constants, r *Result) {
	if c1, known := given.Get("c1"); known {
		r.Value += d.Discretisation(steps, rate, c1)
	} else {
		r.lower(Unchecked, "this is the continuous part alone: the paper does not give the discretisation's C_1, "+
			"which --c1 takes")
	}
	curvature, limit := 2*d.Lambda-1, 1.0
	if t.usesL {
		curvature = d.Lambda
	}
	r.require(d.Lambda*d.Beta > 2, "discrete steps need λβ > 2, not %.4g", d.Lambda*d.Beta)
	r.require(curvature > 0, "discrete steps need λ > ½")
	if smoothness, known := given.Get("smoothness"); !known {
		r.lower(Unchecked, "the limit on the step size needs the objective's smoothness M, which --smoothness takes")
	} else if curvature > 0 {
		limit = min(limit, curvature/(8*smoothness*smoothness))
	}
	r.require(rate < limit, "discrete steps need γ < %.4g", limit)
}
