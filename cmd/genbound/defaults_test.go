package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/store"
)

func TestOwnDataIsNeverScaledByItsOwnStatistics(t *testing.T) {
	for data, want := range map[string]string{
		" --data " + tinyData(t): "unit", dataFlags(t, coinFlips(1, 40, 5), coinFlips(2, 9, 5)): "none",
		" --n 40": "standard",
	} {
		run := trainInto(t, exitFinished, pacBayes+" --steps 2"+data)
		expect.Equal(t, "normalisation and assumptions",
			[2]string{run.header().Settings.Normalize, run.last()["assumptions"]}, [2]string{want, "met"})
		if want != "standard" {
			expect.Equal(t, "constants", run.header().Summary.Data.Normalization,
				store.Normalization{Mean: []float64{0}, Deviation: []float64{1}})
		}
		expectSameRun(t, run, trainInto(t, exitFinished, pacBayes+" --steps 2 --normalize "+want+data))
		run.again(exitFinished, pacBayes+" --steps 3"+data)
	}
}

func TestARunWithoutNoiseSaysNothingOfBounds(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --sigma 0 --examples --batch full")
	report, _ := genbound(t, exitFinished, "report", run.path)
	table, _ := genbound(t, exitFinished, "bound", run.path)
	speaks := regexp.MustCompile(`\b(bound|Theorem|inf|condition)`)
	expect.Equal(t, "what it says of them",
		speaks.FindString(run.stdout+run.stderr+report+run.again(exitFinished, "train").stdout), "")
	expect.Equal(t, "in the summary", run.summary()["bounds"], nil)
	expect.Equal(t, "bound, which was asked", strings.Count(table, "σ = 0"), 1)

	total := 0.0
	for _, example := range run.table("examples.csv") {
		expect.Equal(t, "its cost", example["term_sum"], "")
		total += example.number("grad_sq_sum") / 200
	}
	for _, r := range run.rows()[1:] {
		total -= r.number("grad_sq_mean")
	}
	expect.Near(t, "1 + the examples' squares − the steps'", 1+total, 1, 1e-9)

	cooled := trainInto(t, exitFinished, small+" --batch full --sigma-formula max(0,3-t)")
	expect.Contains(t, strings.Join(strings.Fields(cooled.stdout), " "), "least valid bound none")
}

func TestTheTwinsBoundsCarryTheirErrors(t *testing.T) {
	// No batch has held any of the pairs.
	run := trainInto(t, exitFinished, small+" --sigma 0.001 --twins 20 --steps 0")
	last, rows := run.last(), boundRows(t, "", run.path)
	table, _ := genbound(t, exitFinished, "bound", run.path)
	for name, column := range map[string]string{"twin bound": "bound_twin", "CMI bound": "bound_cmi"} {
		expect.Near(t, "its error", last.number(column+"_error"), 0.04658, 1e-3)
		expect.Equal(t, "in bound", rows[name]["standard_error"], last[column+"_error"])
		for _, text := range []string{run.stdout, table} {
			expect.Contains(t, strings.Join(strings.Fields(text), " "), name+" 0 ± 0.047")
		}
	}
}

func TestWeightsHaveTheStepsThatTheFlagNamed(t *testing.T) {
	const line = holdingOut + "--speedup 10 --eval-every 20 --steps "
	run := trainInto(t, exitFinished, line+"200 --save-at 20,200")
	expect.Equal(t, "step 20", run.file("weights-20.safetensors") == trainInto(t, exitFinished,
		line+"20").file("weights.safetensors"), true)
	expect.Equal(t, "step 200", run.file("weights-200.safetensors") == run.file("weights.safetensors"), true)
	expect.Equal(t, "none is missed", strings.Contains(run.again(exitFinished, "train").stderr, "lost"), false)
}

func TestWhatTheUserGivesWinsOverAPreset(t *testing.T) {
	const preset = "sweep certify --device cpu --threads 1 --steps 2 --index 0 --n 50 --data "
	export := exports + "lenet-script.onnx"
	table := strings.TrimPrefix(dataFlags(t, coinFlips(1, 60, 64), coinFlips(2, 9, 64)), " --data ")
	for flags, want := range map[string]string{
		"sample":                   "upright zero unit true",
		"sample --model " + export: " lenet-script.onnx standard true", "sample --init he --model " +
			export: " he standard true",
		"sample --normalize standard": " zero standard true", "sample --augment flip": " zero standard true",
		"sample --holdout 20": "upright zero unit false", table: " zero none true",
	} {
		s := trainInto(t, exitFinished, preset+flags).inner("seed=0").header().Settings
		expect.Equal(t, flags, fmt.Sprintf("%s %s %s %t", s.Features, filepath.Base(s.Init), s.Normalize,
			s.Given.Has("certify")), want)
	}
	expect.Contains(t, trainInto(t, exitUsage, preset+table+" --features upright").stderr, "is for pictures")
}

func TestWhatDoesNotFitInMemoryEndsInAMessage(t *testing.T) {
	// The limit leaves a few hundred megabytes beside what the program has at its start.
	const limit = "export GOMAXPROCS=2; ulimit -c 0 -d 450000"
	large := folder{t: t, path: t.TempDir()}
	for name, count := range map[string]int{"train": 200000, "t10k": 1} {
		for suffix, dims := range map[string][]int{"-images-idx3-ubyte": {count, 28, 28},
			"-labels-idx1-ubyte": {count}} {
			header, size := []byte{0, 0, 8, byte(len(dims))}, 1
			for _, dim := range dims {
				header, size = append(header, byte(dim>>24), byte(dim>>16), byte(dim>>8), byte(dim)), size*dim
			}
			large.write(name+suffix, string(header)+"\x01")
			expect.Success(t, os.Truncate(filepath.Join(large.path, name+suffix), int64(len(header)+size)))
		}
	}
	for flags, want := range map[string]int{
		"--model out": exitFinished, "--model fc:10000 --method adam --average mean": exitUsage,
		"--model fc:100000": exitUsage, "--repeats independent --data " + large.path: exitUsage,
	} {
		status, log := start(t, limit, small+" --threads 1 --sigma 0.1 --steps 1 "+flags, "--out", t.TempDir()).finish()
		if status != want || strings.Contains(log, "goroutine") || want != exitFinished &&
			!strings.Contains(log, "memory") {
			t.Errorf("%s: status %d: %.500s", flags, status, log)
		}
	}
}
