package config

import (
	"cmp"
	"slices"

	"genbound/bounds"
	"genbound/internal/store"
)

// Assumptions is the one verdict on what every bound needs: that nothing but the gradients depends on the training
// examples.
type Assumptions struct {
	Standing string // met, unchecked or broken
	// The best standing that this leaves for a bound, and why.
	bounds.Audit
}

// Assume gives the verdict for a run.
func Assume(settings *Run, data store.Data) Assumptions {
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

// Lower is the standing of a bound whose own condition has the given one.
func (a Assumptions) Lower(own bounds.Audit) bounds.Audit {
	if a.Condition.Rank() > own.Condition.Rank() {
		return a.Audit
	}
	return own
}

// Leading is the bound to quote: the least of those with the best standing. It has no value if none has.
func Leading(all []store.Bound) store.Bound {
	return slices.MinFunc(all, func(a, b store.Bound) int {
		if a.Condition != b.Condition || a.Value == nil {
			return a.Condition.Rank() - b.Condition.Rank()
		}
		return cmp.Compare(*a.Value, *b.Value)
	})
}
