package bounds

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A certificate bounds the true 0/1 error of one run's network, with probability at least 1 − δ over the examples and
// the noise. These are the formulas for a network that was chosen beforehand. [Evidence.Claim] pays for the choice.

// DefaultDelta is the chance δ that a certificate fails, where none is given.
const DefaultDelta = 0.05

// LogRatio is what a step adds to Λ, the log of the path's density over that of the same process without gradients:
//
//	a·‖d‖² − √(2a)·⟨d, ε⟩
//
// Here −γ·d is the part of the step that comes from the data, and (σ/√2)·ε is its Gaussian noise.
func LogRatio(rate, sigma, squaredDrift, driftDotNoise float64) float64 {
	a := A(rate, sigma)
	if math.IsInf(a, 1) {
		return a
	}
	return a*squaredDrift - math.Sqrt(2*a)*driftDotNoise
}

// Certificate is for a network with k errors on the n examples that it was trained on, by a path with the log ratio Λ.
// From U = 1 it is three rounds of
//
//	U ← kl⁻¹(k/n, (Λ + ln(ξ(U)/δ))/n)
//
// It is 1, which claims nothing, if an argument is out of range.
func Certificate(k, n int, logRatio, delta float64) float64 {
	limit := 1.0
	for round := 0; round < 3 && canCertify(k, n, delta); round++ {
		limit = inverseKL(float64(k)/float64(n), (logRatio+math.Log(xi(n, limit))-math.Log(delta))/float64(n))
	}
	return limit
}

// HoldoutCertificate is Clopper and Pearson's limit for a network with k errors on n examples that it never saw: the p
// with P(Binomial(n, p) ≤ k) = δ. It is 1 if an argument is out of range.
func HoldoutCertificate(k, n int, delta float64) float64 {
	if !canCertify(k, n, delta) {
		return 1
	}
	return leastAbove(0, func(p float64) bool { return distuv.Binomial{N: float64(n), P: p}.CDF(float64(k)) < delta })
}

func canCertify(k, n int, delta float64) bool { return k >= 0 && k < n && delta > 0 && delta < 1 }

// inverseKL is the largest p with kl(q, p) ≤ c, rounded up, where kl is the divergence of two coins.
func inverseKL(q, c float64) float64 {
	switch {
	case math.IsNaN(c) || math.IsInf(c, 0):
		return 1
	case c <= 0:
		return q
	}
	return leastAbove(q, func(p float64) bool {
		kl := (1 - q) * (math.Log1p(-q) - math.Log1p(-p))
		if q > 0 {
			kl += q * math.Log(q/p)
		}
		return kl > c
	})
}

// leastAbove bisects from low to 1 for the point where isPast turns true, and returns the upper end.
func leastAbove(low float64, isPast func(p float64) bool) float64 {
	high := 1.0
	for p := (low + high) / 2; low < p && p < high; p = (low + high) / 2 {
		if isPast(p) {
			high = p
		} else {
			low = p
		}
	}
	return high
}

// xiSums are the partial sums of ξ for the latest n, since all rows of a run share them.
var xiSums atomic.Pointer[[]float64]

// xi is ξ(p) = Σ_{j ≤ np} C(n,j)·(j/n)^j·(1 − j/n)^(n−j).
func xi(n int, p float64) float64 {
	sums := xiSums.Load()
	if sums == nil || len(*sums) != n+1 {
		// With s(j) = ln(j^j/j!), a term is exp(s(j) + s(n−j) − s(n)).
		s := func(j int) float64 {
			logFactorial, _ := math.Lgamma(float64(j + 1))
			return float64(j)*math.Log(float64(max(j, 1))) - logFactorial
		}
		terms := make([]float64, n+1)
		for j := range terms {
			terms[j] = math.Exp(s(j) + s(n-j) - s(n))
		}
		sums = new(floats.CumSum(terms, terms))
		xiSums.Store(sums)
	}
	return (*sums)[int(float64(n)*p+1e-6)] // n·(k/n) may round to just below k
}
