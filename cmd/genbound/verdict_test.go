package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestEveryOutputGivesOneVerdict(t *testing.T) {
	const line = small + " --sigma 1 --batch full --n 40 --model fc:4 --data "
	data := tinyData(t)
	own := trainInto(t, exitFinished, line+data+" --normalize unit")
	weights := filepath.Join(t.TempDir(), "weights.safetensors")
	expect.Success(t, os.WriteFile(weights, []byte(own.file("weights.safetensors")), 0o644))
	fromFile := line + data + " --init " + weights
	for flags, want := range map[string][3]string{
		line + data + " --normalize unit":     {"met", "holds", "met"},
		fromFile:                              {"unchecked", "unchecked", "not checkable"},
		line + data:                           {"met", "holds", "met"},
		line + data + " --normalize standard": {"broken", "violated", "not met"},
		fromFile + " --normalize standard":    {"broken", "violated", "not met"},
	} {
		run := trainInto(t, exitFinished, flags)
		for _, r := range run.rows() {
			expect.Equal(t, flags+": the log", [2]string{r["assumptions"], r["condition"]}, [2]string{want[0], want[1]})
		}
		expect.Equal(t, flags+": bounds in the closing summary", strings.Count(run.stdout, "; condition "+want[1]), 3)
		expect.Equal(t, flags+": it has no valid bound",
			regexp.MustCompile(`least valid bound +none`).MatchString(run.stdout), want[0] != "met")
		for _, name := range []string{"Theorem 9", "variance bound", "mixture bound"} {
			expect.Equal(t, flags+": "+name, boundRows(t, "", run.path)[name]["assumptions"], want[2])
		}

		// A summary that says otherwise is not repeated.
		stored := regexp.MustCompile(`"condition": "\w+"`).ReplaceAllString(run.file("summary.json"),
			`"condition": "holds"`)
		expect.Success(t, os.WriteFile(filepath.Join(run.path, "summary.json"), []byte(stored), 0o644))
		expect.Equal(t, flags+": bounds in a stored summary",
			strings.Count(run.again(exitFinished, flags).stdout, "; condition "+want[1]), 3)
	}
}

func TestTheSummaryLeadsWithTheLeastValidBound(t *testing.T) {
	// With b = 2 of 2,000, Theorem 11's figure is the least of the three, and its condition is violated.
	run := trainInto(t, exitFinished, small+" --model pool:14 --n 2000 --batch 2 --sigma 0.01")
	last := run.last()
	least := min(last.number("bound_variance"), last.number("bound_mixture"))
	expect.Equal(t, "the paper's is least, and violated", last.number("bound") < least &&
		last["condition"] == "violated", true)
	found := regexp.MustCompile(`least valid bound +(\S+) +(variance|mixture) bound\nTheorem 11`).
		FindStringSubmatch(run.stdout)
	if found == nil {
		t.Fatal(run.stdout)
	}
	expect.Near(t, "its value", row{"": found[1]}.number(""), least, 1e-3)
}

func TestBoundsStayFiniteWhenTheScheduleDiesAway(t *testing.T) {
	for _, ratio := range []float64{20, 0.01} {
		run := trainInto(t, exitFinished,
			"train --device cpu --n 100 --batch 10 --clip 1 --model pool:14 --lr 0.1 --lr-decay 0.5 "+
				fmt.Sprint("--lr-every 1 --steps 1100 --examples --sigma-ratio ", ratio))
		table, _ := genbound(t, exitFinished, "bound", run.path)
		expect.Equal(t, "an infinity",
			regexp.MustCompile(`\binf\b`).MatchString(run.file("steps.csv")+run.file("examples.csv")+table), false)
		expect.Equal(t, "the last steps' cost", run.last()["term_sum"], run.rows()[1080]["term_sum"])
		expect.Near(t, "a_sum", run.last().number("a_sum"), 1068/ratio/ratio, 0.01)
	}
}
