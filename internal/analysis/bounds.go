package analysis

import (
	"errors"
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/store"
)

// BoundTable is the bounds of one experiment, or of one set of constants.
type BoundTable struct {
	Runs     []string `json:"runs,omitempty"`
	Step     *int64   `json:"step,omitempty"`
	Gap      *float64 `json:"gap,omitempty"`                // the mean of gen_error
	GapError *float64 `json:"gap_standard_error,omitempty"` // over several seeds
	Notes    []string `json:"notes,omitempty"`
	Entries  []*Entry `json:"bounds"`

	Certificates []*Certificate `json:"certificates,omitempty"`
}

// Entry is one bound.
type Entry struct {
	Name        string        `json:"name"`
	Citation    string        `json:"source"`
	Value       *store.Number `json:"value"`
	Error       *float64      `json:"standard_error,omitempty"` // over several seeds, or over the twins
	LogValue    *store.Number `json:"log_value,omitempty"`      // natural; for a value that overflows
	Vacuous     bool          `json:"vacuous"`
	Assumptions string        `json:"assumptions"`
	Lipschitz   *store.Number `json:"lipschitz,omitempty"`
	Source      string        `json:"lipschitz_source,omitempty"`
	Reasons     []string      `json:"reasons,omitempty"`

	bound     *bounds.Bound
	condition bounds.Condition // that Assumptions puts into words
}

// Find returns a bound's entry, or nil if the table has none.
func (t *BoundTable) Find(bound *bounds.Bound) *Entry {
	for _, entry := range t.Entries {
		if entry.bound == bound {
			return entry
		}
	}
	return nil
}

// HasValues reports whether any bound has one.
func (t *BoundTable) HasValues() bool {
	return slices.ContainsFunc(t.Entries, func(e *Entry) bool { return e.Value != nil })
}

// newTable goes over the list of bounds.
func newTable(evaluate func(*bounds.Bound) *bounds.Result) *BoundTable {
	t := &BoundTable{}
	for _, bound := range bounds.All() {
		r := evaluate(bound)
		if r == nil {
			continue
		}
		entry := &Entry{
			bound: bound, condition: r.Condition, Name: r.Name, Citation: bound.Source, Reasons: r.Reasons,
			Assumptions: r.Condition.Standing(),
		}
		t.Entries = append(t.Entries, entry)
		if r.Condition != bounds.NoFormula {
			entry.Value, entry.LogValue = new(store.Number(r.Value)), (*store.Number)(r.LogValue)
			entry.Vacuous, entry.Lipschitz, entry.Source = r.Value >= r.Limit, (*store.Number)(r.Lipschitz),
				r.LipschitzSource
		}
	}
	return t
}

// Calculate evaluates every closed form that the constants suffice for, and says what the others lack.
func Calculate(values map[string]float64) (*BoundTable, error) {
	if values["time"] > 0 && values["steps"] > 0 {
		return nil, errors.New("--time is for continuous dynamics and --steps for discrete ones; give only one")
	}
	if values["n"] > 0 && values["batch"] > values["n"] {
		return nil, errors.New("--batch is larger than --n; lower it")
	}
	given := bounds.NewConstants(values)
	t := newTable(given.Evaluate)
	switch unused := given.Unused(); {
	case slices.Contains(unused, "relaxed"):
		return nil, errors.New("--relaxed is a form of Theorem 11, which needs --n, a --batch below it, --steps, " +
			"--lr, --sigma and --lipschitz")
	case !t.HasValues():
		return nil, errors.New("bound needs run folders, or the constants of a formula. For example:\n" +
			"  genbound bound runs/first\n  genbound bound --n 60000 --beta 2 --weight-decay 1 --lipschitz 1 --time " +
			"100")
	case len(unused) > 0:
		return nil, fmt.Errorf("--%s enters no formula that the other constants complete; "+
			"drop it to see what each one lacks",
			unused[0])
	}
	return t, nil
}
