package bounds

import "fmt"

// Run is what the bounds may know of an experiment's seeds, up to a step.
type Run struct {
	Setting
	Method   string
	Totals   Totals   // the mean over the seeds
	Audit    Audit    // the worst among the seeds
	Premises Premises // the worst among the seeds
	Given    Constants

	Steps      int64
	FirstRate  float64
	RateVaries bool
	// Σγ, Σa and max a, from the schedule. It gives them exactly, whatever a spreadsheet did to the log.
	Time, ASum, LargestA float64
	LargestNorm          float64 // seen by any seed, before clipping
	ProbesAll            bool

	Beta, Lambda                              float64 // 0 where they were not given
	BoundedObjective, StartsAtPrior, Averaged bool
	Augmented                                 bool
	Kink                                      func() string // what keeps the model from being smooth, if anything
}

// Evaluate returns a bound's result for the run, or nil if the bound is for the calculator or for other runs.
func (run *Run) Evaluate(b *Bound) *Result {
	r := &Result{Name: b.NameFor(run.Setting, run.Method), Limit: 1, Condition: Holds}
	switch {
	case b.Column == "" && (b.ForRun == nil || !run.HasBounds()) || !run.Has(b):
		return nil
	case !run.Totals.Records(b) || run.Noiseless:
		r.lower(NoFormula, "%s", run.WhyMissing())
		return r
	case b.Column != "":
		r.Value = b.Value(run.Setting, run.Totals)
	}
	if b.ForRun != nil {
		b.ForRun(run, r)
	}
	if r.Condition != NoFormula {
		r.follow(run.Limit(b, run.Premises))
	}
	return r
}

// isLangevin leaves a result out unless the run is plain Langevin dynamics.
func (run *Run) isLangevin(r *Result) bool {
	if run.Method != "langevin" || run.Laplace {
		r.lower(NoFormula, "it is for Langevin dynamics with Gaussian noise")
	}
	return r.Condition != NoFormula
}

// ownLipschitz is the L that the runs themselves supply.
func (run *Run) ownLipschitz() lipschitz {
	if run.Clip > 0 {
		return lipschitz{value: run.Clip, source: "clipping", standing: Holds}
	}
	return lipschitz{run.LargestNorm, "largest norm seen", Unchecked,
		"the largest norm seen is only a lower bound on L"}
}

// lipschitz is the user's L, unless clipping proves a smaller one.
func (run *Run) lipschitz() lipschitz {
	value, isGiven := run.Given.Get("lipschitz")
	switch own := run.ownLipschitz(); {
	case !isGiven || own.standing == Holds && own.value <= value:
		return own
	case !Within(run.LargestNorm, value):
		return lipschitz{value, "given", Violated, fmt.Sprintf("a gradient of norm %.4g was seen, above the given L",
			run.LargestNorm)}
	}
	return lipschitz{value, "given", Unchecked, "no gradient seen was above the given L, but one elsewhere might be"}
}
