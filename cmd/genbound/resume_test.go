package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"genbound/internal/expect"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// stateful has every kind of state that a checkpoint must carry, and rows that span checkpoints.
const stateful = "train --device cpu --threads 1 --model pool:4,fc:6 --n 60 --batch 8 --lr 0.01 --lr-decay 0.99 " +
	"--lr-every 7 --clip 2 --log-every 3 --eval-every 10 --examples --layer-norms --save-at 0,2 "

var methods = map[string]string{
	"langevin": "--beta 1e5 --weight-decay 0.1 --probe 5",
	"laplace":  "--sigma 0.01 --noise laplace --sigma-decay 0.9 --sigma-every 9 --sigma-min 0.005 --average ema:0.9",
	"momentum": noisy + " --method momentum --average mean",
	"nesterov": noisy + " --method nesterov --batch full",
	"certify":  noisy + " --certify --twins 20 --corrupt 0.2",
	"adam":     noisy + " --method adam --augment crop:2,flip --objective squared --twins 20",
	"holdout":  noisy + " --holdout 9",
	"entropy":  entropy + " --entropy-inner-steps 7 --average from:2",
}

func (f folder) again(status int, line string, more ...string) folder {
	f.t.Helper()
	f.stdout, f.stderr = genbound(f.t, status, line, append(more, "--out", f.path)...)
	return f
}

// files is everything in the folder, by name.
func (f folder) files() map[string]string {
	f.t.Helper()
	files := map[string]string{}
	expect.Success(f.t, fs.WalkDir(os.DirFS(f.path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = f.file(name)
		}
		return err
	}))
	return files
}

func (f folder) header() *stored.Saved {
	f.t.Helper()
	header, err := stored.Read(f.path)
	expect.Success(f.t, err)
	return header
}

// plannedAs is a new folder. If the run has certificates, which depend on where it was first planned to end, the
// folder has one that was planned likewise and has done its first step.
func plannedAs(run folder, line string) folder {
	run.t.Helper()
	fresh := folder{t: run.t, path: run.t.TempDir()}
	if budget := run.header().Summary.Budget; budget != nil {
		fresh.again(exitStopped, line+fmt.Sprint(" --time-limit 1ns --steps ", budget.PlannedStep))
	}
	return fresh
}

// expectSameRun wants the same files, and the same bytes in all but those that record the stops. A run with
// certificates also keeps the network of each earlier end.
func expectSameRun(t *testing.T, got, want folder) {
	t.Helper()
	gotFiles, wantFiles := got.files(), want.files()
	if summary := got.header().Summary; summary.Budget != nil {
		for _, segment := range summary.Segments {
			if name := store.WeightsNamed(segment.FromStep); wantFiles[name] == "" {
				delete(gotFiles, name)
			}
		}
	}
	expect.Equal(t, "number of files", len(gotFiles), len(wantFiles))
	for name, content := range wantFiles {
		if strings.HasSuffix(name, ".csv") || strings.HasSuffix(name, ".safetensors") {
			expect.Equal(t, name+" is the same", gotFiles[name] == content, true)
		}
	}
	expect.Equal(t, "bounds", got.summary()["bounds"], want.summary()["bounds"])
}

func TestExtendingARunGivesTheLongerRun(t *testing.T) {
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			run := trainInto(t, exitFinished, stateful+method+" --steps 2")
			for _, steps := range []string{"6", "10", "11", "30", "44"} { // on and off the rows and the evaluations
				run = run.again(exitFinished, stateful+method+" --threads 2 --steps "+steps)
			}
			expect.Contains(t, run.stderr, "resuming at step 30 of 44")
			expectSameRun(t, run, plannedAs(run, stateful+method).again(exitFinished, stateful+method+" --steps 44"))
			segments := run.header().Summary.Segments
			expect.Equal(t, "segments", fmt.Sprint(len(segments), segments[3].FromStep, segments[3].ToStep), "6 10 11")

			before := run.files()
			expect.Contains(t, run.again(exitFinished, stateful+method+" --steps 44").stderr, "nothing to do")
			expect.Contains(t, run.again(exitUsage, stateful+method+" --steps 43").stderr, "already at step 44")
			expect.Equal(t, "a finished run is left alone", run.files(), before)
		})
	}
}

// GENBOUND_TEST_KILLS sets the number of kills for each method.
func TestKillsChangeNothing(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("GENBOUND_TEST_KILLS"), "5"))
	expect.Success(t, err)
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			moments := rand.New(rand.NewPCG(1, uint64(len(method))))
			run, line := folder{t: t, path: t.TempDir()}, stateful+method+" --checkpoint-every 1 --steps "
			steps, inCheckpoint := int64(20), 0
			for killed := 0; killed < kills; {
				// Some runs are killed in their set-up, some near their end, and the rest in the middle.
				kind := moments.IntN(4)
				p := start(t, "", line+fmt.Sprint([]int64{steps, steps, 1e9, 1e9}[kind]), "--out", run.path)
				if p.await("device:"); kind > 0 {
					p.await("model:")
				}
				time.Sleep(time.Duration(moments.Int64N(int64(60 * time.Millisecond))))
				_ = p.Process.Kill()
				switch status, log := p.finish(); status {
				case -1:
					killed++
				case exitFinished:
				default:
					t.Fatalf("status %d: %s", status, log)
				}
				if halfWritten, _ := filepath.Glob(filepath.Join(run.path, ".checkpoint*")); halfWritten != nil {
					inCheckpoint++
				}
				if header, err := stored.Read(run.path); err == nil {
					steps = max(steps, header.Reached()+17)
				}
			}
			t.Logf("%d kills over %d steps, %d of them while a checkpoint was being written", kills, steps,
				inCheckpoint)
			expectSameRun(t, run.again(exitFinished, line+fmt.Sprint(steps)),
				plannedAs(run, stateful+method).again(exitFinished, stateful+method+fmt.Sprint(" --steps ", steps)))
		})
	}
}

func TestSignalsAndTheTimeLimitSaveAndExitWith75(t *testing.T) {
	run, line := folder{t: t, path: t.TempDir()}, stateful+methods["momentum"]+" --steps "
	var reached int64
	for signal, name := range map[syscall.Signal]string{
		syscall.SIGTERM: "SIGTERM", syscall.SIGINT: "SIGINT", syscall.SIGUSR1: "SIGUSR1", syscall.SIGUSR2: "SIGUSR2",
		0: "time limit",
	} {
		var p *process
		if signal == 0 {
			p = start(t, "", line+"1e9 --time-limit 1ns --out", run.path)
		} else {
			p = start(t, "", line+"1e9 --out", run.path).await("violated")
			expect.Success(t, p.Process.Signal(signal))
			if signal == syscall.SIGUSR1 {
				_ = p.Process.Signal(syscall.SIGUSR1) // as Slurm may
			}
		}
		status, log := p.finish()
		expect.Equal(t, name, status, exitStopped)
		expect.Contains(t, log, name, "The same command goes on")
		header := run.header()
		expect.Equal(t, "status", header.Summary.Status, store.Interrupted)
		expect.Equal(t, "no step is lost", header.Summary.Segments[len(header.Summary.Segments)-1].FromStep, reached)
		expect.Equal(t, "the time limit allows a step", signal != 0 || header.Reached() > reached, true)
		reached = header.Reached()
		expect.Equal(t, "last row", run.last()["step"], fmt.Sprint(reached))
	}
	line += fmt.Sprint(reached + 5)
	expectSameRun(t, run.again(exitFinished, line), trainInto(t, exitFinished, line))
}

// The folders in testdata/format-1 are as a release wrote them. Never write them again.
func TestFormat1Resumes(t *testing.T) {
	for name, savedStep := range map[string]int{"finished": 14, "interrupted": 8} {
		run := folder{t: t, path: t.TempDir()}
		expect.Success(t, os.CopyFS(run.path, os.DirFS("testdata/format-1/"+name)))
		stdout, _ := genbound(t, exitFinished, "report --out "+t.TempDir(), run.path)
		expect.Contains(t, stdout, "The report is")
		saved, config := run.rows(), filepath.Join("testdata/format-1", name, "config.toml")

		run = run.again(exitFinished, "train --steps 25 --time-limit 1h --config", config)
		expect.Contains(t, run.stderr, fmt.Sprintf("resuming at step %d of 25", savedStep))
		expect.Equal(t, "saved rows", run.rows()[:len(saved)-1], saved[:len(saved)-1])
		expectNearlySameRun(t, run, trainInto(t, exitFinished, "train --steps 25 --time-limit 1h --config", config))
	}
}

// newerColumns are those that a stored run may lack, or have no figures for.
var newerColumns = []string{"assumptions", "grad_sq_sum", "twin_square", "cmi_square", "bound_twin_error",
	"bound_cmi_error"}

// expectNearlySameRun allows for the rounding of other kernels.
func expectNearlySameRun(t *testing.T, got, want folder) {
	t.Helper()
	for _, name := range []string{"steps.csv", "examples.csv"} {
		gotRows, wantRows := got.table(name), want.table(name)
		expect.Equal(t, "rows", len(gotRows), len(wantRows))
		for i, wantRow := range wantRows[:min(len(gotRows), len(wantRows))] {
			for column, cell := range wantRow {
				// a log keeps the columns it began with
				if gotRows[i][column] == "" && slices.Contains(newerColumns, column) {
					continue
				}
				if isCount := strings.Contains(column, "acc") || column == "gen_error"; gotRows[i][column] != cell &&
					!isCount {
					expect.Near(t, fmt.Sprint(name, " ", column, " ", i), gotRows[i].number(column),
						wantRow.number(column), 1e-4)
				}
			}
		}
	}
}
