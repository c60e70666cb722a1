package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestTheRunFolder(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "42")
	run := trainInto(t, exitFinished, small+" --sigma-ratio 0.5 --lr-decay 0.5 --lr-every 4 --corrupt 0.5")
	expect.Contains(t, run.file("steps.csv"),
		"step,lr,sigma,batch_loss,grad_sq_mean,grad_variance,grad_norm_max,clipped_fraction,"+
			"term_sum,a_sum,variance_sum,mixture_sum,bound,condition,bound_variance,bound_mixture,"+
			"train_loss,train_acc,test_loss,test_acc,test_acc_clean,gen_error,assumptions\n"+
			"0,,,,,,,,0,0,0,0,0,unchecked,0,0,2.")

	const n, b, a = 200.0, 20.0, 4.0
	rows, terms, variances := run.rows(), 0.0, 0.0
	expect.Equal(t, "rows", len(rows), 13)
	for step, r := range rows[1:] {
		step++
		terms, variances = terms+a*r.number("grad_sq_mean"), variances+a*r.number("grad_variance")
		for column, want := range map[string]float64{
			"step": float64(step), "lr": 0.05 / float64(int(1)<<(step/4)), "sigma": r.number("lr") / 2,
			"a_sum": a * float64(step), "term_sum": terms, "mixture_sum": n / b * terms,
			"variance_sum": b * variances / (2 * n * (b - 1) * (b - 1)), "bound": 8.12 / n * math.Sqrt(terms),
			"bound_variance": math.Sqrt(r.number("variance_sum")), "bound_mixture": math.Sqrt(n/b*terms/2) / n,
		} {
			expect.Near(t, column, r.number(column), want, 1e-12)
		}
		expect.Equal(t, "evaluated", r["gen_error"] != "", step%5 == 0 || step == 12)
	}
	last := rows[12]
	expect.Equal(t, "gen_error", last.number("gen_error"), last.number("train_acc")-last.number("test_acc"))
	expect.Equal(t, "clean accuracy is higher", last.number("test_acc_clean") > last.number("test_acc"), true)

	summary := run.summary()
	expect.Equal(t, "status", summary["status"], "finished")
	expect.Equal(t, "last bound", summary["last"].(map[string]any)["bound"], any(last.number("bound")))
	expect.Contains(t, run.file("summary.json"), `"job_id": "42"`, `"device": "cpu (`, `"fingerprint": "`,
		`"vacuous": true`)
	expect.Contains(t, run.file("weights.safetensors"), `"layers":"fc:16,out"`, "0.1307",
		`"fc2.weight":{"dtype":"F32","shape":[10,16]`)
	expect.Contains(t, run.stdout, "Theorem 11 ", "vacuous; condition violated", "at step 1 a gradient of norm",
		"variance bound", "mixture bound")
	expect.Contains(t, run.stderr, "device: cpu", "warning: the condition of Theorem 11 is violated")
}

func TestConditionsAndTheorems(t *testing.T) {
	for flags, want := range map[string]struct {
		condition string
		constant  float64
	}{
		"--sigma 0.01 --batch full":              {"holds", 2 * math.Sqrt2},
		"--sigma 0.01 --batch 200":               {"holds", 2 * math.Sqrt2},
		"--sigma-ratio 2 --clip 0.1":             {"holds", 8.12},
		"--sigma-ratio 2 --clip 1":               {"violated", 8.12},
		"--sigma-ratio 2 --clip 1 --relaxed":     {"holds", 84.4},
		"--sigma-ratio 2 --clip 0.1 --batch 101": {"violated", 8.12},
		"--sigma-ratio 1000 --lr 1e-6":           {"unchecked", 8.12},
	} {
		last := trainInto(t, exitFinished, small+" "+flags).last()
		expect.Equal(t, flags, last["condition"], want.condition)
		expect.Near(t, flags, last.number("bound"), want.constant/200*math.Sqrt(last.number("term_sum")), 1e-12)
	}
}

func TestPlainDescentLearnsAndHasNoBound(t *testing.T) {
	run := trainInto(t, exitFinished, small+" --sigma 0 --steps 200 --eval-every 200")
	last := run.last()
	expect.Equal(t, "bounds", []string{last["bound"], last["bound_variance"], last["bound_mixture"]},
		[]string{"inf", "inf", "inf"})
	expect.Equal(t, "bound in the summary", run.summary()["last"].(map[string]any)["bound"], "inf")
	expect.Near(t, "training accuracy", last.number("train_acc"), 1, 0.02)
	expect.Near(t, "test accuracy", last.number("test_acc"), 0.8, 0.1)
}

func TestConfigRepeatsTheRunAndFlagsWin(t *testing.T) {
	first := trainInto(t, exitFinished,
		small+" --beta 1e4 --clip 2 --relaxed --seed 5 --model conv:3:5,pool:4 --threads 3")
	config := filepath.Join(first.path, "config.toml")
	again := trainInto(t, exitFinished, "train --threads 1 --config", config)
	for _, name := range []string{"steps.csv", "weights.safetensors"} {
		expect.Equal(t, name, again.file(name), first.file(name))
	}
	changed := trainInto(t, exitFinished, "train --sigma 0.25 --steps 2 --relaxed=false --config", config)
	expect.Equal(t, "step and σ", changed.last()["step"]+" "+changed.last()["sigma"], "2 0.25")
	expect.Contains(t, changed.stdout, "Theorem 11  ")
}

func TestInitFromAFile(t *testing.T) {
	const model = " --sigma 0.01 --model conv:3:5,pool:4,conv:4:3,fc:5"
	first := trainInto(t, exitFinished, small+model)
	weights := filepath.Join(first.path, "weights.safetensors")
	second := trainInto(t, exitFinished, small+model+" --steps 0 --init", weights)
	expect.Equal(t, "loss at the start", second.last()["train_loss"], first.last()["train_loss"])
	expect.Equal(t, "weights", second.file("weights.safetensors"), first.file("weights.safetensors"))
	expect.Contains(t, second.stdout+second.file("summary.json"), "Note: the initial weights came from a file",
		`"notes"`)
	expect.Contains(t, trainInto(t, exitUsage, small+" --sigma 1 --init", weights).stderr, "does not fit the model",
		"fc1.weight has shape")
}

func TestBadInputLeavesNothingBehind(t *testing.T) {
	for flags, message := range map[string]string{
		"":                              "For example:",
		"--sigma 1 --lr fast":           `--lr must be a number`,
		"--sigma 1 --batch 201":         "--batch 201 is larger",
		"--sigma 1 --model conv:4:30":   "does not fit images of 1×28×28",
		"--sigma 1 --data /nowhere":     "--data: stat /nowhere",
		"--sigma 1 --data main.go":      "not a data set",
		"--sigma 1 --init main.go":      "not a safetensors file",
		"--sigma 1 --init xavier":       "give uniform, he",
		"--sigma 1 --config nowhere":    "--config: open nowhere",
		"--sigma 1 --device cuda:99":    "--device cpu",
		"--sigma 1 --learning-rate 0.1": "not defined: --learning-rate",
		"--sigma 1 mnist":               `takes only flags, not "mnist"`,
	} {
		run := trainInto(t, exitUsage, small+" "+flags)
		expect.Contains(t, run.stderr, message)
		_, err := os.Stat(run.path)
		expect.Equal(t, fmt.Sprintf("%q: no output and no folder", flags), run.stdout == "" && os.IsNotExist(err), true)
	}
	_, stderr := genbound(t, exitUsage, small+" --sigma 1 --out main.go/run")
	expect.Contains(t, stderr, "cannot write the run")
}

func TestARunIsNeverOverwritten(t *testing.T) {
	path := t.TempDir()
	statuses := make(chan int)
	for seed := range 4 {
		go func() {
			args := append(strings.Fields(fmt.Sprint("genbound ", small, " --threads 1 --sigma 0.01 --seed ", seed)),
				"--out", path)
			statuses <- execute(t.Context(), args, io.Discard, io.Discard)
		}()
	}
	expect.Equal(t, "statuses of four runs at once", <-statuses+<-statuses+<-statuses+<-statuses, 3*exitUsage)

	run := folder{t: t, path: path}
	before := run.file("steps.csv") + run.file("config.toml")
	_, stderr := genbound(t, exitUsage, small+" --sigma 0.5 --out", path)
	expect.Contains(t, stderr, "never overwritten")
	expect.Equal(t, "files", run.file("steps.csv")+run.file("config.toml"), before)
}

func TestDivergenceEndsTheRunWithItsLog(t *testing.T) {
	run := trainInto(t, exitFailed, small+" --sigma 0.01 --lr 1e30")
	expect.Contains(t, run.stderr, "step 2 met a non-finite", "smaller --lr")
	expect.Equal(t, "last row", run.last()["step"], "1")
	expect.Equal(t, "status", run.summary()["status"], "diverged")
	expect.Contains(t, run.file("weights.safetensors"), "fc1.weight")
	expect.Contains(t, run.again(exitFailed, small+" --sigma 0.01 --lr 1e30").stderr, "nothing to do",
		"step 2 met a non-finite")
}

func TestAnInterruptedRunSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	run := folder{t: t, path: t.TempDir()}
	status := execute(ctx, append(strings.Fields("genbound "+small+" --sigma 1 --out"), run.path), io.Discard,
		io.Discard)
	expect.Equal(t, "exit status", status, exitStopped)
	expect.Equal(t, "status", run.summary()["status"], "interrupted")
	expect.Equal(t, "last row", run.last()["step"], "0")
}
