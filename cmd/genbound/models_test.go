package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/store"
)

const (
	exports  = "../../internal/onnx/testdata/"
	ownModel = "train --device cpu --n 100 --batch 20 --steps 4 --lr 0.05 --sigma 0.01 "
)

func readWeights(t *testing.T, path string) network.Weights {
	t.Helper()
	weights, _, err := store.ReadWeights(path)
	expect.Success(t, err)
	return weights
}

func writeWeights(t *testing.T, path string, weights network.Weights, metadata map[string]string) {
	t.Helper()
	content, err := store.EncodeWeights(weights, metadata)
	expect.Success(t, err)
	expect.Success(t, os.WriteFile(path, content, 0o644))
}

func TestAnExportTrainsAndGoesBackUnderItsOwnNames(t *testing.T) {
	stdout, _ := genbound(t, exitFinished, "graph "+exports+"residual-dynamo.onnx")
	expect.Contains(t, stdout, "blocks.1.shortcut.0", "gelu")

	run := trainInto(t, exitFinished, ownModel+"--model "+exports+"residual-dynamo.onnx")
	expect.Equal(t, "names", slices.Sorted(maps.Keys(readWeights(t, filepath.Join(run.path, "weights.safetensors")))),
		slices.Sorted(maps.Keys(readWeights(t, exports+"residual.safetensors"))))
	expect.Equal(t, "assumptions with the file's weights", run.last()["assumptions"], "unchecked")
	other := trainInto(t, exitFinished, ownModel+"--model "+exports+"residual-script.onnx")
	expect.Near(t, "the other exporter's loss", other.last().number("train_loss"), run.last().number("train_loss"),
		1e-2)
	genbound(t, exitFinished, "bound", run.path)
	run.again(exitFinished, "train --steps 6 --config", filepath.Join(run.path, "config.toml"))

	fresh := trainInto(t, exitFinished, ownModel+"--init he --model "+exports+"residual-dynamo.onnx")
	expect.Equal(t, "assumptions with weights of our own", fresh.last()["assumptions"], "met")

	expectUsageErrors(t, map[string]string{
		ownModel + "--out unused --binary --model " + exports + "lenet-script.onnx": "10 outputs, and the data has 2",
		ownModel + "--out unused --data " + tinyData(t) + " --n 30 --model " + exports +
			"lenet-script.onnx": "takes inputs of 1×28×28",
		"margin --epochs 1 --out unused --model " + exports + "lenet-script.onnx": "tanh1 is not homogeneous",
	})
}

func TestARunIsNotDoneOnceItsFilesHaveChanged(t *testing.T) {
	model, err := network.New(network.Spec{Layers: "pool:7", Channels: 1, Height: 28, Width: 28, Classes: 10})
	expect.Success(t, err)
	weights, export := filepath.Join(t.TempDir(), "w.safetensors"), filepath.Join(t.TempDir(), "m.onnx")
	for flags, write := range map[string]func(version int){
		"--model pool:7 --init " + weights: func(version int) {
			writeWeights(t, weights, model.Uniform(uint64(version)), nil)
		},
		"--init he --model " + export: func(version int) {
			content, err := os.ReadFile(exports + []string{"lenet", "convolutional"}[version] + "-script.onnx")
			expect.Success(t, err)
			expect.Success(t, os.WriteFile(export, content, 0o644))
		},
	} {
		write(0)
		run := trainInto(t, exitFinished, ownModel+flags)
		before := run.files()
		write(1)
		for _, steps := range []string{"4", "8"} {
			expect.Contains(t, run.again(exitUsage, ownModel+flags+" --steps "+steps).stderr, "had other content")
		}
		expect.Equal(t, "the folder is left alone", run.files(), before)
		write(0)
		expect.Contains(t, run.again(exitFinished, ownModel+flags).stderr, "nothing to do")
	}
}

func TestAFilesNormalisationIsFollowedUnlessTheFlagIsGiven(t *testing.T) {
	line := ownModel + "--model pool:7 "
	first := trainInto(t, exitFinished, line+"--normalize unit")
	line += "--init"
	path := filepath.Join(first.path, "weights.safetensors")
	followed := trainInto(t, exitFinished, line, path)
	expect.Equal(t, "the loss goes on from the file's", followed.rows()[0]["train_loss"], first.last()["train_loss"])
	expect.Contains(t, followed.again(exitFinished, line, path).stderr, "nothing to do")

	overruled := trainInto(t, exitFinished, line, path, "--normalize", "standard")
	expect.Contains(t, overruled.stderr, "are for --normalize unit, and this run has standard")
	expect.Equal(t, "the loss is the same", overruled.rows()[0]["train_loss"] == first.last()["train_loss"], false)
}

func TestARunKnowsItsFilesByTheirContentWhereverTheyLie(t *testing.T) {
	content, err := os.ReadFile(exports + "lenet-script.onnx")
	expect.Success(t, err)
	copied := func() string {
		path := filepath.Join(t.TempDir(), "m.onnx")
		expect.Success(t, os.WriteFile(path, content, 0o644))
		return path
	}
	first := copied()
	run := trainInto(t, exitFinished, ownModel+"--model", first)
	expect.Success(t, os.Remove(first))
	expect.Contains(t, run.again(exitFinished, ownModel+"--model", copied()).stderr, "nothing to do")
	expect.Contains(t, run.again(exitFinished, ownModel+"--steps 8 --model", copied()).stderr, "resuming at step 4")
	whole := trainInto(t, exitFinished, ownModel+"--steps 8 --model", copied())
	expect.Equal(t, "the weights", run.file(store.WeightsFile), whole.file(store.WeightsFile))

	other := trainInto(t, exitFinished, ownModel+"--steps 8 --seed 1 --model", copied())
	stdout, _ := genbound(t, exitFinished, "bound", run.path, other.path)
	expect.Contains(t, stdout, "2 seeds")
}
