package bounds

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"genbound/internal/expect"
)

func TestTheSharesOfARunAddUpToItsPartOfDelta(t *testing.T) {
	for _, planned := range []int64{0, 7, 1000} {
		budget, sum := Budget{Delta: 0.05, Choices: 4, PlannedStep: planned}, 0.0
		for step := range int64(100000) {
			sum += budget.Share(step)
		}
		expect.Equal(t, "the sum is at most δ/K, and nearly that", sum <= 0.0125 && sum > 0.994*0.0125, true)
		expect.Near(t, "the planned step's", budget.Share(planned), 0.012375, 1e-15)
		expect.Near(t, "step 3's", budget.Share(3), 0.000125/20, 1e-15)
	}
}

func TestPaidNatsAddToTheLogRatioOrDivideDelta(t *testing.T) {
	e := Evidence{Errors: 60, Examples: 10000, LogRatio: 4, PaidNats: 6}
	expect.Near(t, "trained on them", e.Certificate(0.05), 0.01130372, 1e-6)
	for _, e.PaidNats = range []float64{2 * math.Log(1e4), 80} {
		e.HeldOut = true
		law, tail := distuv.Binomial{N: 10000, P: e.Certificate(0.05)}, 0.0
		for k := range 61 {
			tail += law.Prob(float64(k))
		}
		expect.Near(t, "held out, the tail over what is left of δ", tail/(0.05*math.Exp(-e.PaidNats)), 1, 1e-6)
	}
}

// This is why a repeat may be counted as an error, whether it is a copy or a draw of its own.
func TestOneMoreExampleThatIsAnErrorNeverLowersACertificate(t *testing.T) {
	source := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		e := Evidence{Examples: 1 + source.IntN(200), HeldOut: source.IntN(2) == 0, LogRatio: 40*source.Float64() - 5}
		e.Errors = source.IntN(e.Examples + 1)
		wrong, more := e, e
		wrong.Errors, more.Errors, more.Examples = e.Errors+1, e.Errors+1, e.Examples+1
		if before := e.Certificate(0.05); !(wrong.Certificate(0.05) >= before && more.Certificate(0.05) >= before) {
			t.Errorf("%+v gives %g, and with a repeat %g", e, before, more.Certificate(0.05))
		}
	}
}

func TestTheTestSetRefutesFromItsStatedChanceOn(t *testing.T) {
	e, budget := Evidence{Errors: 10, Examples: 200, HeldOut: true, TestExamples: 300}, Budget{Delta: 0.05, Choices: 1}
	law, tail := distuv.Binomial{N: 300, P: e.Certificate(0.99 * 0.05)}, 0.0
	for e.TestErrors = 300; e.TestErrors >= 0; e.TestErrors-- {
		tail += law.Prob(float64(e.TestErrors))
		claim := e.Claim(budget, Premises{})
		expect.Equal(t, "refuted and violated", [2]bool{claim.Refuted, claim.Condition == Violated},
			[2]bool{tail < 0.001, tail < 0.001})
	}
	e.TestErrors = 200
	expect.Contains(t, e.Claim(budget, Premises{InitFromFile: true}).Reason, "another distribution", "not independent")
}

// A held-out certificate is the tightest, and so the easiest to refute. It is false in up to δ of the trials, and a
// test set that is much larger than the held-out one then refutes it rightly.
func TestSoundDataIsRarelyRefuted(t *testing.T) {
	const trials, truth = 20000, 0.2
	source := rand.New(rand.NewPCG(7, 8))
	errorsOf := func(n int) int { return int(distuv.Binomial{N: float64(n), P: truth, Src: source}.Rand()) }
	for _, c := range []struct{ heldOut, test int }{{10000, 1000}, {1000, 1000}, {1000, 10000}} {
		values, refuted, wrongly := map[int]float64{}, 0, 0
		for range trials {
			k := errorsOf(c.heldOut)
			if values[k] == 0 {
				values[k] = Evidence{Errors: k, Examples: c.heldOut, HeldOut: true}.Certificate(0.99 * 0.05)
			}
			if chanceOfAtLeast(errorsOf(c.test), c.test, values[k]) < refutationLevel {
				if refuted++; values[k] >= truth {
					wrongly++
				}
			}
		}
		t.Logf("%+v: %d of %d certificates are refuted, %d of them true ones", c, refuted, trials, wrongly)
		expect.Equal(t, "true ones are refuted at the stated rate or less", wrongly <= trials*refutationLevel, true)
		expect.Equal(t, "and so are all, unless the test set is the larger",
			refuted <= trials*refutationLevel || c.test > c.heldOut, true)
	}
}

func TestWhatEachPremiseLeavesOfBoundsAndCertificates(t *testing.T) {
	for premises, want := range map[Premises][3]Condition{ // bounds; trained on them; held out
		{}:                         {Holds, Holds, Holds},
		{Repeats: 1}:               {Unchecked, Holds, Holds},
		{Refuted: true}:            {Unchecked, Holds, Holds},
		{Uncounted: "why"}:         {Unchecked, Unchecked, Unchecked},
		{InitFromFile: true}:       {Unchecked, Unchecked, Unchecked},
		{NoiseUnderflows: true}:    {Violated, Violated, Holds},
		{NormalizedFromData: true}: {Violated, Violated, Holds},

		{NormalizedFromData: true, InitFromFile: true, Repeats: 1}: {Violated, Violated, Unchecked},
	} {
		expect.Equal(t, "conditions", [3]Condition{
			premises.ForBounds().Condition, premises.ForCertificate(false).Condition,
			premises.ForCertificate(true).Condition,
		}, want)
	}
	for own, want := range map[Condition]Condition{Holds: Unchecked, Violated: Violated, NoFormula: NoFormula} {
		expect.Equal(t, "from "+string(own), Audit{Condition: own}.And(Audit{Condition: Unchecked}).Condition, want)
	}
}

func TestTheTwinsErrorsAreTheSpreadOfTheirBounds(t *testing.T) {
	const count, runs = 200, 400
	source, setting := rand.New(rand.NewPCG(9, 10)), Setting{N: count, Batch: 1, Twins: count}
	var values, errors [2][]float64
	for range runs {
		pairs, totals := NewPairs(count), NewTotals(setting)
		for range 3 {
			step, seen := Step{Rate: 1, Sigma: 1}, make([]Pair, count)
			for i := range seen {
				length := 0.3 * source.ExpFloat64()
				seen[i] = Pair{i, length * length, length * source.NormFloat64()}
			}
			pairs.Observe(&step, 1, seen)
			totals.Add(setting, step)
		}
		older := Totals{"bound_twin": totals["bound_twin"], "cmi_sum": totals["cmi_sum"]}
		for i, b := range []*Bound{twinBound, cmiBound} {
			values[i] = append(values[i], b.Value(setting, totals))
			errors[i] = append(errors[i], b.Error(setting, totals))
			expect.Equal(t, "without the squares it is no less", b.Error(setting, older) >= b.Error(setting, totals),
				true)
		}
	}
	for i := range values {
		expect.Near(t, "the error over the spread", stat.Mean(errors[i], nil)/stat.StdDev(values[i], nil), 1, 0.15)
	}
}

func TestTwinsThatNoBatchHeldGiveNoExactZero(t *testing.T) {
	for count, want := range map[int]Condition{LeastTwins - 1: Unchecked, LeastTwins: Holds} {
		s := Setting{N: 100, Batch: 100, Twins: count}
		for _, f := range s.Figures("langevin", NewTotals(s), s.NewAudit(), Premises{})[3:] {
			expect.Equal(t, f.Name, f.Condition, want)
			expect.Near(t, "its error, times the twins", *f.Error*float64(count), 1, 0.1)
		}
	}
}
