package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
)

// The folders in testdata/874d087 are as that release wrote them, by the lines of commands.txt. Never write them again.

// storedRuns copies them, and goes to the folder of their inputs, which they know as /proc/self/cwd.
func storedRuns(t *testing.T) (runs map[string]folder, commands map[string]string) {
	t.Helper()
	all := folder{t: t, path: t.TempDir()}
	expect.Success(t, os.CopyFS(all.path, os.DirFS("testdata/874d087")))
	all.write("inputs/net.onnx", folder{t: t, path: exports}.file("convolutional-script.onnx"))
	t.Chdir(filepath.Join(all.path, "inputs"))
	runs, commands = map[string]folder{}, map[string]string{}
	for line := range strings.Lines(all.file("commands.txt")) {
		name, command, _ := strings.Cut(strings.TrimSpace(line), ": ")
		runs[name], commands[name] = all.inner(name), command+" --device cpu --threads 1"
	}
	return runs, commands
}

func TestStoredRunsOpenReportAndExtendOnTheSamePath(t *testing.T) {
	runs, commands := storedRuns(t)
	for name, run := range runs {
		before, line := run.files(), commands[name]+" --time-limit 1h"
		genbound(t, exitFinished, "bound", run.path)
		if name == "careless" || name == "certify" || name == "twins" || name == "onnx" || name == "holdout" ||
			name == "own-data" {
			genbound(t, exitFinished, "report --out", t.TempDir(), run.path)
		}
		expect.Equal(t, name+": reading it has changed it", run.files(), before)
		extended := run
		if name == "sweep" {
			extended = run.inner("seed=1")
		}
		stored := extended.rows()
		run.again(exitFinished, line+" --steps 12")
		genbound(t, exitFinished, "bound", run.path)
		for i, r := range stored[:len(stored)-1] {
			for column, cell := range r {
				if column != "certificate" && column != "condition" && column != "assumptions" {
					expect.Equal(t, name+": a stored "+column, extended.rows()[i][column], cell)
				}
			}
		}
		// What 874d087 itself made of the same command has the same weights.
		want, got := readWeights(t, filepath.Join("extended", name+".safetensors")),
			readWeights(t, filepath.Join(extended.path, "weights.safetensors"))
		for tensor, values := range want {
			for i, value := range values.Float32s() {
				expect.Near(t, name+": 1 + the change in a weight", 1+float64(got[tensor].Float32s()[i]-value), 1, 1e-5)
			}
		}
	}
}

func TestStoredFiguresAreRestated(t *testing.T) {
	runs, commands := storedRuns(t)
	nats, trained, held := 2*math.Log(1e4), runs["certify"].last(), runs["holdout"].last()
	for name, want := range map[string]float64{
		"certify": bounds.Certificate(trained.errors(200), 200, trained.number("log_ratio")+nats, 0.0495/3),
		"holdout": bounds.HoldoutCertificate(int(math.Round(200*held.number("holdout_error"))), 200, 0.0495e-8),
		"careless": bounds.Certificate(runs["careless"].last().errors(50)+25, 50,
			runs["careless"].last().number("log_ratio"), 0.0495),
	} {
		run := runs[name]
		expect.Near(t, name+" in bound", boundRows(t, "", run.path)["certificate"].number("value"), want, 1e-12)
		expect.Contains(t, run.again(exitFinished, commands[name]).stdout, "at most "+roundedUp(want))
		expect.Near(t, name+" in its summary", run.certificate().Value, want, 1e-12)
		expect.Near(t, name+" in its log", run.last().number("certificate"), want, 1e-12)
		expect.Contains(t, run.again(exitFinished, commands[name]+" --steps 8").stderr, "resuming at step")
	}
	for name, want := range map[string]map[string]string{
		"careless":  {"Theorem 9": "[not checkable]|repeats", "twin bound": "[not checkable]"},
		"twins":     {"twin bound": "[met]", "CMI bound": "[met]"},
		"onnx":      {"certificate": "[not checkable]|from a file"},
		"own-data":  {"certificate": "[not met]|normalisation"},
		"underflow": {"certificate": "[not met]|too small for float32"},
		"sweep":     {"certificate": "[met]|among 2 runs"},
	} {
		expectStandings(t, boundRows(t, "", runs[name].path), want)
	}
	expect.Equal(t, "an older run's twins have an error",
		boundRows(t, "", runs["twins"].path)["twin bound"].number("standard_error") > 0, true)
	expect.Equal(t, "a stopped run without weights has a certificate",
		boundRows(t, "", runs["stopped"].path)["certificate"], nil)

	sweep := runs["sweep"].again(exitFinished, commands["sweep"]+" --seeds 3 --index 2")
	expect.Equal(t, "runs that an older seed pays for", sweep.inner("seed=0").certificate().Choices, 3)
	expect.Equal(t, "a new seed goes on as the sweep began", sweep.inner("seed=2").header().Settings.Experiment(),
		sweep.inner("seed=0").header().Settings.Experiment())
}

func TestAStoredRunIsUncheckedUntilItsDataIsFound(t *testing.T) {
	runs, _ := storedRuns(t)
	run := runs["sweep"].inner("seed=0")
	expect.Success(t, os.Rename("table", "moved"))
	expectStandings(t, boundRows(t, "", run.path),
		map[string]string{"certificate": "[not checkable]|--data where that is now"})
	run.again(exitFinished, "train --data moved")
	expectStandings(t, boundRows(t, "", run.path), map[string]string{"certificate": "[met]"})
}

func TestAStoredRunKeepsAReadingThatHasSinceChanged(t *testing.T) {
	runs, commands := storedRuns(t)
	for name, flags := range map[string]string{"guessed": " --label-column first", "turned": "", "hub": ""} {
		run, began := runs[name], runs[name].header().Summary.Data.Fingerprint
		anew := trainInto(t, exitFinished, commands[name]+flags).header().Summary.Data.Fingerprint
		expect.Equal(t, name+": a new run has the same examples", anew == began, false)
		extended := run.again(exitFinished, commands[name]+" --steps 8")
		expect.Equal(t, name+": its own examples", extended.header().Summary.Data.Fingerprint, began)
	}
}
