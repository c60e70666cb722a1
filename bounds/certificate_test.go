package bounds

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"genbound/internal/expect"
)

func TestCertificatesKnownValues(t *testing.T) {
	expect.Near(t, "kl⁻¹(0, 0.01)", inverseKL(0, 0.01), 0.009950166, 1e-7)
	expect.Near(t, "kl⁻¹(0.01, 0.001)", inverseKL(0.01, 0.001), 0.015123046, 1e-7)
	expect.Near(t, "ξ(1)", xi(10, 1), 4.66021568, 1e-9)
	expect.Near(t, "Λ", LogRatio(0.1, 0.5, 5, 0.5-2), 0.62426407, 1e-8)
	for _, c := range []struct {
		k, n                       int
		logRatio, trained, heldOut float64
	}{
		{0, 100, 0, 0.03557191, 0.02951305}, {60, 10000, 0, 0.00879914, 0.00743361},
		{60, 10000, 10, 0.01130372, 0.00743361}, {8000, 60000, 4700, 0.30186859, 0.13563746},
	} {
		expect.Equal(t, "trained on them", math.Round(1e8*Certificate(c.k, c.n, c.logRatio, 0.05))/1e8, c.trained)
		expect.Equal(t, "held out", math.Round(1e8*HoldoutCertificate(c.k, c.n, 0.05))/1e8, c.heldOut)
	}
}

func TestACertificateClaimsNothingWhereItCannot(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, value := range []float64{
		Certificate(1, 10, nan, 0.05), Certificate(1, 10, inf, 0.05), Certificate(1, 10, -inf, 0.05),
		Certificate(10, 10, 0, 0.05), Certificate(-1, 10, 0, 0.05), Certificate(0, 0, 0, 0.05),
		Certificate(1, 10, 0, 1),
		Certificate(1, 10, LogRatio(1, 0, 0, 0), 0.05),
		HoldoutCertificate(10, 10, 0.05), HoldoutCertificate(1, 10, 0), HoldoutCertificate(1, 10, nan),
	} {
		expect.Equal(t, "the certificate", value, 1)
	}
	expect.Equal(t, "far below 0, Λ leaves the training error", Certificate(29, 100, -50, 0.05), 0.29)
	expect.Equal(t, "a step that does not move", LogRatio(0, 0, 1, 0), 0)
}

func TestTheHoldoutLimitLeavesDeltaInTheTail(t *testing.T) {
	for _, c := range [][2]int{{0, 1}, {6, 7}, {3, 5000}, {400000, 1000000}} {
		for _, delta := range []float64{0.9, 0.05, 1e-12} {
			law, tail := distuv.Binomial{N: float64(c[1]), P: HoldoutCertificate(c[0], c[1], delta)}, 0.0
			for k := max(0, c[0]-10000); k <= c[0]; k++ {
				tail += law.Prob(float64(k))
			}
			expect.Near(t, "the tail", tail/delta, 1, 1e-3)
			expect.Equal(t, "it errs on the safe side", tail/delta < 1+1e-6, true)
		}
	}
}

// Each of 400 examples has a coin-flip label and a weight of its own, so the true error is ½ whatever is learnt. The
// drift is chosen to make the certificate nearly tight, so that a wrong formula gives one below ½ too often.
func TestCertificatesCoverTheTrueError(t *testing.T) {
	const n, steps, runs, delta = 400, 60, 1000, 0.05
	formulas := map[string]func(sigma, squared, dot float64) float64{
		"correct":            func(sigma, squared, dot float64) float64 { return LogRatio(1, sigma, squared, dot) },
		"cross term dropped": func(sigma, squared, _ float64) float64 { return LogRatio(1, sigma, squared, 0) },
		"its sign flipped":   func(sigma, squared, dot float64) float64 { return LogRatio(1, sigma, squared, -dot) },
		"a halved": func(sigma, squared,
			dot float64) float64 {
			return LogRatio(1, sigma*math.Sqrt2, squared, dot)
		},
	}
	source, failures, meanErrors, meanRatio := rand.New(rand.NewPCG(1, 2)), map[string]float64{}, 0.0, 0.0
	for range runs {
		w, ratios, wrong := make([]float64, n), map[string]float64{}, 0
		for step := range steps {
			left := math.Pow(0.9, float64(step)) // the variance that is yet to come
			variance, squared, dot := 0.1*left, 0.0, 0.0
			if step == steps-1 {
				variance = left
			}
			for i := range w {
				x, epsilon := w[i]/math.Sqrt(left), source.NormFloat64()
				d := -variance * (math.E - 1) * distuv.UnitNormal.Prob(x) / (math.Sqrt(left) * (1 +
					(math.E-1)*distuv.UnitNormal.CDF(x)))
				w[i], squared, dot = w[i]-d+math.Sqrt(variance)*epsilon, squared+d*d, dot+d*epsilon
			}
			for name, formula := range formulas {
				ratios[name] += formula(math.Sqrt(2*variance), squared, dot)
			}
		}
		for _, weight := range w {
			if weight <= 0 {
				wrong++
			}
		}
		meanErrors, meanRatio = meanErrors+float64(wrong)/n/runs, meanRatio+ratios["correct"]/runs
		for name, ratio := range ratios {
			if !(Certificate(wrong, n, ratio, delta) >= 0.5) {
				failures[name]++
			}
		}
	}
	t.Logf("training error %.3f, Λ %.1f, of %d runs fail: %v", meanErrors, meanRatio, runs, failures)
	expect.Near(t, "training error", meanErrors, 0.277, 0.01)
	expect.Near(t, "Λ", meanRatio, 42.8, 0.03)
	for name := range formulas {
		expect.Equal(t, name+" fails too often", failures[name]/runs >= delta, name != "correct")
	}
}

// Without any drift the errors of that problem are coin flips, and the best of many runs is lucky.
func TestTheBestOfManyRunsMustPay(t *testing.T) {
	const n, runs, trials, delta = 400, 1000, 300, 0.05
	source, unpaid, paid := rand.New(rand.NewPCG(3, 4)), 0.0, 0.0
	for range trials {
		least := n
		for range runs {
			least = min(least, int(distuv.Binomial{N: n, P: 0.5, Src: source}.Rand()))
		}
		if Certificate(least, n, 0, delta) < 0.5 {
			unpaid += 1.0 / trials
		}
		if Certificate(least, n, 0, delta/runs) < 0.5 {
			paid += 1.0 / trials
		}
	}
	t.Logf("shares that fail: %.3f at δ, and %.3f at δ/K", unpaid, paid)
	expect.Equal(t, "which fail too often", []bool{unpaid >= delta, paid >= delta}, []bool{true, false})
}
