package analysis

import (
	"fmt"
	"slices"
	"testing"

	"genbound/internal/config"
	"genbound/internal/expect"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

func TestTheMovingAverageWeighsRowsByTheirSteps(t *testing.T) {
	rows := []logRow{{Step: 0}, {Step: 60, GradSqMean: 1}, {Step: 90, GradSqMean: 4}, {Step: 160, GradSqMean: 10}}
	expect.Near(t, "before the window is full", movingAverage(rows[:3]), (60*1+30*4)/90.0, 1e-15)
	expect.Near(t, "over the last 100 steps", movingAverage(rows), (30*4+70*10)/100.0, 1e-15)
}

func TestACurveIsThinnedButKeepsItsEnd(t *testing.T) {
	r := reading{horizon: 123457}
	var kept []int64
	for step := range int64(130000) {
		if r.keeps(step, 10, 100) {
			kept = append(kept, step)
		}
	}
	expect.Equal(t, "about as many points as a panel shows", len(kept) > curvePoints*9/10 && len(kept) <= curvePoints+3,
		true)
	expect.Equal(t, "the first and the last two", append(kept[:1], kept[len(kept)-2:]...), []int64{0, 123400, 123457})
}

func savedRun(t *testing.T, seed string, status store.Status, reached int64) *stored.Saved {
	t.Helper()
	settings, err := config.Parse(config.Values{"out": ".", "batch": "1", "steps": "50", "lr": "1", "sigma": "1",
		"seed": seed})
	expect.Success(t, err)
	return &stored.Saved{Path: seed, Settings: settings.Settings,
		Summary: store.Summary{Status: status, Last: map[string]any{"step": reached}}}
}

func TestOnlySeedsUnderWayAreSetAsideAndOnlyForCurves(t *testing.T) {
	for curves, want := range map[bool]string{true: "0 to 30, 2 to 30, ", false: "0 to 10, 1 to 10, 2 to 10, "} {
		chosen := ""
		for _, r := range (loader{curves: curves}).choose([]*stored.Saved{
			savedRun(t, "2", store.Diverged, 30), savedRun(t, "1", store.Interrupted, 10),
			savedRun(t, "0", store.Finished, 50),
		}) {
			chosen += fmt.Sprintf("%s to %d, ", r.path, r.horizon)
		}
		expect.Equal(t, "seeds and horizon", chosen, want)
	}
}

func TestALogMustHaveEachRowOnce(t *testing.T) {
	check := func(steps ...int64) error {
		r := &record{Run: &guarantee.Run{Saved: savedRun(t, "0", store.Finished, 50)},
			Points: []evaluation{{Step: 0}, {Step: 50}}}
		r.Settings.LogEvery = 20
		for _, step := range steps {
			r.Rows = append(r.Rows, logRow{Step: step})
		}
		return r.followRows()
	}
	expect.Success(t, check(0, 20, 40, 50))
	expect.Error(t, check(0, 40, 50), "step 20 is missing")
	expect.Error(t, check(0, 20, 20, 40, 50), "a row too many")
	expect.Error(t, check(0, 20, 40), "the run ended at step 50")
}

func TestNumbersSortBeforeWordsAndBySize(t *testing.T) {
	values := []string{"full", "100", "", "2e1", "3"}
	slices.SortFunc(values, compareValues)
	expect.Equal(t, "order", values, []string{"3", "2e1", "100", "", "full"})
}
