package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"genbound/internal/expect"
)

// pick finds a quantity's last row for an experiment.
func pick(t *testing.T, rows []row, experiment, quantity string) row {
	t.Helper()
	for _, r := range slices.Backward(rows) {
		if r["experiment"] == experiment && r["quantity"] == quantity {
			return r
		}
	}
	t.Fatalf("no row has %s of %q", quantity, experiment)
	return nil
}

// svgText is the text of a figure, which must be well-formed.
func svgText(t *testing.T, svg string) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return strings.Join(strings.Fields(text.String()), " ")
		}
		expect.Success(t, err)
		if characters, isText := token.(xml.CharData); isText {
			text.Write(characters)
		}
	}
}

func TestTheReportsNumbers(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep --seeds 3 --steps 250 --eval-every 50",
		sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n"))
	summary := out.table("report/summary.csv")
	var sums, gaps, moving []float64
	for seed := range 3 {
		rows := out.inner(fmt.Sprint("corrupt=1_seed=", seed)).rows()
		sums = append(sums, rows[250].number("term_sum"))
		gaps = append(gaps, rows[250].number("gen_error"))
		moving = append(moving, 0)
		for _, r := range rows[151:] {
			moving[seed] += r.number("grad_sq_mean") / 100
		}
	}
	standardError := func(values []float64) float64 { return stat.StdDev(values, nil) / math.Sqrt(3) }
	bound := 8.12 / 60 * math.Sqrt(stat.Mean(sums, nil))
	for quantity, want := range map[string][2]float64{
		"Theorem 11":          {bound, bound * standardError(sums) / (2 * stat.Mean(sums, nil))},
		"gen_error":           {stat.Mean(gaps, nil), standardError(gaps)},
		"grad_sq_mean_moving": {stat.Mean(moving, nil), standardError(moving)},
	} {
		r := pick(t, summary, "p = 1", quantity)
		expect.Equal(t, "corrupt, seeds and step", r["corrupt"]+" "+r["seeds"]+" "+r["step"], "1 3 250")
		expect.Near(t, quantity, r.number("value"), want[0], 1e-12)
		expect.Near(t, quantity+" error", r.number("standard_error"), want[1], 1e-9)
		expect.Equal(t, "the curve's end", pick(t, out.table("report/curves.csv"), "p = 1", quantity), r)
	}

	// Rows that stand for several steps give the same average.
	coarse := trainInto(t, exitFinished, "sweep --seeds 3 --steps 250 --eval-every 50 --log-every 20",
		sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n"))
	expect.Near(t, "g_e", pick(t, coarse.table("report/summary.csv"), "p = 1", "grad_sq_mean_moving").number("value"),
		stat.Mean(moving, nil), 1e-12)
}

func TestAFailedConditionIsMarkedEverywhere(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep --clip 0.1",
		sweepFile(t, smallSweep+"[grid]\nsigma-ratio = [0, 0.5, 2]\n"))
	stdout, _ := genbound(t, exitFinished, "report --x σ/γ", out.path)
	for label, want := range map[string]string{"σ/γ = 0.5": "not met", "σ/γ = 2": "met"} {
		expect.Equal(t, label, pick(t, out.table("report/summary.csv"), label, "Theorem 11")["assumptions"], want)
	}
	expect.Equal(t, "bounds without noise", strings.Count(stdout, "(left out)"), 3)
	expect.Equal(t, "marks on the terminal", strings.Count(stdout, "(not met)"), 1)
	expect.Contains(t, out.file("report/index.html"), `data-standing="not met"`, "above the limit of 0.1",
		"<th>clip</th>")
	for _, name := range []string{"figure", "bounds", "panel-bound", "final-sigma-ratio", "final-sigma-ratio-bounds"} {
		expect.Contains(t, svgText(t, out.file("report/"+name+".svg")), "† Assumptions not met", "Theorem 11")
		expect.Equal(t, "PDF", out.file("report/" + name + ".pdf")[:5], "%PDF-")
		_, err := png.Decode(bytes.NewReader([]byte(out.file("report/" + name + ".png"))))
		expect.Success(t, err)
	}
	legend := svgText(t, out.file("report/figure.svg"))
	expect.Equal(t, "marked curves", []bool{strings.Contains(legend, "= 0.5 †"), strings.Contains(legend, "= 2 †")},
		[]bool{true, false})
	_, stderr := genbound(t, exitUsage, "report --x n", out.path)
	expect.Contains(t, stderr, "differ (sigma-ratio)")
}

func TestUnlikeRunsAreNotAveragedAndMissingSeedsAreNamed(t *testing.T) {
	file := sweepFile(t, smallSweep+"[grid]\nlr = [0.01, 0.02]\n")
	out := trainInto(t, exitFinished, "sweep --seeds 4 --index 0-4,6", file)
	out.again(exitStopped, "sweep --seeds 4 --index 5 --time-limit 1ns", file)
	damaged := out.inner("lr=0.01_seed=3")
	damaged.write("steps.csv", strings.Replace(damaged.file("steps.csv"), "\n7,", "\n8,", 1))
	longer := trainInto(t, exitFinished, "sweep --seeds 1 --lr 0.02 --steps 30", file)

	report := folder{t: t, path: t.TempDir()}.again(exitFinished, "report", out.path, longer.path)
	expect.Contains(t, report.stderr+report.file("index.html"), "have not started: lr=0.02_seed=3",
		"seed 2 is left out until it finishes", "steps = 20, γ = 0.02: missing seeds, which other settings have: 2",
		"the row of step 7 is missing")
	for label, want := range map[string]string{"steps = 20, γ = 0.01": "3 20", "steps = 20, γ = 0.02": "2 20",
		"steps = 30, γ = 0.02": "1 30"} {
		r := pick(t, report.table("summary.csv"), label, "gen_error")
		expect.Equal(t, label, r["seeds"]+" "+r["step"], want)
	}
	_, stderr := genbound(t, exitUsage, "report", longer.path, longer.path)
	expect.Contains(t, stderr, "would count twice")
}

func TestARunThatIsUnderWayIsReported(t *testing.T) {
	run := folder{t: t, path: t.TempDir()}
	p := start(t, "", resumable+"1e9 --out", run.path).await("violated")
	for range 2 {
		_, stderr := genbound(t, exitFinished, "report", run.path)
		expect.Contains(t, stderr, "seed 0 is running at step")
		_ = p.Process.Kill()
	}
	p.finish()
	run.write("steps.csv", run.file("steps.csv")+"99999,0.0")
	genbound(t, exitFinished, "report", run.path)
}

func TestNamesStayText(t *testing.T) {
	const name = "=1+<img src=x onerror=alert(1)>&\"\x01"
	data := filepath.Join(t.TempDir(), name)
	expect.Success(t, os.Rename(tinyData(t), data))
	out := folder{t: t, path: filepath.Join(t.TempDir(), "<script>")}
	out.inner(name).again(exitFinished, small+" --n 30 --sigma 1 --normalize unit --data", data)
	out.inner("other").again(exitFinished, small+" --n 30 --sigma 1 --normalize unit")
	genbound(t, exitFinished, "report --x data", out.path)

	page := out.file("report/index.html")
	expect.Equal(t, "markup", strings.Contains(page, "<script") || strings.Contains(page, "<img src=x"), false)
	expect.Contains(t, page, "&lt;img src=x")
	expect.Equal(t, "cell", pick(t, out.table("report/summary.csv"), "data = "+name, "gen_error")["data"], "'"+name)
	expect.Contains(t, svgText(t, out.file("report/figure.svg")), "data = =1+<img src=x onerror=alert(1)>&")
	expect.Contains(t, svgText(t, out.file("report/final-data.svg")), "mnist-sample")
}
