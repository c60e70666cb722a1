package bounds

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"genbound/internal/expect"
)

// exactGap enumerates the problem of TestKnownValues. The last weight is γ·Σ(batch means) + noise, and
// the gap is ½·E[z̄·sign(w)].
func exactGap(s Setting, steps int, rate float64, noiseCDF func(float64) float64) (gap float64) {
	choose := func(n, k int) float64 {
		if k > n {
			return 0
		}
		return float64(combin.Binomial(n, k))
	}
	for positives := range s.N + 1 {
		drawn := []float64{1} // the distribution of the positives drawn in all batches so far
		for range steps {
			next := make([]float64, len(drawn)+s.Batch)
			for before, p := range drawn {
				for k := range s.Batch + 1 {
					next[before+k] += p * choose(positives, k) * choose(s.N-positives, s.Batch-k) / choose(s.N, s.Batch)
				}
			}
			drawn = next
		}
		mean := float64(2*positives-s.N) / float64(s.N)
		for count, p := range drawn {
			drift := rate * float64(2*count-steps*s.Batch) / float64(s.Batch)
			gap += choose(s.N, positives) / math.Exp2(float64(s.N)) * p * mean * (noiseCDF(drift) - 0.5)
		}
	}
	return gap
}

func TestNoBoundIsBelowTheExactGap(t *testing.T) {
	for _, c := range []struct {
		setting   Setting
		steps     int
		rate, gap float64
	}{
		{Setting{N: 10, Batch: 10, Clip: 1}, 4, 0.1, 0.01124188},
		{Setting{N: 10, Batch: 2, Clip: 1}, 16, 0.04, 0.00900102},
		{Setting{N: 10, Batch: 1, Clip: 1, Relaxed: true}, 4, 0.25, 0.02660375},
		{Setting{N: 9, Batch: 9, Clip: 1, Laplace: true}, 1, 0.01, 0.00110540},
	} {
		cdf := distuv.Normal{Sigma: math.Sqrt(float64(c.steps) / 2)}.CDF
		if c.setting.Laplace {
			cdf = distuv.Laplace{Scale: 0.5}.CDF
		}
		gap, b := exactGap(c.setting, c.steps, c.rate, cdf), float64(c.setting.Batch)
		expect.Near(t, "the exact gap", gap, c.gap, 5e-9/c.gap) // all eight decimals
		for _, bound := range figures(c.setting, c.steps, Step{Rate: c.rate, Sigma: 1, GradSqMean: 1, TrainSqMean: 1,
			Variance: (b - 1) / b}) {
			if !(bound >= gap) {
				t.Errorf("%+v: a bound of %g is below the gap of %g", c.setting, bound, gap)
			}
		}
	}
}

// stepDensity is the density of one step in the plane, with γ = σ = 1: a mixture over all batches.
func stepDensity(gradients [][2]float64, batch int) func(x, y float64) float64 {
	var means [][2]float64
	for _, members := range combin.Combinations(len(gradients), batch) {
		var mean [2]float64
		for _, i := range members {
			mean[0], mean[1] = mean[0]+gradients[i][0]/float64(batch), mean[1]+gradients[i][1]/float64(batch)
		}
		means = append(means, mean)
	}
	return func(x, y float64) (density float64) {
		for _, mean := range means {
			density += math.Exp(-(x-mean[0])*(x-mean[0])-(y-mean[1])*(y-mean[1])) / math.Pi / float64(len(means))
		}
		return density
	}
}

// Setting one example's gradient g to zero must change a step by a KL of at most k(r)·a·‖g‖²/n².
func TestDivergenceOfMixturesStaysUnderTheConstant(t *testing.T) {
	source, closest := rand.New(rand.NewPCG(1, 2)), 0.0
	for trial := range 48 {
		n, r := 5+trial%3, []float64{0.1, 0.3, 1, 2}[trial%4]
		s := Setting{N: n, Batch: 1 + source.IntN(n-1), Clip: r / 2}
		gradients := make([][2]float64, n)
		for i := range gradients {
			angle := 2 * math.Pi * source.Float64()
			if trial < 24 { // the hardest case: the example points away from all the others
				angle = math.Pi * float64(min(i, 1))
			}
			gradients[i] = [2]float64{s.Clip * math.Cos(angle), s.Clip * math.Sin(angle)}
		}
		with := stepDensity(gradients, s.Batch)
		without := stepDensity(append([][2]float64{{}}, gradients[1:]...), s.Batch)
		divergence := quad.Fixed(func(x float64) float64 {
			return quad.Fixed(func(y float64) float64 { return with(x, y) * math.Log(with(x, y)/without(x, y)) }, -7, 7,
				60, nil, 0)
		}, -7, 7, 60, nil, 0)

		limit := s.mixtureTerm(Step{Rate: 1, Sigma: 1, TrainSqMean: s.Clip * s.Clip}) / float64(n*n)
		if !(divergence > 0 && divergence <= limit &&
			limit <= s.mixtureConstant(r)*s.Clip*s.Clip/float64(n*n)*(1+1e-12)) {
			t.Errorf("%+v: KL %g, limit %g", s, divergence, limit)
		}
		closest = max(closest, divergence/limit)
	}
	if closest < 0.5 {
		t.Errorf("no case came nearer than %g of its limit, so the test says little", closest)
	}
}

// The integral in the proof of Lemma 21, for means within r of each other.
func TestLemma21(t *testing.T) {
	for r, want := range map[float64]struct{ integral, constant, printed float64 }{0.1: {18.6487, 8.114, 8.12},
		1: {1328.91, 68.49, 84.4}} {
		knee := 1/math.Sqrt2 + r
		integral := quad.Fixed(func(x float64) float64 { return 2 * math.Pi * x * math.Exp(x*x) * 2 / math.E }, 0, knee,
			100, nil, 0) +
			quad.Fixed(func(x float64) float64 {
				return 2 * math.Pi * x * 4 * (x - r) * (x - r) * math.Exp(x*x-2*(x-r)*(x-r))
			}, knee, 15, 200, nil, 0)
		expect.Near(t, "the integral", integral, want.integral, 5e-6)

		divergence := 2 * math.Ln2 * integral / math.Pi
		expect.Near(t, "the constant", 2*math.Sqrt(2*divergence), want.constant, 1e-4)
		s := Setting{N: 2, Batch: 1, Relaxed: r == 1}
		expect.Near(t, "the constant in use", 2*s.Paper(Totals{"term_sum": 1}), want.printed, 1e-15)
		if s.mixtureConstant(r) > divergence {
			t.Errorf("k(%g) is %g at b = n/2, above the lemma's %g", r, s.mixtureConstant(r), divergence)
		}
	}
}
