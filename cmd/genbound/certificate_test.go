package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
)

const certifying = "train --device cpu --features orientations --model out:bias=false --init zero --n 500 --batch " +
	"250 " +
	"--steps 40 --eval-every 10 --nats-per-step 2 --sigma 0.3 --certify"

var defaultDelta = 0.05 // not a constant, so that its shares are rounded as the program's are

func (r row) errors(n float64) int { return int(math.Round(n * (1 - r.number("train_acc")))) }

func roundedUp(value float64) string { return fmt.Sprintf("%.4f", math.Ceil(1e4*value)/1e4) }

func TestARunEndsWithItsCertificateInPlainWords(t *testing.T) {
	run := trainInto(t, exitFinished, certifying+" --delta 0.1 --tries 4 --save-at 0")
	rows, last := run.rows(), run.last()
	want := bounds.Certificate(last.errors(500), 500, last.number("log_ratio"), 0.99*0.1/4)
	expect.Near(t, "certificate", last.number("certificate"), want, 1e-14)
	expect.Equal(t, "it lies between the test error and chance", 1-last.number("test_acc") < want && want < 0.7, true)
	expect.Near(t, "Λ over the nats of its steps", last.number("log_ratio")/80, 1, 0.5)
	expect.Equal(t, "cells between evaluations", []any{rows[3]["log_ratio"] != "", rows[3]["certificate"]},
		[]any{true, ""})
	expect.Equal(t, "the bounds",
		last["bound"]+last["bound_variance"]+last["bound_mixture"]+last["term_sum"]+last["condition"], "")
	expect.Near(t, "the loss at W = 0", rows[0].number("train_loss"), math.Ln10, 1e-12)
	sentence := "With probability at least 0.9 (δ = 0.1), the true error of the network in weights.safetensors is at " +
		"most " +
		roundedUp(want) +
		fmt.Sprintf("; its measured test error is %.4f", 1-last.number("test_acc"))
	expect.Contains(t, run.stdout, sentence, "500 training examples are independent", "at most 4 settings were tried")
	expect.Equal(t, "it speaks of bounds", strings.Contains(run.stdout, "bound"), false)
	expect.Contains(t, run.stderr, "588 features")
	expect.Contains(t, run.again(exitFinished, certifying+" --delta 0.1 --tries 4 --save-at 0").stdout, sentence)
	_, stderr := genbound(t, exitUsage, "robustness", run.path)
	expect.Contains(t, stderr, `features "orientations"`)
}

func TestAHoldoutCertifiesAnyMethod(t *testing.T) {
	run := trainInto(t, exitFinished, "train --device cpu --model out --batch 50 --steps 60 --lr 0.05 --sigma 0 "+
		"--holdout 400 --normalize unit")
	last := run.last()
	want := bounds.HoldoutCertificate(int(math.Round(400*last.number("holdout_error"))), 400, 0.99*defaultDelta)
	expect.Equal(t, "certificate", last.number("certificate"), want)
	expect.Equal(t, "it is near the test error",
		math.Abs(last.number("holdout_error")+last.number("test_acc")-1) < 0.07, true)
	expect.Contains(t, run.stdout, "at most "+roundedUp(want), "400 held-out examples")
	expect.Equal(t, "n", run.header().Settings.N,
		trainInto(t, exitFinished, "train --model out --batch 1 --steps 0 --lr 1 --sigma 1").header().Settings.N-400)
	expect.Equal(t, "in bound", boundRows(t, "", run.path)["certificate"].number("value"), want)
}

func TestWhateverPicksTheBestPaysForIt(t *testing.T) {
	sweep := trainInto(t, exitFinished, "sweep", append(strings.Fields(certifying)[1:], sweepFile(t, "seeds = 2"))...)
	expect.Contains(t, sweep.stdout, "the choice among 2 runs")
	other := trainInto(t, exitFinished, certifying+" --nats-per-step 200 --steps 35 --save-at 10")
	at := func(run folder, step int, delta float64) float64 {
		r := run.rows()[step]
		return bounds.Certificate(r.errors(500), 500, r.number("log_ratio"), delta)
	}
	seeds := func(delta float64) float64 {
		return min(at(sweep.inner("seed=0"), 40, 0.99*delta/3), at(sweep.inner("seed=1"), 40, 0.99*delta/3))
	}
	rows := boundRows(t, "--delta 0.01", other.path, sweep.path)
	expect.Near(t, "the better seed's at the end", rows["certificate"].number("value"), seeds(0.01), 1e-14)
	expect.Near(t, "the best of all", rows["best certificate"].number("value"), seeds(0.01), 1e-14)
	expect.Contains(t, rows["best certificate"]["reasons"], "δ = 0.01", "among 3 runs")
	// Its steps are so costly that its first row has the least figure, and its saved one the next.
	rows = boundRows(t, "", other.path)
	expect.Near(t, "the best saved network's", rows["best certificate"].number("value"), at(other, 10, 0.0005/11/12),
		1e-14)
	expect.Contains(t, rows["best certificate"]["reasons"], "weights-10.safetensors")
	expect.Equal(t, "an unsaved one is lower",
		other.rows()[0].number("certificate") < other.rows()[10].number("certificate"), true)

	report := folder{t: t, path: t.TempDir()}
	stdout, _ := genbound(t, exitFinished, "report --x nats-per-step --out", report.path, other.path, sweep.path)
	for _, text := range []string{stdout, report.file("index.html")} {
		expect.Contains(t, text, "at most "+roundedUp(seeds(0.05)), "the choice among 3 runs")
	}
	expect.Near(t, "in summary.csv", pick(t, report.table("summary.csv"), "nats-per-step = 2",
		"certificate").number("value"), seeds(0.05), 1e-14)
	expect.Contains(t, report.file("certificate.svg")+report.file("final-nats-per-step-certificate.svg"),
		"measured test error")

	for _, column := range []string{"log_ratio", "certificate"} {
		log := other.file("steps.csv")
		other.write("steps.csv", strings.Replace(log, other.rows()[20][column], "0.25", 1))
		_, stderr := genbound(t, exitUsage, "bound", other.path)
		expect.Contains(t, stderr, "it was edited")
		other.write("steps.csv", log)
	}
}

func TestNoCertificateIsShownAsValidWithoutItsAssumptions(t *testing.T) {
	own := "train --device cpu --model out --batch 5 --steps 3 --lr 0.01 --sigma 0.1 --data " + tinyData(t)
	weights := " --normalize unit --init " + filepath.Join(t.TempDir(), "weights.safetensors")
	genbound(t, exitFinished, own+" --out "+filepath.Dir(strings.Fields(weights)[3]))
	for flags, want := range map[string][2]string{
		"--certify --normalize standard":   {"not met", "There is no valid certificate"},
		"--certify" + weights:              {"not checkable", "not known to be valid"},
		"--holdout 9" + weights:            {"not checkable", "must not depend on the held-out examples"},
		"--holdout 9 --normalize standard": {"met", "With probability"}, // the normalisation saw none of them
	} {
		run := trainInto(t, exitFinished, own+" "+flags)
		table, _ := genbound(t, exitFinished, "bound", run.path)
		report, _ := genbound(t, exitFinished, "report", run.path)
		for _, text := range []string{run.stdout, table, report, run.file("report/index.html")} {
			expect.Contains(t, text, want[1])
			expect.Equal(t, flags+" gives a guarantee", strings.Contains(text, "With probability"), want[0] == "met")
		}
		expectStandings(t, boundRows(t, "", run.path),
			map[string]string{"certificate": "[" + want[0] + "]", "best certificate": "[" + want[0] + "]"})
	}
}

func TestTwinsReachEveryOutput(t *testing.T) {
	const line = small + " --sigma 0.01 --corrupt 0.3 --seed "
	first, second, plain := trainInto(t, exitFinished, line+"1 --twins 50"),
		trainInto(t, exitFinished, line+"2 --twins 50"), trainInto(t, exitFinished, line+"1")
	expect.Equal(t, "the weights are those without twins",
		first.file("weights.safetensors") == plain.file("weights.safetensors"), true)
	a, b, rows := first.last(), second.last(), boundRows(t, "", first.path, second.path)
	expect.Near(t, "twin bound", rows["twin bound"].number("value"), (a.number("bound_twin")+b.number("bound_twin"))/2,
		1e-15)
	expect.Near(t, "CMI bound", rows["CMI bound"].number("value"), math.Sqrt(a.number("cmi_sum")+b.number("cmi_sum")),
		1e-15)
	expect.Contains(t, first.stdout, "twin bound", "CMI bound")
	expect.Equal(t, "other runs do not speak of them", strings.Contains(plain.stdout+plain.file("steps.csv"), "twin"),
		false)
	stdout, _ := genbound(t, exitFinished, "report --out", t.TempDir(), first.path, second.path, plain.path)
	expect.Contains(t, stdout, "twin bound", "(left out)",
		fmt.Sprintf(" ± %.1g", math.Abs(a.number("bound_twin")-b.number("bound_twin"))/2))
}

func TestBadCertificatesAreRefused(t *testing.T) {
	line := small + " --out " + t.TempDir() + " --sigma 0.1 "
	expectUsageErrors(t, map[string]string{
		line + "--certify --sigma 0":                         "--certify needs noise",
		line + "--certify --noise laplace":                   "--certify needs Gaussian noise",
		line + "--twins 5 --noise laplace":                   "--twins needs Gaussian noise",
		line + "--certify --delta 0":                         "above 0 and below 1",
		line + "--holdout 5 --delta 1":                       "above 0 and below 1",
		line + "--certify --delta nan":                       "above 0 and below 1",
		line + "--delta 0.1":                                 "means nothing without --certify or --holdout",
		line + "--certify --holdout 5":                       "give only one",
		line + "--holdout 99999":                             "are more than the",
		line + "--twins 201":                                 "each twin needs one",
		line + "--n 2000 --twins 2000":                       "left out of training or are for testing",
		line + "--twins 5 --nats-per-step 1":                 "no bound on the expected gap allows",
		line + "--nats-per-step 1 --sigma 0":                 "nothing would move",
		line + "--features upright --normalize standard":     "takes pixels/255",
		line + "--features edges":                            "orientations or upright",
		"margin --epochs 1 --init zero --out " + t.TempDir(): "--init zero is for train",
	})
}

func TestThePresetCertifiesAllOfMNISTAndOtherImages(t *testing.T) {
	for name, most := range map[string]float64{"mnist": 0.05, "cifar10-sample": 0.9} {
		last := trainInto(t, exitFinished, "sweep certify --device cpu --data",
			filepath.Join(fullSizeData(t), name)).inner("seed=0").last()
		if c := last.number("certificate"); !(1-last.number("test_acc") < c && c <= most) {
			t.Errorf("%s has the certificate %g, which must be above its test error and at most %g", name, c, most)
		}
	}
}

func TestTheTwinsPresetHasHaghifamsSchedule(t *testing.T) {
	run := trainInto(t, exitFinished, "sweep twins-mnist-mlp --device cpu --data sample --model out --n 20 --twins "+
		"20 --steps 101")
	rows := run.inner("seed=0").rows()
	for step, k := range map[int]float64{50: 0, 51: 1, 101: 2} {
		expect.Near(t, "γ", rows[step].number("lr"), 0.06*math.Pow(0.95, k), 1e-12)
		expect.Near(t, "σ²/2", math.Pow(rows[step].number("sigma"), 2)/2, 1e-8+(3e-6-1e-8)*math.Exp(-k/2), 1e-12)
	}
}
