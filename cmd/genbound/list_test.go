package main

import (
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/checkpoint"
	"genbound/internal/expect"
	"genbound/internal/guarantee"
)

const withEveryBound = small + " --sigma 0.01 --twins 20"

func TestEveryLoggedBoundReachesEveryOutput(t *testing.T) {
	run := trainInto(t, exitFinished, withEveryBound).again(exitFinished, withEveryBound+" --steps 25")
	genbound(t, exitFinished, "report", run.path)
	setting := run.header().Settings.Command.(guarantee.Claimant).Bounds()
	rows := boundRows(t, "", run.path)
	last := run.last()
	for _, bound := range bounds.All() {
		if name := bound.NameFor(setting, "langevin"); bound.Column != "" {
			expect.Equal(t, name+" is logged", last.number(bound.Column) > 0, true)
			expect.Contains(t, run.stdout, name)
			expect.Equal(t, name+" in bound", rows[name]["value"], last[bound.Column])
			expect.Contains(t, run.file("report/summary.csv"), "25,"+name+","+last[bound.Column]+",")
		}
	}
}

func TestARunFromBeforeABoundOpensAndExtends(t *testing.T) {
	whole, run := trainInto(t, exitFinished, withEveryBound+" --steps 25"), trainInto(t, exitFinished, withEveryBound)
	older, err := checkpoint.Decode([]byte(run.file("checkpoint")))
	expect.Success(t, err)
	delete(older.Totals, "cmi_sum")
	content, err := older.Encode()
	expect.Success(t, err)
	run.write("checkpoint", string(content))

	run = run.again(exitFinished, withEveryBound+" --steps 25")
	for column, cell := range whole.last() {
		if strings.Contains(column, "cmi") && column != "cmi_square" {
			cell = ""
		}
		expect.Equal(t, column, run.last()[column], cell)
	}
	expect.Contains(t, run.stdout, "CMI bound is left out: not recorded")
	expectStandings(t, boundRows(t, "", run.path),
		map[string]string{"CMI bound": "[left out]|not recorded", "variance bound": "[met]"})
	genbound(t, exitFinished, "report --out", t.TempDir(), run.path)

	// One seed that lacks the sum leaves the mean without it.
	later := trainInto(t, exitFinished, withEveryBound+" --steps 25 --seed 7")
	expectStandings(t, boundRows(t, "", run.path, later.path), map[string]string{"CMI bound": "[left out]"})
}
