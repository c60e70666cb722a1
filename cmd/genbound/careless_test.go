package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/expect"
	"genbound/internal/store"
)

// A careless user has a file with copies in it, adds seeds, extends the runs, and quotes the least figure that anything
// shows as valid. The labels are coin flips, so a figure below ½ is false.
//
// So that a dozen trials show a fault, δ is 0.4 and 8 examples are held out. Then at most 1 − (1 − 9/256)⁴ = 0.13 of
// the users are misled, and over 0.7 if the steps or the seeds are free. GENBOUND_TEST_TRIALS asks for more trials, at
// δ = 0.05 and with 100 held out, where the certificate is nearly tight.
func TestACarelessUserIsRarelyMisled(t *testing.T) {
	given, delta, heldOut := os.Getenv("GENBOUND_TEST_TRIALS"), 0.4, "8"
	if given != "" {
		delta, heldOut = 0.05, "100"
	}
	for _, c := range []struct {
		flags         string
		trials        string
		copies, width int
	}{
		{"--lr 0.01 --sigma-formula 2^t --holdout " + heldOut, "12", 2, 10},  // each step is a fresh guess
		{"--certify --init zero --nats-per-step 2 --sigma 0.1", "2", 10, 90}, // it learns the rows by heart
	} {
		trials, err := strconv.Atoi(cmp.Or(given, c.trials))
		expect.Success(t, err)
		misled := 0
		for trial := range uint64(trials) {
			rows := slices.Repeat(coinFlips(trial, 240/c.copies, c.width), c.copies)
			flags := fmt.Sprintf("--device cpu --threads 1 --model out --batch full --eval-every 1 --delta %g --seed "+
				"%d %s%s", delta, 100*trial, c.flags, dataFlags(t, rows, coinFlips(1e6+trial, 4, c.width)))
			if !(leastQuoted(t, flags) >= 0.5) {
				misled++
			}
		}
		t.Logf("%s: misled in %d of %d trials, at δ = %g", c.flags, misled, trials, delta)
		expect.Equal(t, "misled in at most δ of the trials", float64(misled) <= delta*float64(trials), true)
	}
}

var (
	firstAdvice = regexp.MustCompile(`give (--repeats \w+)`)
	quotedValue = regexp.MustCompile(`is at most (\d\.\d+)`)
)

// leastQuoted goes through one user's commands, and then looks everywhere.
func leastQuoted(t *testing.T, flags string) float64 {
	t.Helper()
	out, file := folder{t: t, path: t.TempDir()}, sweepFile(t, "")
	sweep := func(more string) (status int, log string) {
		var text strings.Builder
		args := append(strings.Fields("genbound sweep "+flags+" "+more), "--out", out.path, file)
		return execute(t.Context(), args, &text, &text), text.String()
	}
	if status, log := sweep("--steps 6 --index 0"); status != exitFinished {
		flags += " " + firstAdvice.FindStringSubmatch(log)[1]
	}
	for _, more := range []string{"--steps 6 --index 0", "--steps 6 --seeds 4 --index 0-3",
		"--steps 12 --seeds 4 --index 2-3"} {
		status, log := sweep(more)
		expect.Equal(t, log, status, exitFinished)
	}

	var figures []float64
	texts := ""
	folders, err := store.Find([]string{out.path}, nil)
	expect.Success(t, err)
	for _, path := range folders {
		run := folder{t: t, path: path}
		texts += run.file("summary.json")
		for _, r := range run.rows() {
			if r["certificate_condition"] == "holds" {
				figures = append(figures, r.number("certificate"))
			}
		}
	}
	for _, path := range append(folders, out.path) {
		text, _ := genbound(t, exitFinished, "bound --format json", path)
		var tables []struct{ Certificates []store.Certificate }
		expect.Success(t, json.Unmarshal([]byte(text), &tables))
		for _, c := range tables[0].Certificates {
			if c.Condition == bounds.Holds {
				figures = append(figures, c.Value)
			}
		}
	}
	for _, match := range quotedValue.FindAllStringSubmatch(texts, -1) {
		figures = append(figures, row{"": match[1]}.number(""))
	}
	return slices.Min(figures)
}
