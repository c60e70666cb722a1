package bounds

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Evidence is all that a certificate takes from a run, for the network of one step.
type Evidence struct {
	Step int64
	// Errors is the count among the Examples, with every repeat counted as one.
	Errors, Examples int
	HeldOut          bool    // the run never trained on those examples
	LogRatio         float64 // Λ, unless they were held out
	// PaidNats is the cost of whatever else was taken from the examples: ln K for a choice among K.
	PaidNats float64

	// The test set cannot improve a certificate, but it can refute one.
	TestErrors, TestExamples int
}

// Certificate bounds the network's true error, with probability at least 1 − δ.
func (e Evidence) Certificate(delta float64) float64 {
	if e.HeldOut {
		return HoldoutCertificate(e.Errors, e.Examples, delta*math.Exp(-e.PaidNats))
	}
	return Certificate(e.Errors, e.Examples, e.LogRatio+e.PaidNats, delta)
}

// Budget divides δ among all the networks from which a user could pick one, so that their certificates hold at once.
type Budget struct {
	Delta       float64
	Choices     float64 // K: the settings that were tried, times the runs to choose from
	PlannedStep int64   // at which the run was first planned to end
}

// Share is the part of δ that a step's certificate may spend. As Σ 1/((t+1)(t+2)) = 1, a run's add up to at most δ/K.
//
//	the planned step    0.99·δ/K
//	any other step t    0.01·δ/(K·(t+1)(t+2))
func (b Budget) Share(step int64) float64 {
	if step == b.PlannedStep {
		return 0.99 * b.Delta / b.Choices
	}
	return 0.01 * b.Delta / (b.Choices * (float64(step) + 1) * (float64(step) + 2))
}

// Claim is a certificate with its verdict. If the Condition holds, the true 0/1 error of the network is at most Value,
// with probability at least 1 − δ for all the claims of a [Budget] together.
type Claim struct {
	Value   float64
	Spent   float64 // its share of δ
	Refuted bool    // by the test set
	Audit
	Evidence
}

// refutationLevel is the chance below which a test set's errors refute a certificate.
const refutationLevel = 0.001

// Claim gives the figure and the verdict that every output shows.
func (e Evidence) Claim(budget Budget, premises Premises) Claim {
	c := Claim{Evidence: e, Spent: budget.Share(e.Step), Audit: premises.ForCertificate(e.HeldOut)}
	c.Value = e.Certificate(c.Spent)
	if c.Refuted = !(chanceOfAtLeast(e.TestErrors, e.TestExamples, c.Value) >= refutationLevel); c.Refuted {
		c.Audit = c.And(Audit{Violated,
			fmt.Sprintf("the test set refutes it: a true error of %s would give %d or more errors on its %d examples "+
				"with a chance below %g. Either the test set is from another distribution, or the training examples "+
				"are not independent, as near copies are not",
				RoundedUp(c.Value), e.TestErrors, e.TestExamples, refutationLevel)})
	}
	return c
}

// chanceOfAtLeast is P(Binomial(n, p) ≥ k).
func chanceOfAtLeast(k, n int, p float64) float64 {
	switch {
	case k <= 0:
		return 1
	case k > n:
		return 0
	}
	return mathext.RegIncBeta(float64(k), float64(n-k+1), p)
}

// RoundedUp is a certificate to four decimals, rounded so that it stays true.
func RoundedUp(value float64) string { return fmt.Sprintf("%.4f", math.Ceil(value*1e4)/1e4) }
