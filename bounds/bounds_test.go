package bounds

import (
	"maps"
	"math"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func figures(s Setting, steps int, step Step) [3]float64 {
	sums := NewTotals(s)
	for range steps {
		sums.Add(s, step)
	}
	return [3]float64{s.Variance(sums), s.Mixture(sums), s.Paper(sums)}
}

// z = ±1, objective −w·z, σ = 1 and C_L = 1, so g_e = 1 and E V = (b − 1)/b.
func TestKnownValues(t *testing.T) {
	for _, c := range []struct {
		setting Setting
		steps   int
		rate    float64
		want    [3]float64 // variance, mixture, paper
	}{
		{Setting{N: 10, Batch: 10, Clip: 1}, 4, 0.1, [3]float64{0.01490712, 0.01414214, 0.05656854}},
		{Setting{N: 10, Batch: 2, Clip: 1}, 16, 0.04, [3]float64{0.03577709, 0.01508444, 0.12992}},
		{Setting{N: 10, Batch: 1, Clip: 1, Relaxed: true}, 4, 0.25, [3]float64{0.1118034, 0.06900503, 4.22}},
		{Setting{N: 9, Batch: 9, Clip: 1, Laplace: true}, 1, 0.01, [3]float64{0.001178511, 0.001111111, 0.004444444}},
		// Without a known L, and where k(r) is larger, the mixture bound takes n/b.
		{Setting{N: 10, Batch: 2}, 16, 0.04, [3]float64{0.03577709, 0.02529822, 0.12992}},
		{Setting{N: 10, Batch: 2, Clip: 1e6}, 16, 0.04, [3]float64{0.03577709, 0.02529822, 0.12992}},
	} {
		b := float64(c.setting.Batch)
		got := figures(c.setting, c.steps, Step{Rate: c.rate, Sigma: 1, GradSqMean: 1, TrainSqMean: 1,
			Variance: (b - 1) / b, MaxNorm: 1})
		for i := range got {
			if !(math.Abs(got[i]/c.want[i]-1) < 1e-6) {
				t.Errorf("%+v: got %v, want %v", c.setting, got, c.want)
			}
		}
	}
}

func TestNoNoiseMakesEveryBoundInfinite(t *testing.T) {
	for _, step := range []Step{{Rate: 0.1, GradSqMean: 1, Variance: 1}, {Rate: 0.1}, {Rate: 1e-44},
		{Rate: 1, Sigma: 1e-300}} {
		for _, s := range []Setting{{N: 4, Batch: 4}, {N: 4, Batch: 2, Clip: 1}, {N: 4, Batch: 1}} {
			inf := math.Inf(1)
			if got := figures(s, 2, step); got != [3]float64{inf, inf, inf} {
				t.Errorf("%+v, %+v: got %v", s, step, got)
			}
		}
	}
}

func TestAudit(t *testing.T) {
	withRatio := func(perNorm, norm float64) Step { return Step{Rate: perNorm * 0.15, Sigma: 0.3, MaxNorm: norm} }
	mini, clipped := Setting{N: 10, Batch: 5}, Setting{N: 10, Batch: 5, Clip: 1}
	laplace := Setting{N: 10, Batch: 5, Clip: 1, Laplace: true, Weights: 100, Sigma: 2}
	for name, c := range map[string]struct {
		setting Setting
		steps   []Step
		want    Condition
		reason  string
	}{
		"full batches need nothing": {Setting{N: 10, Batch: 10}, []Step{withRatio(50, 9)}, Holds, ""},
		"more than half":            {Setting{N: 11, Batch: 6, Clip: 1}, nil, Violated, "more than half"},
		"clipped at the limit":      {clipped, []Step{withRatio(0.1*(1+1e-10), 9)}, Holds, ""},
		"clipped just past it":      {clipped, []Step{withRatio(0.1*(1+1e-8), 9)}, Violated, "step 1"},
		"small norms, no clipping":  {mini, []Step{withRatio(0.01, 9)}, Unchecked, "without clipping"},
		"a large norm, once": {mini, []Step{withRatio(0.01, 9), withRatio(0.01, 11), withRatio(0.01, 1)},
			Violated, "step 2"},
		"clipping too loose, once":   {clipped, []Step{withRatio(0.2, 0.4), withRatio(0.01, 9)}, Unchecked, "step 1"},
		"too loose, and then broken": {clipped, []Step{withRatio(0.2, 0.4), withRatio(0.2, 0.6)}, Violated, "step 2"},
		"relaxed at its limit": {Setting{N: 10, Batch: 1, Clip: 1, Relaxed: true}, []Step{withRatio(1, 9)}, Holds,
			""},
		"Figure 4 as printed has r = 2": {Setting{N: 250, Batch: 10, Clip: 1, Relaxed: true}, []Step{withRatio(2, 9)},
			Violated, "= 2,"},
		"Laplace at both limits": {laplace, []Step{{Rate: 0.5, Sigma: 2, MaxNorm: 9}}, Holds, ""},
		"Laplace with a long step": {Setting{N: 10, Batch: 5, Laplace: true, Weights: 1, Sigma: 2},
			[]Step{{Rate: 0.5, Sigma: 2, MaxNorm: 1.1}}, Violated, "2γL = 1.1"},
		"Laplace with many weights": {Setting{N: 10, Batch: 5, Laplace: true, Weights: 101, Sigma: 2},
			[]Step{{Rate: 0.5, Sigma: 2, MaxNorm: 1}}, Violated, "2γL/σ = 0.5"},
		"Laplace with a changing σ": {laplace, []Step{{Sigma: 2}, {Sigma: 1}, {Sigma: 2}}, NoFormula, "step 2"},
		"no noise":                  {clipped, []Step{{Rate: 0.1, MaxNorm: 1}}, Violated, "step 1"},
	} {
		audit := c.setting.NewAudit()
		for i, step := range c.steps {
			audit = c.setting.Check(audit, int64(i+1), step)
		}
		if audit.Condition != c.want || !strings.Contains(audit.Reason, c.reason) ||
			(audit.Reason == "") != (c.want == Holds) {
			t.Errorf("%s: got %+v, want %s with %q", name, audit, c.want, c.reason)
		}
	}
}

func TestAStepThatMovesNothingCostsNothing(t *testing.T) {
	for _, rate := range []float64{0, 5e-324} {
		for _, s := range []Setting{{N: 4, Batch: 4}, {N: 4, Batch: 2, Clip: 1}, {N: 4, Batch: 1, Clip: 1}} {
			before := Totals{"term_sum": 1, "a_sum": 2, "variance_sum": 3, "mixture_sum": 4}
			after, step := maps.Clone(before), Step{Rate: rate, GradSqMean: 1, TrainSqMean: 1, Variance: 1, MaxNorm: 1}
			after.Add(s, step)
			expect.Equal(t, "sums", after, before)
			expect.Equal(t, "audit", s.Check(s.NewAudit(), 1, step), Audit{Condition: Holds})
		}
	}
}
