package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// A report, and the verdict that a run is done, must be of the files that exist now.

func (f folder) names() []string { return slices.Sorted(maps.Keys(f.files())) }

func (f folder) remove(names ...string) {
	f.t.Helper()
	for _, name := range names {
		expect.Success(f.t, os.Remove(filepath.Join(f.path, name)))
	}
}

func TestAnEditedSweepReportsAsAFreshOneDoes(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep --seeds 3", sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 0.5, 1]\n"))
	genbound(t, exitFinished, "report --x p --y lr --bare", out.path)
	out.write("report/mine.png", "kept")
	dropped := out.inner("corrupt=0.5_seed=2").files()

	edited := sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n")
	out = out.again(exitFinished, "sweep --seeds 1 --steps 40", edited)
	expect.Contains(t, out.stderr, "no longer has", "corrupt=0.5_seed=0")
	expect.Equal(t, "a dropped run", out.inner("corrupt=0.5_seed=2").files(), dropped)
	out.remove("report/mine.png")
	fresh := trainInto(t, exitFinished, "sweep --seeds 1 --steps 40", edited)
	expect.Equal(t, "files", out.inner("report").names(), fresh.inner("report").names())
	expect.Equal(t, "curves", out.file("report/curves.csv"), fresh.file("report/curves.csv"))
	stdout, _ := genbound(t, exitFinished, "bound", out.path)
	expect.Equal(t, "bound takes in a dropped run", strings.Contains(stdout, "seed=1"), false)
}

func TestAFolderThatNamesItsLengthKeepsIt(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep --seeds 1", sweepFile(t, smallSweep+"[grid]\nsteps = [10, 20]\n"))
	before := out.inner("steps=20_seed=0").files()
	out.again(exitFinished, "sweep --seeds 1", sweepFile(t, smallSweep+"[grid]\nsteps = [10, 30]\n"))
	expect.Equal(t, "the run of 20 steps", out.inner("steps=20_seed=0").files(), before)
	expect.Equal(t, "the new run", out.inner("steps=30_seed=0").last()["step"], "30")
}

func TestTwoCopiesOfASweepLeaveOneReport(t *testing.T) {
	const line = "sweep --seeds 3 --steps 200"
	file := sweepFile(t, smallSweep+"[grid]\ncorrupt = [0, 1]\n")
	want := trainInto(t, exitFinished, line, file).inner("report").files()
	for range 2 {
		out := folder{t: t, path: t.TempDir()}
		first, second := start(t, "", line, file, "--out", out.path), start(t, "", line, file, "--out", out.path)
		one, _ := first.finish()
		other, log := second.finish()
		if one != exitFinished && other != exitFinished { // each met a run that the other held
			expect.Contains(t, log, "did not finish")
		}
		got := out.inner("report").files()
		expect.Equal(t, "files", len(got), len(want))
		for name := range want {
			expect.Equal(t, name+" is the same", got[name] == want[name] || name == "index.html", true)
		}
	}
}

func TestADivergedExperimentHasNoFinalFigures(t *testing.T) {
	out := trainInto(t, exitFailed, "sweep --steps 300 --eval-every 300 --weight-decay 1",
		sweepFile(t, smallSweep+"[grid]\nlr = [0.05, 1000]\n"))
	summary := out.table("report/summary.csv")
	for _, quantity := range []string{"Theorem 11", "variance bound", "gen_error"} {
		r := pick(t, summary, "γ = 1000", quantity)
		expect.Equal(t, quantity, []string{r["value"], r["vacuous"], r["assumptions"], r["status"]},
			[]string{"", "", "", "diverged"})
		r = pick(t, summary, "γ = 0.05", quantity)
		expect.Equal(t, quantity+" of the other", r["status"] == "finished" && r["value"] != "", true)
	}
	expect.Contains(t, out.file("report/summary.tex"), "& diverged &  &")
}

func TestARunThatLostFilesIsNotCalledDone(t *testing.T) {
	const line = small + " --sigma 0.1 --examples --save-at 5"
	whole := trainInto(t, exitFinished, line)
	for _, name := range []string{"weights.safetensors", "examples.csv"} {
		run := trainInto(t, exitFinished, line)
		run.remove(name)
		expect.Contains(t, run.again(exitFinished, line).stderr, "has lost "+name)
		expectSameRun(t, run, whole)
	}
	run := trainInto(t, exitFinished, line)
	run.write("weights.safetensors", "cut short")
	run.remove("weights-5.safetensors", "checkpoint", "checkpoint.previous")
	expect.Contains(t, run.again(exitFinished, line).stderr, "has lost weights.safetensors, weights-5.safetensors")
	run.remove("steps.csv")
	expect.Contains(t, run.again(exitUsage, line).stderr, "steps.csv is lost")

	file := sweepFile(t, smallSweep)
	out := trainInto(t, exitFinished, "sweep", file)
	weights := out.file("seed=1/weights.safetensors")
	out.remove("seed=1/weights.safetensors")
	expect.Equal(t, "a sweep gives them again",
		out.again(exitFinished, "sweep", file).file("seed=1/weights.safetensors") == weights, true)
	out.remove("seed=1/steps.csv")
	expect.Contains(t, out.again(exitUsage, "sweep", file).stderr, "steps.csv is lost")
}

func TestAnAttackOnEarlierWeightsIsLeftOut(t *testing.T) {
	run := trainInto(t, exitFinished, smallMargin+"--epochs 5")
	genbound(t, exitFinished, "robustness --device cpu --n 2 --rounds 1 --iterations 5", run.path)
	genbound(t, exitFinished, "report", run.path)
	expect.Equal(t, "before", slices.Contains(run.names(), "report/robustness.csv"), true)
	run.again(exitFinished, "margin --epochs 9")
	_, stderr := genbound(t, exitFinished, "report", run.path)
	expect.Contains(t, stderr, "those weights have changed")
	expect.Equal(t, "after", slices.Contains(run.names(), "report/robustness.csv"), false)
}

func TestARunExtendsFromItsOwnSettings(t *testing.T) {
	for _, flags := range []string{" --method momentum --clip 1 --corrupt 0.2 --seed 3", " --speedup 2"} {
		line := small + " --sigma 0.1" + flags
		run := trainInto(t, exitFinished, line+" --save-at 4")
		run.again(exitFinished, "train --steps 20").again(exitFinished, "train --steps 30 --save-at 26")
		expectSameRun(t, run, trainInto(t, exitFinished, line+" --steps 30 --save-at 4,26"))
		before := run.files()
		expect.Contains(t, run.again(exitUsage, "train --steps 40 --save-at 10").stderr, "--save-at was")
		expect.Contains(t, run.again(exitUsage, "train --steps 40 --lr 0.2").stderr, "--lr was 0.05")
		expect.Equal(t, "files", run.files(), before)
	}
	expect.Contains(t, trainInto(t, exitUsage, "train --steps 5").stderr, "train needs")
}
