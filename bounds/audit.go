package bounds

import (
	"fmt"
	"math"
)

// The paper's bound has a condition of its own, which is audited along the run. Mini-batches need b ≤ n/2 and, at
// every step, r ≤ 0.1, or r ≤ 1 when relaxed. With Laplace noise they need a constant σ, 2γL ≤ 1
// and γ·L·L_noise ≤ b, where L_noise = 2√d/σ.

// NewAudit is the standing before the first step.
func (s Setting) NewAudit() Audit {
	switch {
	case s.Rescaled:
		return Audit{NoFormula, rescaled}
	case s.Batch == s.N:
		return Audit{Condition: Holds}
	case 2*s.Batch > s.N:
		return Audit{Violated, fmt.Sprintf("the batch of %d is more than half of the %d examples, but not all", s.Batch,
			s.N)}
	case s.Clip == 0:
		return Audit{Unchecked,
			"no gradient seen was too long for its step, but without clipping one on another path might be"}
	}
	return Audit{Condition: Holds}
}

// Check returns the standing after step t.
func (s Setting) Check(audit Audit, t int64, step Step) Audit {
	if s.Batch == s.N || audit.Condition == NoFormula {
		return audit
	}
	if s.Laplace && step.Sigma != s.Sigma {
		return Audit{NoFormula, fmt.Sprintf("Lemma 23 is for a constant σ, and σ changed at step %d", t)}
	}
	if audit.Condition == Violated {
		return audit
	}
	seen := s.clipped(step.MaxNorm)
	if excess := s.excess(step, seen); excess != "" {
		return Audit{Violated, fmt.Sprintf("at step %d a gradient of norm L = %.4g gave %s", t, seen, excess)}
	}
	if audit.Condition == Holds {
		if excess := s.excess(step, s.Clip); excess != "" {
			return Audit{Unchecked, fmt.Sprintf("at step %d L = C_L would give %s, though no gradient seen did", t,
				excess)}
		}
	}
	return audit
}

// LeastSigma is the least σ with which clipping meets the condition at a step size γ. Laplace noise
// also needs 2γ·C_L ≤ 1, which no σ can mend.
func (s Setting) LeastSigma(rate float64) float64 { return 2 * rate * s.Clip / s.ratioLimit() }

// ratioLimit is the largest r. For Laplace noise, γ·L·L_noise ≤ b says r ≤ b/√d.
func (s Setting) ratioLimit() float64 {
	switch {
	case s.Laplace:
		return float64(s.Batch) / math.Sqrt(float64(s.Weights))
	case s.Relaxed:
		return 1
	}
	return 0.1
}

// excess says which limit a gradient of the given norm breaks, if any.
func (s Setting) excess(step Step, norm float64) string {
	if r := ratio(step, norm); !Within(r, s.ratioLimit()) {
		return fmt.Sprintf("2γL/σ = %.4g, above the limit of %.4g", r, s.ratioLimit())
	}
	if diameter := 2 * step.Rate * norm; s.Laplace && !Within(diameter, 1) {
		return fmt.Sprintf("2γL = %.4g, above the limit of 1", diameter)
	}
	return ""
}

// Within is value ≤ limit, allowing for the rounding in a setting chosen to meet the limit exactly.
func Within(value, limit float64) bool { return value <= limit*(1+1e-9) }
