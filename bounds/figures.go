package bounds

import "math"

// Figure is a logged bound at one step of one run.
type Figure struct {
	Column, Name string
	Value        float64  // NaN if the Condition is [NoFormula]
	Error        *float64 // the standard error of a bound that is estimated from a sample, as the twins' are
	Audit
}

// Figures are those of the [Logged] bounds, for a method as --method names it. The audit is of the paper's condition.
func (s Setting) Figures(method string, totals Totals, audit Audit, premises Premises) (figures []Figure) {
	for _, b := range Logged(s) {
		f := Figure{Column: b.Column, Name: b.NameFor(s, method), Audit: s.Limit(b, premises)}
		if f.Value = math.NaN(); b == Audited() {
			f.Audit = audit.And(f.Audit)
		}
		if !totals.Records(b) {
			f.Audit = Audit{NoFormula, s.WhyMissing()}
		}
		if f.Condition != NoFormula {
			f.Value = b.Value(s, totals)
			if b.Error != nil {
				f.Error = new(b.Error(s, totals))
			}
		}
		figures = append(figures, f)
	}
	return figures
}

// Limit is the best that a bound can have in a run, whatever its steps show.
func (s Setting) Limit(b *Bound, premises Premises) Audit {
	if b.Error != nil && s.Twins < LeastTwins {
		return premises.ForBounds().And(Audit{Unchecked, tooFewTwins})
	}
	return premises.ForBounds()
}
