package guarantee

import (
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/internal/store"
)

func TestTheLeadingBoundIsTheLeastOfTheBestStanding(t *testing.T) {
	bound := func(value store.Number, c bounds.Condition) store.Bound {
		return store.Bound{Value: &value, Condition: c}
	}
	all := []store.Bound{
		{Condition: bounds.NoFormula}, bound(0.1, bounds.Violated), bound(0.2, bounds.Unchecked),
		bound(3, bounds.Holds), bound(2, bounds.Holds),
	}
	for i, want := range []store.Number{0.1, 0.2, 3, 2} {
		expect.Equal(t, "the leading value", *Leading(all[:i+2]).Value, want)
	}
}
