package runfolder

import (
	"cmp"
	"slices"

	"genbound/bounds"
	"genbound/internal/config"
)

// Assumptions is the one verdict on what every bound needs: that nothing but the gradients depends on the training
// examples.
type Assumptions struct {
	Standing string // met, unchecked or broken
	// The best standing that this leaves for a bound, and why.
	bounds.Audit
}

// Assume gives the verdict for a run.
func Assume(settings *config.Train, data Data) Assumptions {
	switch {
	case data.NormalizedFromData:
		return Assumptions{"broken", bounds.Audit{Condition: bounds.Violated,
			Reason: "the normalisation depends on the training examples"}}
	case settings.InitIsFile():
		const reason = "the initial weights came from a file, and must not depend on the training examples"
		return Assumptions{"unchecked", bounds.Audit{Condition: bounds.Unchecked, Reason: reason}}
	}
	return Assumptions{"met", bounds.Audit{Condition: bounds.Holds}}
}

// badness orders the conditions from the best.
func badness(c bounds.Condition) int {
	return slices.Index([]bounds.Condition{bounds.Holds, bounds.Unchecked, bounds.Violated, bounds.NoFormula}, c)
}

// Lower is the standing of a bound whose own condition has the given one.
func (a Assumptions) Lower(own bounds.Audit) bounds.Audit {
	if badness(a.Condition) > badness(own.Condition) {
		return a.Audit
	}
	return own
}

// Leading is the bound to quote: the least of those with the best standing. There must be one with a value.
func Leading(all []Bound) Bound {
	return slices.MinFunc(all, func(a, b Bound) int {
		if a.Condition != b.Condition || a.Value == nil {
			return badness(a.Condition) - badness(b.Condition)
		}
		return cmp.Compare(*a.Value, *b.Value)
	})
}

// Bounds are the logged bounds at a row, as the summary has them.
func (r StepRow) Bounds(setting bounds.Setting, method string, assumptions Assumptions) (all []Bound) {
	for _, b := range bounds.Logged() {
		audit := r.audit(b, assumptions)
		bound := Bound{Column: b.Column, Name: b.NameFor(setting, method), Condition: audit.Condition, Reason: audit.Reason}
		if value := b.Value(setting, r.Totals); audit.Condition != bounds.NoFormula {
			bound.Value, bound.Vacuous = new(Number(value)), value >= 1
		}
		all = append(all, bound)
	}
	return all
}

func (r StepRow) audit(bound *bounds.Bound, assumptions Assumptions) bounds.Audit {
	switch {
	case !r.Totals.Records(bound):
		return bounds.Audit{Condition: bounds.NoFormula, Reason: bounds.NotRecorded}
	case bound == bounds.Audited():
		return r.Audit
	}
	return assumptions.Audit
}
