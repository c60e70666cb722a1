package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"genbound/internal/expect"
)

var resumable = stateful + methods["momentum"] + " --steps "

// stoppedTwice has a checkpoint at step 25 and the one before at step 12.
func stoppedTwice(t *testing.T) folder {
	t.Helper()
	return trainInto(t, exitFinished, resumable+"12").again(exitFinished, resumable+"25")
}

func TestDamageIsMendedFromWhatIsSound(t *testing.T) {
	want := trainInto(t, exitFinished, resumable+"40")
	for _, c := range []struct {
		file   string
		damage func(string) string // nil deletes it
		says   []string
	}{
		{"checkpoint", func(s string) string { return s[:len(s)/2] },
			[]string{"checksum", "going back to checkpoint.previous", "step 12 of"}},
		{"checkpoint", func(s string) string { return s[:2000] + string(s[2000]^1) + s[2001:] },
			[]string{"checksum", "step 12 of"}},
		{"checkpoint", func(string) string { return "" }, []string{"checksum", "step 12 of"}},
		{"checkpoint", nil, []string{"step 12 of"}},
		{"checkpoint.previous", func(string) string { return "junk" }, []string{"step 25 of"}},
		{"steps.csv", func(s string) string { return s + "27,0.00" }, []string{"half-written row", "step 25 of"}},
		{"steps.csv", func(s string) string { return s[:len(s)-9] }, []string{"half-written row", "step 25 of"}},
		{"steps.csv", func(s string) string { return strings.Replace(s, "\n18,", "\n19,", 1) },
			[]string{"no longer starts with", "step 12 of"}},
		{"summary.json", nil, []string{"step 25 of"}},
		{"config.toml", nil, []string{"step 25 of"}},
	} {
		run := stoppedTwice(t)
		if c.damage == nil {
			expect.Success(t, os.Remove(filepath.Join(run.path, c.file)))
		} else {
			run.write(c.file, c.damage(run.file(c.file)))
		}
		expect.Contains(t, run.again(exitFinished, resumable+"40").stderr, c.says...)
		expectSameRun(t, run, want)

		run.write("checkpoint", "")
		expect.Contains(t, run.again(exitFinished, resumable+"41").stderr, "going back") // so what was kept is sound
	}
}

func TestWhatCannotBeResumedIsLeftAlone(t *testing.T) {
	other := trainInto(t, exitFinished, resumable+"12 --lr 0.02")
	for _, c := range []struct {
		flags  string
		change func(folder)
		says   string
	}{
		{"--lr 0.02 --seed 3", nil, "(--lr was 0.01 and is now 0.02, --seed was 0 and is now 3)"},
		{"--data-seed 1", nil, "--data-seed was 0 and is now 1"},
		{"--log-every 1", nil, "--log-every was 3"},
		{"--n 30 --data " + tinyData(t), nil, "on other data"},
		{"--lr 0.02", func(f folder) { f.write("config.toml", other.file("config.toml")) }, "--lr was 0.01"},
		{"", func(f folder) { f.write("checkpoint", "x"); f.write("checkpoint.previous", "y") }, "Nothing was changed"},
		{"", func(f folder) { f.write("steps.csv", "") }, "Nothing was changed"},
		{"", func(f folder) { f.write("summary.json", "{") }, "delete it and the run goes on"},
		{"", func(f folder) { f.write("summary.json", `{"format_version": 2}`) }, "format version 2"},
		{"", func(f folder) {
			_, _ = os.Remove(filepath.Join(f.path, "checkpoint")),
				os.Remove(filepath.Join(f.path, "checkpoint.previous"))
		}, "no checkpoint to go on from"},
	} {
		run := stoppedTwice(t)
		if c.change != nil {
			c.change(run)
		}
		before := run.files()
		expect.Contains(t, run.again(exitUsage, resumable+"40 "+c.flags).stderr, c.says)
		expect.Equal(t, c.says+": files", run.files(), before)
	}

	for _, name := range []string{"config.toml", "steps.csv", "weights.safetensors"} {
		foreign := folder{t: t, path: t.TempDir()}
		foreign.write(name, "mine")
		expect.Contains(t, foreign.again(exitUsage, resumable+"5").stderr, "never overwritten")
		expect.Equal(t, "files", foreign.files(), map[string]string{name: "mine"})
	}
}

func TestTheIdentityIgnoresWhereAndHowARunIsDone(t *testing.T) {
	first, second := tinyData(t), tinyData(t)
	run := trainInto(t, exitFinished, stateful+noisy+" --n 8 --steps 4 --data", first)
	run = run.again(exitFinished, stateful+noisy+" --n 8 --batch full --lr 1e-2 --data-seed 0 --threads 3 "+
		"--checkpoint-every 1h --steps 6 --data", second)
	expect.Contains(t, run.stderr, "resuming at step 4")
}

func TestAFullDiskLosesNothing(t *testing.T) {
	want := trainInto(t, exitFinished, resumable+"600")
	// The largest file that may be written.
	for kibibytes, file := range map[string]string{"6": "checkpoint", "40": "steps.csv"} {
		run := trainInto(t, exitFinished, resumable+"2")
		status, log := start(t, "ulimit -f "+kibibytes, resumable+"600 --checkpoint-every 1 --out", run.path).finish()
		expect.Equal(t, "status", status, exitFailed)
		expect.Contains(t, log, "cannot write "+file+": file too large", "the same command goes on from step")
		expect.Equal(t, "the log ends in a whole row", strings.HasSuffix(run.file("steps.csv"), "\n"), true)
		genbound(t, exitFinished, "bound", run.path)
		expectSameRun(t, run.again(exitFinished, resumable+"600"), want)
	}
}

func TestAReadOnlyFolder(t *testing.T) {
	run := stoppedTwice(t)
	before := run.files()
	expect.Success(t, os.Chmod(run.path, 0o555))
	defer func() { expect.Success(t, os.Chmod(run.path, 0o755)) }()
	setup := ""
	if os.Geteuid() == 0 { // who may write anywhere
		setup = `exec setpriv --bounding-set -dac_override "$0" "$@"`
	}
	status, log := start(t, setup, resumable+"40 --out", run.path).finish()
	expect.Equal(t, "status", status, exitUsage)
	expect.Contains(t, log, "cannot write the run", "permission denied")
	status, _ = start(t, setup, resumable+"25 --out", run.path).finish()
	expect.Equal(t, "status with nothing to do", status, exitFinished)
	expect.Equal(t, "files", run.files(), before)
}

func TestTwoProcessesOnOneFolder(t *testing.T) {
	run := folder{t: t, path: t.TempDir()}
	first := start(t, "", resumable+"1e9 --out", run.path).await("violated")
	expect.Success(t, first.Process.Signal(syscall.SIGSTOP)) // alive, though it shows no sign of it
	expect.Contains(t, run.again(exitUsage, resumable+"1e9").stderr, "another process is at work", "wait for it")

	// A process on another node would take the folder over after a while.
	locks, _ := filepath.Glob(filepath.Join(run.path, ".lock-*"))
	expect.Equal(t, "locks", len(locks), 1)
	expect.Success(t, os.Remove(locks[0]))
	expect.Success(t, first.Process.Signal(syscall.SIGCONT))
	status, log := first.finish()
	expect.Equal(t, "status", status, exitFailed)
	expect.Contains(t, log, "another process took it over")
	expect.Equal(t, "it left the summary to its successor", run.summary()["status"], "running")
}
