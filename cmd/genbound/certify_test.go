package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/classifier"
	"genbound/internal/expect"
	"genbound/internal/store"
)

const (
	planned = "certify --device cpu --threads 1 --steps 200 "
	// onPictures has every kind of state and payment.
	onPictures = planned + "--data sample --n 300 --log-every 7 "
)

func overlapping(label int) float64 { return 0.4 * apart(label) }

// The labels are coin flips, so a certificate below ½ is false. GENBOUND_TEST_TRIALS asks for more runs.
func TestCertifyCoversTheTrueError(t *testing.T) {
	trials, err := strconv.Atoi(cmp.Or(os.Getenv("GENBOUND_TEST_TRIALS"), "10"))
	expect.Success(t, err)
	identity := func(seed uint64) (rows []string) {
		flips := rand.New(rand.NewPCG(seed, 1))
		for i := range 200 {
			rows = append(rows, fmt.Sprint(flips.IntN(2), strings.Repeat(",0", i), ",1", strings.Repeat(",0", 199-i)))
		}
		return rows
	}
	for name, draw := range map[string]func(seed uint64) []string{
		"the identity matrix": identity, "normal values": func(seed uint64) []string {
			return coinFlips(seed, 200, 1000)
		},
	} {
		var wrong, wrongIfHalved int
		least, sum := 1.0, 0.0
		for trial := range uint64(trials) {
			c := trainInto(t, exitFinished, fmt.Sprint(planned, "--steps 600 --seed ", trial, " --data"),
				writeTable(t, draw(trial))).certificate()
			if least, sum = min(least, c.Value), sum+c.Value; !(c.Value >= 0.5) {
				wrong++
			}
			if bounds.Certificate(c.Errors, c.Examples, float64(*c.LogRatio)/2, c.Spent) < 0.5 {
				wrongIfHalved++
			}
		}
		t.Logf("%s: %d of %d below ½, and %d with Λ halved; mean %.3f, least %.3f", name, wrong, trials,
			wrongIfHalved, sum/float64(trials), least)
		expect.Equal(t, name+": false in under 5% of the runs", 20*wrong < trials, true)
		expect.Equal(t, name+": tight enough to show a wrong Λ", 2*wrongIfHalved > trials, true)
	}
}

func TestCertifyPaysForItsScalesAndItsFrontEnd(t *testing.T) {
	for flags, choices := range map[string]float64{"": 3, "--features scattering": 1, "--model pool:4,fc:8": 1} {
		run := trainInto(t, exitFinished, onPictures+flags)
		c, scales := run.certificate(), run.header().Summary.Scales
		expect.Equal(t, flags+": it learned scales", len(scales) >= 2, true)
		paid := float64(len(scales))*math.Log(32) + math.Log(choices)
		expect.Near(t, flags+": paid nats", c.PaidNats, paid, 1e-12)
		expect.Near(t, flags+": certificate", c.Value,
			bounds.Certificate(c.Errors, 300, run.last().number("log_ratio")+paid, 0.99*0.05/float64(c.Tries)), 1e-9)
		for _, r := range run.rows() {
			expect.Equal(t, "step "+r["step"]+" has a certificate", r["certificate"] != "", r["step"] == "200")
		}
	}
}

func (f folder) centring() string {
	f.t.Helper()
	_, metadata, err := store.ReadWeights(filepath.Join(f.path, store.WeightsFile))
	expect.Success(f.t, err)
	return metadata[classifier.CentringKey]
}

// A row is changed in turn. It may move the centre or the count, and never both.
func TestSetAsideExamplesCentreAndAreNotCounted(t *testing.T) {
	rows := drawRows(1, 24, 2, apart)
	certify := func(rows []string) folder {
		return trainInto(t, exitFinished, planned+"--steps 20 --set-aside 5 --data", writeTable(t, rows))
	}
	first := certify(rows)
	expect.Equal(t, "counted", first.certificate().Examples, 19)
	expect.Equal(t, "set aside", first.header().Summary.Data.SetAside, 5)
	var aside []float64
	for i, row := range rows {
		changed := slices.Clone(rows)
		changed[i] = row[:2] + "9.5,9.5"
		if certify(changed).centring() != first.centring() {
			value, err := strconv.ParseFloat(strings.Split(row, ",")[1], 64)
			expect.Success(t, err)
			aside = append(aside, value)
		}
	}
	expect.Equal(t, "rows that move the centre", len(aside), 5)
	var centring classifier.Centring
	expect.Success(t, json.Unmarshal([]byte(first.centring()), &centring))
	sum := 0.0
	for _, value := range aside {
		sum += value
	}
	expect.Near(t, "the centre", float64(centring.Centre[0]), sum/5, 1e-5)
}

func TestCertifyResumesToTheSameBytes(t *testing.T) {
	for _, flags := range []string{"", "--model conv:2:5:stride=4,norm:1,fc:6 --save-at 0,77"} {
		line := onPictures + flags
		whole, run := trainInto(t, exitFinished, line), trainInto(t, exitStopped, line+" --time-limit 1ns")
		table, _ := genbound(t, exitFinished, "bound", run.path)
		expect.Contains(t, table, "no certificate before its last step")
		for range 4 { // past the end of the planning
			run = run.again(exitStopped, line+" --threads 2 --time-limit 1ns")
		}
		expect.Contains(t, run.again(exitFinished, "certify").stderr, "resuming at step")
		expectSameRun(t, run, whole)
		expect.Equal(t, "certificate", run.certificate(), whole.certificate())
		expect.Contains(t, run.again(exitFinished, line).stderr, "nothing to do")
		expect.Contains(t, run.again(exitUsage, line+" --steps 300").stderr, "--steps")
	}
}

func TestEveryOutputHasTheSentenceOfCertify(t *testing.T) {
	train := writeTable(t, drawRows(1, 300, 3, overlapping))
	for flags, measured := range map[string]bool{"": false, " --test-share 0.2": true} {
		run := trainInto(t, exitFinished, planned+"--data "+train+flags)
		sentence := run.certificate().Sentence
		expect.Equal(t, "it has a test error", strings.Contains(sentence, "measured test error"), measured)
		report := folder{t: t, path: t.TempDir()}
		for _, command := range []string{"bound", "bound --format csv", "report --y log_ratio --out " + report.path} {
			stdout, _ := genbound(t, exitFinished, command, run.path)
			expect.Contains(t, stdout, sentence)
		}
		expect.Contains(t, run.stdout, sentence)
		expect.Contains(t, svgText(t, report.file("figure.svg")), "Error while planning", "Nats spent", "Certificate")
		nats := slices.DeleteFunc(report.table("curves.csv"), func(r row) bool { return r["quantity"] != "log_ratio" })
		expect.Equal(t, "the curve's end", nats[len(nats)-1]["value"], run.last()["log_ratio"])
	}
}

func TestASweepOfCertifyPaysForAllItsRuns(t *testing.T) {
	data := writeTable(t, drawRows(1, 300, 3, overlapping))
	file := sweepFile(t, "[certify]\nfeatures = 'auto'\n[grid]\nsteps = [50, 100]\n")
	swept := trainInto(t, exitFinished, "sweep --device cpu --seeds 2 --data "+data, file)
	expect.Equal(t, "choices", swept.inner("steps=50_seed=1").certificate().Choices, 4)
	swept = swept.again(exitFinished, "sweep --device cpu --seeds 3 --data "+data, file)
	least := 1.0
	for _, name := range []string{"50_seed=0", "50_seed=1", "50_seed=2", "100_seed=0", "100_seed=1", "100_seed=2"} {
		c := swept.inner("steps=" + name).certificate()
		expect.Near(t, name, c.Value, bounds.Certificate(c.Errors, 270, float64(*c.LogRatio), 0.99*0.05/6), 1e-12)
		least = min(least, c.Value)
	}
	expect.Contains(t, swept.stdout, "is at most "+roundedUp(least))
	expect.Contains(t, trainInto(t, exitUsage, "sweep", sweepFile(t, "certify = true")).stderr, "put it under [train]")
}

func TestCertifyCountsRepeatsAsErrorsAndCanBeRefuted(t *testing.T) {
	rows := drawRows(1, 400, 8, apart)
	c := trainInto(t, exitFinished, planned+"--data", writeTable(t, append(rows, rows[:3]...))).certificate()
	expect.Contains(t, c.Sentence, "the repeats, which count as errors")
	expect.Equal(t, "errors", c.Errors >= 3, true)
	expect.Contains(t, trainInto(t, exitUsage, planned+"--data", writeTable(t, append(rows, rows...))).stderr,
		"--repeats drop")

	refuted := trainInto(t, exitFinished, planned+dataFlags(t, rows, coinFlips(2, 100, 8)))
	expect.Contains(t, refuted.stdout, "There is no valid certificate", "the test set refutes it")
	expect.Equal(t, "the log's certificate", refuted.last()["certificate"], "")
}

func TestCertifyOnOddTables(t *testing.T) {
	rows := drawRows(1, 200, 3, apart)
	each := func(suffix string) (changed []string) {
		for _, row := range rows {
			changed = append(changed, row+suffix)
		}
		return changed
	}
	for name, table := range map[string][]string{
		"constant columns": each(",0,1e30"), "a class with one example": append(each(""), "2,9,9,9"),
		"an outlier": append(each(""), "1,3e38,-3e38,0"),
	} {
		c := trainInto(t, exitFinished, planned+"--data", writeTable(t, table)).certificate()
		expect.Equal(t, fmt.Sprint(name, ": ", c.Value, " is valid and of use"),
			c.Condition == bounds.Holds && c.Value < 0.25, true)
	}
	for advice, table := range map[string][]string{
		"has learned little": coinFlips(1, 200, 3), "too few to prove it": rows[:9],
	} {
		expect.Contains(t, trainInto(t, exitFinished, planned+"--data", writeTable(t, table)).stdout,
			"no better than always guessing the commonest class", advice)
	}
	line := planned + "--out " + t.TempDir() + " --data "
	expectUsageErrors(t, map[string]string{
		line + writeTable(t, rows[:5]):                         "at least 8 examples",
		line + writeTable(t, append(each(""), "1,inf,0,0")):    "not finite",
		line + writeTable(t, rows) + " --set-aside 198":        "lower --set-aside",
		line + tinyData(t) + " --normalize standard":           "statistics from the counted examples",
		line + "sample --model conv:10:28:act=none,end":        "needs a dense last layer",
		line + "sample --features scattering --normalize none": "--features takes pixels/255",
	})
}

// Ten times MNIST's 60,000 examples, with the default number of steps.
func BenchmarkCertifyAtTenTimesTheExamples(b *testing.B) {
	for b.Loop() {
		var seconds, megabytes [2]float64
		for i, count := range []int{60_000, 600_000} {
			b.StopTimer()
			data := randomPictures(b, count)
			b.StartTimer()
			start := b.Elapsed()
			megabytes[i] = peakMegabytes(b, "certify --device cpu --features scattering --data", data, "--out",
				b.TempDir())
			seconds[i] = (b.Elapsed() - start).Seconds()
		}
		b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
		b.ReportMetric(megabytes[1]/megabytes[0], "memory-ratio")
		b.ReportMetric(megabytes[1], "peak-MB")
	}
}

// randomPictures is a folder in MNIST's format, without a test set.
func randomPictures(b *testing.B, count int) string {
	b.Helper()
	path, draws := b.TempDir(), rand.NewChaCha8([32]byte{})
	for name, sizes := range map[string][]int{"images-idx3": {count, 28, 28}, "labels-idx1": {count}} {
		content, values := []byte{0, 0, 8, byte(len(sizes))}, 1
		for _, size := range sizes {
			content, values = binary.BigEndian.AppendUint32(content, uint32(size)), values*size
		}
		body := make([]byte, values)
		_, _ = draws.Read(body)
		for i := 0; len(sizes) == 1 && i < count; i++ {
			body[i] %= 10
		}
		expect.Success(b, os.WriteFile(filepath.Join(path, "train-"+name+"-ubyte"), append(content, body...), 0o644))
	}
	return path
}
