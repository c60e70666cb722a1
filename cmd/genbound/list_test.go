package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
)

// addBound puts one more bound in the middle of the list, for the length of a test. Its value is √steps/100.
func addBound(t *testing.T) {
	t.Helper()
	before := bounds.All
	t.Cleanup(func() { bounds.All = before })
	bounds.All = slices.Insert(slices.Clone(before), 1, &bounds.Bound{
		Name: "counting bound", Column: "bound_count",
		Sums:  []bounds.Sum{{Name: "count_sum", Term: func(bounds.Setting, bounds.Step) float64 { return 1 }}},
		Value: func(_ bounds.Setting, totals bounds.Totals) float64 { return math.Sqrt(totals["count_sum"]) / 100 },
	})
}

func TestABoundOnTheListReachesEveryOutput(t *testing.T) {
	const line = small + " --sigma 0.01"
	header, _, _ := strings.Cut(trainInto(t, exitFinished, line).file("steps.csv"), "\n")
	addBound(t)
	run := trainInto(t, exitFinished, line).again(exitFinished, line+" --steps 25")
	expect.Contains(t, run.file("steps.csv"), header+",count_sum,bound_count\n")
	expect.Equal(t, "the log, after a checkpoint", run.last()["bound_count"], "0.05")
	expect.Contains(t, run.stdout, "counting bound")
	expect.Equal(t, "bound", boundRows(t, "", run.path)["counting bound"]["value"], "0.05")
	report := folder{t: t, path: t.TempDir()}
	genbound(t, exitFinished, "report --out", report.path, run.path)
	expect.Contains(t, report.file("summary.csv"), "25,counting bound,0.05,")
}

func TestARunFromBeforeABoundOpensAndExtends(t *testing.T) {
	const line = small + " --sigma 0.01"
	whole, run := trainInto(t, exitFinished, line+" --steps 25"), trainInto(t, exitFinished, line)
	addBound(t)
	run = run.again(exitFinished, line+" --steps 25")
	expect.Equal(t, "the log", run.file("steps.csv"), whole.file("steps.csv"))
	expect.Contains(t, run.stdout, "counting bound is left out: not recorded")
	expectStandings(t, boundRows(t, "", run.path),
		map[string]string{"counting bound": "[left out]|not recorded", "variance bound": "[met]"})
	genbound(t, exitFinished, "report --out", t.TempDir(), run.path)

	// One seed that lacks the sum leaves the mean without it.
	later := trainInto(t, exitFinished, line+" --steps 25 --seed 7")
	expectStandings(t, boundRows(t, "", run.path, later.path), map[string]string{"counting bound": "[left out]"})
}
