package bounds

import (
	"fmt"
	"math"
	"slices"
)

// All lists every bound, in the order of the tables.
func All() []*Bound {
	return []*Bound{
		paperBound,
		varianceBound,
		mixtureBound,
		twinBound,
		cmiBound,
		mouBound,
		pensiaBound,
		hardtBound,
		theorem15,
		theorem39,
		lemma23Constant,
		harelBound,
	}
}

// Bound says all that the log, the checkpoints, the summary, the tables and the figures know of a bound.
type Bound struct {
	Name, Source string

	// A bound with a Column is logged at every step, as the Value of its Sums. It grows as the root of the first of
	// them, or is that one itself if it is Latest.
	Column string
	Sums   []Sum
	Value  func(Setting, Totals) float64
	Only   func(Setting) bool // if not nil, other runs do not have the bound at all
	// A bound that is estimated from the twins has a standard Error. The Squares sharpen it, and older runs lack them.
	Error   func(Setting, Totals) float64
	Squares []Sum

	// ForRun fills in the result for the seeds of an experiment, where a logged bound's already has its value.
	// ForConstants does the same for the calculator, once it has all that the bound Needs. Each is nil where there is
	// nothing to add.
	ForRun       func(*Run, *Result)
	ForConstants func(Constants, *Result)
	Needs        []string
	Constants    []Constant // that no other bound takes
}

// Kept are the sums that the log and the checkpoints keep for the bound.
func (b *Bound) Kept() []Sum { return slices.Concat(b.Sums, b.Squares) }

// Sum is a total over a run's steps, which the log and the checkpoints keep by its name.
type Sum struct {
	Name   string
	Term   func(Setting, Step) float64 // for a step whose a is finite
	Latest bool                        // the last term alone, whatever its a
}

// Totals are a run's sums by name. A run that began before a sum was defined lacks it. For several seeds take a bound
// of their mean totals, never the mean of their bounds: the expectation sits inside the root.
type Totals map[string]float64

// NotRecorded is why such a run has no value for the bound.
const NotRecorded = "not recorded, since the run began before genbound had this bound"

// rescaled is why a run that is [Setting.Rescaled] has no value for any bound.
const rescaled = "no bound on the expected gap allows for a rescaled gradient"

// HasBounds reports whether a run can have any bound on the expected gap. If not, its outputs do not speak of them.
func (s Setting) HasBounds() bool { return !s.Rescaled && !s.Noiseless }

// WhyMissing says why a run has no value for a bound.
func (s Setting) WhyMissing() string {
	switch {
	case s.Rescaled:
		return rescaled
	case s.Noiseless:
		return "every bound on the expected gap needs noise, and this run has σ = 0"
	}
	return NotRecorded
}

// Has reports whether a run's tables and log have a place for the bound.
func (s Setting) Has(b *Bound) bool { return b.Only == nil || b.Only(s) }

// Logged are a run's bounds that have a column.
func Logged(s Setting) []*Bound {
	return slices.DeleteFunc(All(), func(b *Bound) bool { return b.Column == "" || !s.Has(b) })
}

// NewTotals are the sums before a run's first step.
func NewTotals(s Setting) Totals {
	totals := Totals{}
	for _, bound := range Logged(s) {
		for _, sum := range bound.Kept() {
			if !s.Rescaled {
				totals[sum.Name] = 0
			}
		}
	}
	return totals
}

// Add takes a step into each sum that there is. A step that moves without noise makes them infinite.
func (t Totals) Add(s Setting, step Step) {
	for _, sum := range allSums {
		switch _, recorded := t[sum.Name]; {
		case !recorded:
		case sum.Latest:
			t[sum.Name] = sum.Term(s, step)
		case math.IsInf(step.a(), 1):
			t[sum.Name] = step.a()
		default:
			t[sum.Name] += sum.Term(s, step)
		}
	}
}

// allSums are those of [All]. Some bounds call [Totals.Add], so the list cannot be a part of their initialisation.
var allSums []Sum

func init() {
	for _, bound := range All() {
		allSums = append(allSums, bound.Kept()...)
	}
}

// Records reports whether the totals have all of a bound's sums.
func (t Totals) Records(b *Bound) bool {
	return !slices.ContainsFunc(b.Sums, func(sum Sum) bool { _, recorded := t[sum.Name]; return !recorded })
}

// Result is a bound's value and standing in one case.
type Result struct {
	Name      string
	Value     float64
	Limit     float64  // from which it is vacuous; NaN if it never is
	LogValue  *float64 // natural, for a value that overflows
	Condition Condition
	Reasons   []string
	// The L that it rests on, if it has one, and where that came from.
	Lipschitz       *float64
	LipschitzSource string
}

// lower records a reason, and takes the standing down if it is better than the given one.
func (r *Result) lower(to Condition, format string, args ...any) {
	r.Condition = Worse(r.Condition, to)
	if reason := fmt.Sprintf(format, args...); !slices.Contains(r.Reasons, reason) {
		r.Reasons = append(r.Reasons, reason)
	}
}

func (r *Result) require(holds bool, format string, args ...any) {
	if !holds {
		r.lower(Violated, format, args...)
	}
}

// follow lowers the standing as far as an audit's condition falls short.
func (r *Result) follow(audit Audit) {
	if audit.Condition != Holds {
		r.lower(audit.Condition, "%s", audit.Reason)
	}
}

// lipschitz is an L, where it came from, and how far it can be trusted.
type lipschitz struct {
	value    float64
	source   string
	standing Condition
	reason   string
}

func (r *Result) show(l lipschitz) { r.Lipschitz, r.LipschitzSource = &l.value, l.source }

// use returns L, and makes the result as doubtful as it is.
func (r *Result) use(l lipschitz) float64 {
	r.show(l)
	if l.standing != Holds {
		r.lower(l.standing, "%s", l.reason)
	}
	return l.value
}
