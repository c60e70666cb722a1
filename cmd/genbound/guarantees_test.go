package main

import (
	"fmt"
	"html"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/internal/store"
)

// coinFlips are rows of so many real values with a label that has nothing to do with them: every true error is ½.
func coinFlips(seed uint64, count, width int) []string {
	return drawRows(seed, count, width, func(int) float64 { return 0 })
}

// drawRows have the labels 0 and 1, and normal values around a centre that depends on the label.
func drawRows(seed uint64, count, width int, centre func(label int) float64) (rows []string) {
	source := rand.New(rand.NewPCG(seed, 1))
	for range count {
		label := source.IntN(2)
		row := fmt.Sprint(label)
		for range width {
			row += fmt.Sprintf(",%.3f", centre(label)+source.NormFloat64())
		}
		rows = append(rows, row)
	}
	return rows
}

func apart(label int) float64 { return float64(2*label - 1) }

// writeTable gives the rows a header, and returns their file's path.
func writeTable(t *testing.T, rows []string) string {
	t.Helper()
	header := "label"
	for i := range strings.Count(rows[0], ",") {
		header += fmt.Sprint(",f", i)
	}
	f := folder{t: t, path: t.TempDir()}
	f.write("rows.csv", header+"\n"+strings.Join(rows, "\n")+"\n")
	return filepath.Join(f.path, "rows.csv")
}

func dataFlags(t *testing.T, train, test []string) string {
	t.Helper()
	return " --data " + writeTable(t, train) + " --test-data " + writeTable(t, test)
}

const (
	linear     = "train --device cpu --threads 1 --model out --init zero --batch full --steps 20 --eval-every 10 "
	pacBayes   = linear + "--lr 0.1 --sigma 0.05 --certify"
	holdingOut = "train --device cpu --threads 1 --model pool:4 --n 200 --holdout 300 --normalize unit --batch 50 " +
		"--lr 0.5 --sigma 0 --eval-every 8 "
)

func (f folder) certificate() store.Certificate {
	f.t.Helper()
	c := f.header().Summary.Certificate
	if c == nil {
		f.t.Fatalf("%s has no certificate", f.path)
	}
	return *c
}

// outputs are what train, bound and report say of a run, by their names.
func (f folder) outputs() map[string]string {
	f.t.Helper()
	table, _ := genbound(f.t, exitFinished, "bound", f.path)
	report := folder{t: f.t, path: f.t.TempDir()}
	stdout, _ := genbound(f.t, exitFinished, "report --out", report.path, f.path)
	return map[string]string{
		"train": f.stdout, "train again": f.again(exitFinished, "train").stdout, "bound": table, "report": stdout,
		"the page": html.UnescapeString(report.file("index.html")),
	}
}

// expectSpent wants a held-out certificate to be that of a share of δ.
func expectSpent(t *testing.T, name string, c store.Certificate, share float64) {
	t.Helper()
	expect.Near(t, name, c.Value, bounds.HoldoutCertificate(c.Errors, c.Examples, share), 1e-12)
}

func TestEveryOutputHasTheSameSentenceAndNotes(t *testing.T) {
	rows := drawRows(1, 400, 5, apart)
	for i := range 60 {
		rows[i] = []string{"<b>", "<B>"}[i%2] + rows[i][1:]
	}
	run := trainInto(t, exitFinished,
		pacBayes+" --classes <b>,<B>,1 --corrupt 0.25 --repeats drop --test-share 0.2 --tries 7 --data",
		writeTable(t, slices.Concat(rows, rows[:9])))
	summary, c := run.header().Summary, run.certificate()
	expect.Contains(t, c.Sentence, "at least 0.95 (δ = 0.05)", "in weights.safetensors is at most "+roundedUp(c.Value),
		fmt.Sprintf("test error is %.4f", 1-run.last().number("test_acc")), `classes "<b>", "<B>" and "1" alone`,
		"a random one with probability 0.25", "dropped (9)", "independent draws", "at most 7 settings")
	expect.Equal(t, "the log's figure", run.last().number("certificate"), c.Value)
	expect.Contains(t, strings.Join(summary.Notes, ""), "look alike")
	for _, text := range run.outputs() {
		expect.Contains(t, text, append(summary.Notes, c.Sentence)...)
	}
	genbound(t, exitFinished, "report", run.path)
	expect.Equal(t, "a label is markup", strings.Contains(run.file("report/index.html"), "<b>"), false)
}

func TestAFewRepeatsCountAsErrors(t *testing.T) {
	rows, test := drawRows(1, 400, 5, func(label int) float64 { return 5 * apart(label) }), drawRows(2, 50, 5, apart)
	line := pacBayes + dataFlags(t, slices.Concat(rows, rows[:4]), test[:1])
	run := trainInto(t, exitFinished, line)
	c, last := run.certificate(), run.last()
	expect.Equal(t, "the errors of a network that makes none", []any{last["train_acc"], c.Errors, c.Examples},
		[]any{"1", 4, 404})
	expect.Near(t, "its figure", c.Value, bounds.Certificate(4, 404, last.number("log_ratio"), 0.0495), 1e-12)
	expect.Equal(t, "verdicts", []string{last["certificate_condition"], last["assumptions"], last["condition"]},
		[]string{"holds", "unchecked", "unchecked"})
	expect.Contains(t, run.stdout, "count as errors (4)", "example 401 of rows.csv repeats example 1")
	expectStandings(t, boundRows(t, "", run.path), map[string]string{"variance bound": "[not checkable]|repeats (4)",
		"certificate": "[met]"})

	for flag, want := range map[string][]any{"drop": {0, 400, "met"}, "independent": {0, 404, "met"}} {
		run := trainInto(t, exitFinished, line+" --repeats "+flag)
		expect.Equal(t, flag, []any{run.certificate().Errors, run.certificate().Examples, run.last()["assumptions"]},
			want)
		expect.Equal(t, flag+": the user has vouched", strings.Contains(run.stdout, "the equal ones too"),
			flag == "independent")
	}
}

func TestManyRepeatsAreRefusedByEveryCommandThatTrains(t *testing.T) {
	rows := coinFlips(1, 100, 5)
	data := dataFlags(t, slices.Repeat(rows, 2), coinFlips(2, 10, 5))
	for _, line := range []string{pacBayes, "margin --model out --epochs 1", "sweep certify"} {
		run := trainInto(t, exitUsage, line+data)
		expect.Contains(t, run.stderr, "100 of the 200 training examples", "example 101 of rows.csv repeats example 1")
		expect.Equal(t, "something was written", exists(run.path), false)
	}
	stdout, _ := genbound(t, exitFinished, "data info"+strings.Replace(data, "--data", "", 1))
	expect.Contains(t, stdout, "100 of the 200 training examples")
}

func TestARefutedCertificateIsValidNowhere(t *testing.T) {
	train := drawRows(1, 400, 5, apart)
	sound := trainInto(t, exitFinished, pacBayes+dataFlags(t, train, drawRows(2, 200, 5, apart)))
	expect.Equal(t, "on sound data", sound.certificate().Condition, bounds.Holds)
	run := trainInto(t, exitFinished, pacBayes+dataFlags(t, train, coinFlips(2, 200, 5)))
	c, last := run.certificate(), run.last()
	expect.Equal(t, "its verdicts", []any{c.Condition, last["certificate"], last["certificate_condition"],
		last["assumptions"]}, []any{bounds.Violated, "", "violated", "unchecked"})
	expect.Contains(t, c.Sentence, "no valid certificate", "another distribution", "not independent")
	for name, text := range run.outputs() {
		expect.Contains(t, text, c.Sentence)
		expect.Equal(t, name+" has a guarantee", strings.Contains(text, "With probability") ||
			strings.Contains(text, "holds\n"), false)
	}
	expectStandings(t, boundRows(t, "", run.path), map[string]string{
		"certificate": "[not met]", "best certificate": "[not met]", "variance bound": "[not checkable]|refutes",
	})
}

func TestAnExtensionPaysAndKeepsTheNetworkThatWasCertified(t *testing.T) {
	run := trainInto(t, exitFinished, holdingOut+"--steps 20")
	planned, weights := run.certificate(), run.file("weights.safetensors")
	expectSpent(t, "as planned", planned, 0.99*0.05)
	for _, steps := range []float64{30, 40} {
		if steps == 40 { // the checkpoint remembers too
			run.remove("summary.json")
		}
		run.again(exitFinished, holdingOut+fmt.Sprint("--steps ", steps))
		expectSpent(t, "extended", run.certificate(), 0.01*0.05/(steps+1)/(steps+2))
	}
	expect.Equal(t, "the planned network is kept", run.file("weights-20.safetensors") == weights, true)
	sum := 0.0
	for _, r := range run.rows() {
		if r["certificate"] != "" {
			sum += r.number("certificate_delta")
			expect.Equal(t, "a row's figure", r.number("certificate"),
				bounds.HoldoutCertificate(int(math.Round(300*r.number("holdout_error"))), 300,
					r.number("certificate_delta")))
		}
	}
	expect.Equal(t, "the whole column spends at most δ", sum > 0.0495 && sum <= 0.05, true)
	expect.Equal(t, "the planned row", run.rows()[20].number("certificate"), planned.Value)
	expect.Equal(t, "in bound", boundRows(t, "", run.path)["certificate"].number("value"), run.certificate().Value)

	// To end a run early is a choice too.
	early := trainInto(t, exitStopped, holdingOut+"--steps 1000 --time-limit 1ns").again(exitFinished,
		"train --steps 20")
	expectSpent(t, "ended early", early.certificate(), 0.01*0.05/21/22)
}

func TestOnlyWeightsOnDiskAreCertified(t *testing.T) {
	const line = holdingOut + "--eval-every 1 --steps "
	run := trainInto(t, exitFinished, line+"3").again(exitStopped, line+"1000 --time-limit 1ns")
	c := run.certificate()
	expect.Equal(t, "a stopped run has saved the network that it certifies",
		run.file(c.Weights) == trainInto(t, exitFinished, line+fmt.Sprint(c.Step)).file("weights.safetensors"), true)
	expect.Equal(t, "which is past its earlier end", c.Step > 3, true)

	between := trainInto(t, exitFinished, holdingOut+"--steps 3").again(exitStopped,
		holdingOut+"--steps 1000 --time-limit 1ns")
	lost := trainInto(t, exitFinished, line+"3")
	lost.remove("weights.safetensors", "checkpoint", "checkpoint.previous")
	for _, run := range []folder{between, lost.again(exitFinished, line+"3")} {
		table, _ := genbound(t, exitFinished, "bound", run.path)
		expect.Equal(t, "a certificate is quoted", strings.Contains(run.stdout+table, "is at most"), false)
	}
}

func TestARunPaysForEveryRunThatItsSweepHasHad(t *testing.T) {
	out, file := folder{t: t, path: t.TempDir()}, sweepFile(t, "[grid]\nlr = [0.1, 0.5]\n")
	flags := strings.Fields(strings.Replace(holdingOut, "--lr 0.5", "", 1) + "--steps 10 --tries 3 --index 0")[1:]
	first := out.inner("lr=0.1_seed=0")
	for _, c := range []struct {
		flags string
		runs  float64
	}{
		{"", 2}, {"--seeds 3", 6}, {"--seeds 1", 6}, {"--lr 0.1", 6}, {"--lr 0.3", 7},
		{"--lr 0.4", 8}, // in a folder of the same name as the last, which was deleted
	} {
		expect.Success(t, os.RemoveAll(out.inner("seed=0").path))
		out.again(exitFinished, "sweep "+c.flags, append(flags, file)...)
		share := 0.05 / 3 / c.runs
		expectSpent(t, c.flags+": its summary", first.certificate(), 0.99*share)
		expect.Equal(t, "its log's end", first.last().number("certificate"), first.certificate().Value)
		expect.Near(t, "its log's middle", first.rows()[8].number("certificate_delta"), 0.01*share/90, 1e-12)
	}
	alone := folder{t: t, path: filepath.Join(t.TempDir(), "copy")}
	expect.Success(t, os.CopyFS(alone.path, os.DirFS(first.path)))
	expect.Equal(t, "a copy, in bound", boundRows(t, "", alone.path)["certificate"].number("value"),
		first.certificate().Value)
	expect.Contains(t, alone.again(exitFinished, "train --steps 12").stdout, "the choice among 8 runs")

	// A run whose files could not be restated, since it was at work, reads the number from its sweep.
	out.write(store.HistoryFile, out.file(store.HistoryFile)+"another\n")
	expect.Contains(t, boundRows(t, "", first.path)["certificate"]["reasons"], "the choice among 9 runs")
	expect.Contains(t, first.again(exitFinished, "train --steps 12").stdout, "the choice among 9 runs")
	expect.Near(t, "its log then", first.rows()[8].number("certificate_delta"), 0.01*0.05/27/90, 1e-12)
}

func TestAKnownSetsConstantsArePaidFor(t *testing.T) {
	nats := 2 * math.Log(1e4)
	run := trainInto(t, exitFinished, pacBayes+" --n 200 --model pool:4")
	c := run.certificate()
	expect.Equal(t, "paid nats", run.summary()["certificate"].(map[string]any)["paid_nats"], any(nats))
	expect.Near(t, "trained on them", c.Value, bounds.Certificate(c.Errors, 200, float64(*c.LogRatio)+nats, 0.0495),
		1e-12)
	expect.Equal(t, "in bound", boundRows(t, "", run.path)["certificate"].number("value"), c.Value)
	expectSpent(t, "held out", trainInto(t, exitFinished, holdingOut+"--steps 5 --normalize standard").certificate(),
		0.0495e-8)
	expect.Equal(t, "without them", trainInto(t, exitFinished, holdingOut+"--steps 5").certificate().PaidNats, 0)
}

func TestSeedsThatDrawTheirOwnTestSetsAreOneExperiment(t *testing.T) {
	data := tableOf(t, func(i int) string { return fmt.Sprint(i/20%2, ",", pixelsOf(i)) })
	out := trainInto(t, exitFinished, "sweep --test-share 0.25 --index 0-1 --data "+filepath.Join(data, "train.csv"),
		append(strings.Fields(onOwnData)[1:], sweepFile(t, "seeds = 2"))...)
	first, second := out.inner("seed=0"), out.inner("seed=1")
	indices := func(run folder) (all []string) {
		for _, example := range run.table("examples.csv") {
			expect.Equal(t, "the label of that row of the file", example["original_label"],
				fmt.Sprint(int(example.number("index"))/20))
			all = append(all, example["index"])
		}
		return slices.Sorted(slices.Values(all))
	}
	expect.Equal(t, "sizes, and whether they train on the same",
		[]any{len(indices(first)), slices.Equal(indices(first), indices(second))}, []any{30, false})
	expect.Equal(t, "seeds", boundRows(t, "", out.path)["Theorem 9"]["seeds"], "2")
	genbound(t, exitFinished, "robustness --device cpu --rounds 1 --iterations 2", second.path)
	wrong := slices.DeleteFunc(second.table("robustness/distances.csv"), func(r row) bool { return r.number("q") > 0 })
	expect.Near(t, "the attack has the run's test set", 1+float64(len(wrong))/10, 2-second.last().number("test_acc"),
		1e-12)
}

func TestARunThatIsAtWorkWhileItsSweepGrowsPaysWhenItEnds(t *testing.T) {
	out := folder{t: t, path: t.TempDir()}
	out.write(store.PlanFile, "mine\n")
	run := out.inner("mine")
	p := start(t, "", holdingOut+"--eval-every 1 --steps 1e9 --out", run.path).await("model:")
	out.write(store.PlanFile, "mine\nanother\n")
	expect.Success(t, p.Process.Signal(os.Interrupt))
	status, _ := p.finish()
	expect.Equal(t, "status and runs", [2]int{status, int(run.certificate().Choices)}, [2]int{exitStopped, 2})
	expect.Near(t, "its first row's share", run.rows()[0].number("certificate_delta"), 0.01*0.05/2/2, 1e-12)
}
