package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// Figures and tables as they go into a paper.

// tool runs a program in a folder. The test is skipped where it is not installed.
func tool(f folder, name string, arguments ...string) string {
	f.t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("GENBOUND_TEST_STRICT") == "" {
		f.t.Skip(name, "is not installed")
	}
	command := exec.CommandContext(f.t.Context(), name, arguments...)
	command.Dir = f.path
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

func TestAnyColumnAgainstAnySetting(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep",
		sweepFile(t, smallSweep+"[grid]\nmodel = ['pool:4,fc:128', 'pool:4,fc:8', 'pool:4,fc:32']\nn = [60, 90]\n"))
	genbound(t, exitFinished, "report --x model --x weights --x n --y test_loss --y bound_variance --bare", out.path)
	report := out.inner("report")
	for _, x := range []string{"step", "model", "weights", "n"} {
		for _, y := range []string{"test_loss", "bound_variance"} {
			expect.Contains(t, svgText(t, report.file(y+"-vs-"+x+".svg")), x, y)
			expect.Contains(t, report.file(y+"-vs-"+x+".txt"), y+" against "+x+". ", "Means of 2 seeds")
		}
	}
	var losses float64
	for seed := range 2 {
		losses += trainInto(t, exitFinished,
			small+" --model pool:4,fc:32 --n 90 --batch 10 --steps 20 --sigma-ratio 0.1 --seed",
			fmt.Sprint(seed)).last().number("test_loss")
	}
	summary := report.table("summary.csv")
	expect.Near(t, "test_loss", pick(t, summary, "n = 90, model = pool:4,fc:32", "test_loss").number("value"), losses/2,
		1e-12)

	categories := report.file("test_loss-vs-model.svg")
	expect.Contains(t, strings.ReplaceAll(svgText(t, categories), " ", ""), "pool:4,fc:8pool:4,fc:32pool:4,fc:128")
	joined := func(svg string) int { return strings.Count(svg, "stroke-dasharray") }
	expect.Equal(t, "dashed lines, of which one is in the legend",
		[2]int{joined(categories), joined(report.file("test_loss-vs-weights.svg"))}, [2]int{1, 2})

	bare := svgText(t, report.file("figure.svg"))
	for _, words := range []string{"Test accuracy", "Least valid bound", "The paper's bound", "Assumptions not met",
		"Means of"} {
		expect.Contains(t, report.file("figure.txt"), words)
		expect.Equal(t, words+" is in the bare figure", strings.Contains(bare, words), false)
	}

	before := report.files()
	for flags, message := range map[string]string{"--x sigma": "(n, model, weights)",
		"--y loss": "test_loss, train_acc", "--y condition": "of numbers"} {
		_, stderr := genbound(t, exitUsage, "report "+flags, out.path)
		expect.Contains(t, stderr, message)
	}
	expect.Equal(t, "a refusal changes nothing", report.files(), before)
}

func TestTheBoundPanelHasTheLeastValidBound(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --sigma 0.01")
	genbound(t, exitFinished, "report", run.path)
	last := run.last()
	expect.Equal(t, "the paper's", last["condition"], "violated")
	least := map[bool]string{true: "variance bound",
		false: "mixture bound"}[last.number("bound_variance") < last.number("bound_mixture")]
	expect.Contains(t, svgText(t, run.file("report/panel-bound.svg")), "Least valid bound", least,
		"The paper's bound †", "Theorem 11")

	unchecked := trainInto(t, exitFinished, small+" --sigma 0.01 --init",
		filepath.Join(run.path, "weights.safetensors"))
	genbound(t, exitFinished, "report", unchecked.path)
	expect.Equal(t, "where none is valid", strings.Contains(unchecked.file("report/panel-bound.svg"), "Least valid"),
		false)
}

func TestASpeedupIsReportedAndJudgedAsItWasRun(t *testing.T) {
	// r = 2γL/σ is 0.1, the limit, and grows with the root of the speedup.
	file := sweepFile(t, smallSweep)
	const line = "sweep --clip 1 --sigma-ratio 20 --lr 0.001 --steps 40"
	plain, fast := trainInto(t, exitFinished, line, file), trainInto(t, exitFinished, line+" --speedup 4", file)
	expect.Near(t, "Σa", fast.inner("seed=0").last().number("a_sum"), plain.inner("seed=0").last().number("a_sum"),
		1e-6)
	theorem := func(f folder) row {
		rows := f.table("report/summary.csv")
		return rows[slices.IndexFunc(rows, func(r row) bool { return r["quantity"] == "Theorem 11" })]
	}
	expect.Near(t, "bound", theorem(fast).number("value"), theorem(plain).number("value"), 0.01)
	expect.Equal(t, "standings", theorem(plain)["assumptions"]+", "+theorem(fast)["assumptions"], "met, not met")
	table, _ := genbound(t, exitFinished, "bound", fast.path)
	for _, text := range []string{fast.stdout, table, fast.file("report/index.html"), fast.file("report/summary.tex"),
		svgText(t, fast.file("report/figure.svg"))} {
		expect.Contains(t, text, "--speedup 4")
	}
}

func TestWatchingFollowsARunToItsEnd(t *testing.T) {
	run := folder{t: t, path: t.TempDir()}
	training := start(t, "", resumable+"1e9 --out", run.path).await("violated")
	watching := start(t, "", "report --watch", run.path).await("follows them")
	const reloads = `http-equiv="refresh"`
	expect.Contains(t, run.file("report/index.html"), reloads)
	expect.Success(t, training.Process.Signal(os.Interrupt))
	training.finish()
	run.again(exitFinished, "train --steps", fmt.Sprint(math.Ceil(run.last().number("step"))+1))
	status, _ := watching.finish()
	expect.Equal(t, "status", status, exitFinished)
	expect.Equal(t, "the last page reloads", strings.Contains(run.file("report/index.html"), reloads), false)
}

func TestTheTablesCompileAndAPDFHasText(t *testing.T) {
	const name = `\input{x} 50% a_b & $#~^ --é`
	data := filepath.Join(t.TempDir(), name+"\n語")
	expect.Success(t, os.Rename(tinyData(t), data))
	out := folder{t: t, path: t.TempDir()}
	for seed := range 2 {
		line := fmt.Sprint(small, " --n 30 --sigma 0.01 --certify --normalize unit --seed ", seed)
		out.inner(fmt.Sprint("\n}own", seed)).again(exitFinished, line+" --data", data)
		out.inner(fmt.Sprint("sample", seed)).again(exitFinished, line+" --sigma 0.02")
	}
	genbound(t, exitFinished, "report --y certificate", out.path)
	expect.Contains(t, svgText(t, out.file("report/certificate-vs-step.svg")), "the best seed's, not the mean")
	forRuns, _ := genbound(t, exitFinished, "bound --format latex", out.path)
	forConstants, _ := genbound(t, exitFinished, "bound --format latex --n 60000 --beta 200 --weight-decay 1 "+
		"--lipschitz 1 --time inf --weights 932362 --sigma 0.01")
	out.write("paper.tex", `\documentclass{article}\usepackage{booktabs}\pdfpagewidth=50cm\textwidth=45cm`+
		`\begin{document}\input{report/summary}`+
		"\n\n"+forRuns+"\n"+forConstants+`\end{document}`)
	tool(out, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex")
	expect.Contains(t, tool(out, "pdftotext", "-layout", "paper.pdf", "-"), `\input{x} 50%`, "& $#", "[U+8A9E]", "±",
		"†", "Assumptions not met", "Theorem 15")
	expect.Contains(t, tool(out, "pdftotext", "report/figure.pdf", "-"), "Test accuracy", "σ = 0.02",
		"training − test accuracy")
}
