package guarantee

import (
	"cmp"
	"slices"

	"genbound/bounds"
	"genbound/internal/store"
)

// Bounds are a step's figures as a summary keeps them. A run that cannot have any gets none.
func Bounds(setting bounds.Setting, figures []bounds.Figure) (kept []store.Bound) {
	if !setting.HasBounds() {
		return nil
	}
	for _, f := range figures {
		b := store.Bound{Column: f.Column, Name: f.Name, Condition: f.Condition, Reason: f.Reason}
		if f.Condition != bounds.NoFormula {
			b.Value, b.Error, b.Vacuous = new(store.Number(f.Value)), (*store.Number)(f.Error), f.Value >= 1
		}
		kept = append(kept, b)
	}
	return kept
}

// Leading is the bound to quote: of those with the best condition, the least once two standard errors are added to an
// estimate. It has no value if none has.
func Leading(all []store.Bound) store.Bound {
	if len(all) == 0 {
		return store.Bound{}
	}
	upper := func(b store.Bound) store.Number { return *b.Value + 2**cmp.Or(b.Error, new(store.Number)) }
	return slices.MinFunc(all, func(a, b store.Bound) int {
		if a.Condition != b.Condition || a.Value == nil {
			return a.Condition.Rank() - b.Condition.Rank()
		}
		return cmp.Compare(upper(a), upper(b))
	})
}
