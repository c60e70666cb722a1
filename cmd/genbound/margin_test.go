package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/store"
)

const smallMargin = "margin --device cpu --threads 1 --model pool:2,fc:12:bias=false --n 30 --batch 8 --log-every 3 " +
	"--eval-every 10 "

func (f folder) lastEpoch() row {
	rows := f.table("epochs.csv")
	return rows[len(rows)-1]
}

func TestMarginRunsResumeToTheSameBytes(t *testing.T) {
	line := smallMargin + "--save-at-loss 0.5,1e-2,1e-999 --save-at 4 --epochs "
	run := trainInto(t, exitFinished, line+"5")
	expect.Contains(t, run.again(exitStopped, line+"200 --time-limit 1ns").stdout, "interrupted at epoch 6")
	run.again(exitFinished, line+"200 --stop-loss 0.1")
	expect.Equal(t, "it stopped at the loss", run.lastEpoch().number("log10_loss") <= -1 &&
		run.lastEpoch().number("epoch") < 200, true)
	expect.Contains(t, run.again(exitFinished, line+"200 --stop-loss 0.1").stderr, "nothing to do")
	for range 3 {
		p := start(t, "", line+"200 --checkpoint-every 1 --out", run.path).await("model:")
		_ = p.Process.Kill()
		p.finish()
	}
	whole := trainInto(t, exitFinished, line+"200")
	expectSameRun(t, run.again(exitFinished, line+"200"), whole)
	expectSameRun(t, trainInto(t, exitFinished, "margin --threads 3 --config",
		filepath.Join(whole.path, "config.toml")), whole)
	expect.Contains(t, whole.stdout, "order of homogeneity  2", "margin_layerwise")

	every := trainInto(t, exitFinished, line+"200 --log-every 1")
	_, metadata, err := store.ReadWeights(filepath.Join(whole.path, "weights-loss-1e-2.safetensors"))
	expect.Success(t, err)
	for _, r := range every.table("epochs.csv") {
		if r.number("log10_loss") <= -2 {
			expect.Equal(t, "the first epoch past the threshold", [2]string{metadata["epoch"], metadata["margin"]},
				[2]string{r["epoch"], r["margin"]})
			break
		}
	}
	expect.Equal(t, "weights files", len(whole.files())-5, 4) // the last, epoch 4 and two thresholds
}

// The weights start scaled up, since the way down to such losses takes the stand-in driver too long.
func TestTrainingGoesOnFarBelowFloat64AlsoOnGPUs(t *testing.T) {
	line := "margin --model fc:8:bias=false --n 6 --batch 4 --data " + tinyData(t)
	for _, loss := range []string{"cross-entropy", "exponential", "logistic --binary"} {
		fitted := trainInto(t, exitFinished, line+" --device cpu --epochs 500 --stop-loss 1e-3 --loss "+loss)
		weights, _, err := store.ReadWeights(filepath.Join(fitted.path, "weights.safetensors"))
		expect.Success(t, err)
		for _, tensor := range weights {
			for i := range tensor.Float32s() {
				tensor.Float32s()[i] *= 25
			}
		}
		content, err := store.EncodeWeights(weights, nil)
		expect.Success(t, err)
		fitted.write("scaled", string(content))
		for _, device := range testedDevices {
			rows := trainInto(t, exitFinished, line+" --epochs 8 --lr 1e-4 --device "+device+" --loss "+loss+" --init",
				filepath.Join(fitted.path, "scaled")).table("epochs.csv")
			first, last := rows[0], rows[8]
			if !(first.number("log10_loss") < -880 && last.number("log10_loss") < first.number("log10_loss")-1 &&
				last.number("margin") > first.number("margin")) {
				t.Errorf("%s on %s went from %v to %v", loss, device, first, last)
			}
		}
	}
}

func TestTheLossBasedRateGivesTheLargerMargin(t *testing.T) {
	out := trainInto(t, exitFinished, "sweep margin-small --device cpu --threads 1 --data sample --model "+
		"pool:2,fc:16:bias=false --n 40 --batch 20 --epochs 3000")
	constant := out.inner("schedule=constant_seed=0").lastEpoch()
	based := out.inner("schedule=loss-based_seed=0").table("epochs.csv")
	last := based[3000]
	t.Logf("log10 loss %s and margin %s, against %s and %s", last["log10_loss"], last["margin"], constant["log10_loss"],
		constant["margin"])
	expect.Equal(t, "the loss is below 1e-200", last.number("log10_loss") < -200, true)
	expect.Equal(t, "the margin still rises", last.number("margin") > based[2500].number("margin"), true)
	expect.Equal(t, "it is clearly larger", last.number("margin") > 1.3*constant.number("margin"), true)

	expect.Contains(t, svgText(t, out.file("report/figure.svg")), "Training loss", "Normalised margin",
		"schedule = loss-based")
	table := out.table("report/margins.csv")
	expect.Equal(t, "rows: the constant rate's last, three thresholds and the last", len(table), 5)
	expect.Near(t, "the table's margin", table[4].number("margin"), last.number("margin"), 1e-4)
	expect.Contains(t, out.again(exitFinished, "sweep --status").stdout, "2 of 2 runs have finished")
}

func TestMarginSaysWhatIsWrong(t *testing.T) {
	biased := trainInto(t, exitFinished, smallMargin+"--epochs 1 --model fc:4,fc:4 --svm --n 10")
	expect.Contains(t, biased.stderr+biased.file("summary.json"), "not homogeneous, because of the bias of fc2",
		`"homogeneous": false`, `"skipped": "the data is not fitted"`)
	expect.Contains(t, trainInto(t, exitFinished, "margin --model pool:14 --n 7 --epochs 0").file("config.toml"),
		"batch = 7")
	stuck := trainInto(t, exitFailed, smallMargin+"--epochs 1e9 --model pool:14 --patience 20")
	expect.Contains(t, stuck.stderr, "the data is not fitted", "--patience")
	expect.Equal(t, "status", stuck.summary()["status"], "stuck")

	for flags, message := range map[string]string{
		"":                                  "margin needs --epochs",
		"--epochs 1 --loss logistic":        "add --binary",
		"--epochs 1 --stop-loss -1":         "positive numbers",
		"--epochs 1 --model fc:3,res(fc:3)": "margin cannot use this --model: add1 is not homogeneous",
		"--epochs 1 --model fc:3,res(fc:4)": "its branches meet in add1",
		"--epochs 1 --model fc:3:act=tanh":  "tanh1 is not homogeneous",
		"--epochs 1 --sigma 1":              "not defined",
		"--epochs 1 --n 1000 --svm":         "9000 constraints",
		"--epochs 1 --init " + filepath.Join(t.TempDir(), "none"): "no such file",
	} {
		expect.Contains(t, trainInto(t, exitUsage, smallMargin+flags).stderr, message)
	}
	expect.Contains(t, trainInto(t, exitUsage, smallMargin+"--epochs 1 --init",
		filepath.Join(biased.path, "weights.safetensors")).stderr, "tensor fc1.weight has shape")
	expect.Contains(t, biased.again(exitUsage, small+" --sigma 1").stderr, "made by genbound margin")
	_, stderr := genbound(t, exitUsage, "bound", biased.path)
	expect.Contains(t, stderr, "no bounds")
	_, stderr = genbound(t, exitUsage, "report", biased.path, trainInto(t, exitFinished, small+" --sigma 1").path)
	expect.Contains(t, stderr, "each kind by itself")
}

func TestRobustness(t *testing.T) {
	run := trainInto(t, exitFinished, smallMargin+"--n 100 --normalize standard --model pool:2,fc:32:bias=false --lr "+
		"0.02 --epochs 100 --save-at 3,100")
	const line = "robustness --device cpu --threads 1 --n 12 --rounds 6 --iterations 400"
	genbound(t, exitStopped, line+" --time-limit 1ns", run.path)
	stdout, _ := genbound(t, exitFinished, line, run.path)
	expect.Contains(t, stdout, "median_distance", "weights-3 ")
	whole := trainInto(t, exitFinished, line, filepath.Dir(run.path)) // as for a sweep
	expect.Equal(t, "distances after a stop", run.file("robustness/distances.csv"), whole.file("distances.csv"))

	rows, robust := whole.table("distances.csv"), 0.0
	expect.Equal(t, "rows of the two distinct models", len(rows), 24)
	for i, r := range rows {
		lower, upper := r.number("lower_bound"), r.number("distance")
		expect.Equal(t, fmt.Sprint(r), r.number("q") > 0 && lower > 0 && lower < upper && upper < 10 ||
			r.number("q") < 0 && lower == 0 && upper == 0, true)
		if i >= 12 && upper > 0.5 {
			robust++
		}
	}
	expect.Contains(t, whole.file("robust-accuracy.csv"), fmt.Sprintf("\n%s,0.5,%v,", rows[12]["model"], robust/12))
	genbound(t, exitFinished, "report", run.path)
	expect.Contains(t, svgText(t, run.file("report/robustness.svg")), "robust accuracy", "Certified")

	model, err := network.New(network.Spec{Layers: "fc:3", Channels: 1, Height: 28, Width: 28, Classes: 10})
	expect.Success(t, err)
	content, err := store.EncodeWeights(model.He(0), nil)
	expect.Success(t, err)
	foreign := filepath.Join(t.TempDir(), "foreign.safetensors")
	expect.Success(t, os.WriteFile(foreign, content, 0o644))
	for flags, message := range map[string]string{
		"": "needs --data", "--data sample": "give --model", "--data sample --model fc:3": "give --normalize",
		"--data sample --model fc:4":            "tensor fc1.weight has shape [3 784]",
		"--data sample --model fc:3:bias=false": `tensor "fc1.bias" is not part`,
	} {
		expect.Contains(t, trainInto(t, exitUsage, line+" "+flags, foreign).stderr, message)
	}
}

func TestTheAttackAgreesAlsoOnGPUs(t *testing.T) {
	run := trainInto(t, exitFinished, "train --device cpu --model conv:2:2,pool:2:stride=1 --binary --batch 8 "+
		"--steps 30 --lr 0.1 --sigma 0 --data", tinyData(t))
	var want []row
	for _, device := range testedDevices {
		out := trainInto(t, exitFinished, "robustness --n 4 --rounds 5 --iterations 60 --device "+device, run.path)
		got := out.table("distances.csv")
		if want == nil {
			want = got
		}
		expect.Equal(t, "an attack failed", strings.Contains(out.file("distances.csv"), "inf"), false)
		for i := range want {
			expect.Near(t, "distance on "+device, got[i].number("distance"), want[i].number("distance"), 0.01)
		}
	}
}
