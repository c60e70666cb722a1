package bounds

import "slices"

// Condition is the verdict on a bound or a certificate: whether what it rests on is so.
type Condition string

// The conditions, from best to worst.
const (
	Holds     Condition = "holds"     // on every path that the run could have taken
	Unchecked Condition = "unchecked" // nothing was seen to fail, but a run cannot show that it holds
	Violated  Condition = "violated"
	NoFormula Condition = "" // the run has no such bound, so there is no value
)

// Rank orders the conditions, from 0 for the best.
func (c Condition) Rank() int {
	return slices.Index([]Condition{Holds, Unchecked, Violated, NoFormula}, c)
}

// Standing is the condition in the words of the tables of `genbound bound` and `genbound report`.
func (c Condition) Standing() string {
	return []string{"met", "not checkable", "not met", "left out"}[c.Rank()]
}

// Assumptions is the condition in the words of the log's column of that name. They are stated where they hold on
// the user's word for pretrained weights.
func (c Condition) Assumptions(isVouchedFor bool) string {
	if c == Holds && isVouchedFor {
		return "stated"
	}
	return []string{"met", "unchecked", "broken", ""}[c.Rank()]
}

// Worse is the lower of two conditions.
func Worse(a, b Condition) Condition {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// Audit is a condition with its reason.
type Audit struct {
	Condition Condition
	Reason    string // why it does not hold; empty if it does
}

// And is the audit of something that needs both. Of two with the same condition, the first gives the reason.
func (a Audit) And(other Audit) Audit {
	if other.Condition.Rank() > a.Condition.Rank() {
		return other
	}
	return a
}
