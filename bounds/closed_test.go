package bounds

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"genbound/internal/expect"
)

const bits = 400

func wide(x float64) *big.Float { return new(big.Float).SetPrec(bits).SetFloat64(x) }

func product(factors ...*big.Float) *big.Float {
	total := wide(1)
	for _, factor := range factors {
		total.Mul(total, factor)
	}
	return total
}

func quotient(a, b *big.Float) *big.Float { return wide(0).Quo(a, b) }
func root(x *big.Float) *big.Float        { return wide(0).Sqrt(x) }

// expm1 sums the series at x/2^k, and doubles back with e^{2x} − 1 = (e^x − 1)(e^x + 1).
func expm1(x *big.Float) *big.Float {
	halvings := max(0, x.MantExp(nil)+8)
	small, term, sum := wide(0).SetMantExp(x, -halvings), wide(1), wide(0)
	for i := 1.0; i < 60; i++ {
		term = quotient(product(term, small), wide(i))
		sum.Add(sum, term)
	}
	for range halvings {
		sum = product(sum, wide(0).Add(sum, wide(2)))
	}
	return sum
}

func exp(x *big.Float) *big.Float { return wide(0).Add(expm1(x), wide(1)) }

// The theorems as printed, in 400 bits and with an exponent that cannot overflow.
func TestTheorems15And39AgainstArbitraryPrecision(t *testing.T) {
	for _, beta := range []float64{1e-12, 0.3, 2, 30, 88, 89, 178, 1e3, 1e4} { // e^{8βC} overflows from βC = 88.8
		for _, time := range []float64{1e-300, 1e-20, 1e-3, 1, 50, 1e12, 1e107, 1e300} {
			for _, c := range []float64{1, 0.25} {
				d := Langevin{N: 60000, Beta: beta, Lambda: 0.7, C: c, L: 3, Time: time}
				n, b, lambda, bound := wide(60000), wide(beta), wide(0.7), wide(c)
				growth := exp(product(wide(4), b, bound))
				decay := quotient(product(wide(-1), lambda, wide(time)), growth)

				want, _ := quotient(product(wide(2), growth, bound, wide(3),
					root(product(quotient(b, lambda), wide(-1), expm1(quotient(decay, growth))))), n).Float64()
				expect.Near(t, fmt.Sprintf("Theorem 15 for %+v", d), d.Theorem15(), want, 1e-12)

				want, _ = wide(0).Add(quotient(product(wide(8), b, bound, bound), n),
					product(wide(4), bound, exp(decay), root(product(b, bound)))).Float64()
				expect.Near(t, fmt.Sprintf("Theorem 39 for %+v", d), d.Theorem39(), want, 1e-12)
			}
		}
	}
}

func TestLimitsOfTime(t *testing.T) {
	d := Langevin{N: 100, Beta: 2, Lambda: 0.5, C: 1, L: 3}
	expect.Equal(t, "Theorem 15 at T = 0", d.Theorem15(), 0)
	d.Time = math.Inf(1)
	expect.Near(t, "Theorem 15 at T = ∞", d.Theorem15(), 2*math.Exp(8)*3/100*2, 1e-14)
	expect.Near(t, "Theorem 39 at T = ∞", d.Theorem39(), 0.16, 1e-15)
	expect.Near(t, "discretisation", d.Discretisation(50, 0.01, 4), 0.4, 1e-15)
}

func TestEarlierBoundsAndLemma23(t *testing.T) {
	expect.Near(t, "Mou et al.", Mou(100, 2, 9), 0.24, 1e-15)
	expect.Near(t, "Pensia et al.", Pensia(50, 2, 9), 0.6, 1e-15)
	expect.Near(t, "Hardt et al.", Hardt(100, 3, 5), 0.9, 1e-15)

	c0 := 2 * math.Ln2 * (math.E - 1) * (math.E - 1) * 16 * math.Exp(4) // d = 16 and σ = 2 give L_noise = 4
	expect.Near(t, "ln C_0", LogLemma23(16, 2), math.Log(c0), 1e-15)
	s := Setting{N: 10, Batch: 2, Laplace: true, Weights: 16, Sigma: 2}
	sums := NewTotals(s)
	sums.Add(s, Step{Rate: 0.1, Sigma: 2, GradSqMean: 3})
	expect.Near(t, "Lemma 23's bound", s.Paper(sums), 2*math.Sqrt2/10*math.Sqrt(c0*0.01*3), 1e-14)
	s.Weights, s.Sigma = 1e6, 0.01
	expect.Equal(t, "for a network, and before any step", []float64{s.Paper(sums), s.Paper(NewTotals(s))},
		[]float64{math.Inf(1), 0})
}
