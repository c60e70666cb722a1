package onnx

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"genbound/cpu"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/store"
)

// outputsOf takes examples through a model in one chunk after another.
func outputsOf(t *testing.T, model *network.Network, weights network.Weights,
	examples *network.Tensor) (all []float32) {
	t.Helper()
	device, err := cpu.New(0)
	expect.Success(t, err)
	p := model.Plan()
	engine, err := plan.Load(device, p, 1)
	expect.Success(t, err)
	defer func() { expect.Success(t, engine.Close()) }()
	set, err := engine.Upload(plan.Examples{Images: examples, Labels: make([]int32, examples.Shape()[0])})
	expect.Success(t, err)
	vector, err := engine.NewVector(p.Flatten(weights))
	expect.Success(t, err)
	pass := &plan.Pass{Weights: vector, Batch: plan.Batch{Set: set, Count: 1, Drawn: true}}
	script := &plan.Script{Actions: []plan.Action{pass}, MaxSteps: 1}
	program, err := engine.Compile(script)
	expect.Success(t, err)
	for example := range examples.Shape()[0] {
		block, outputs := script.NewBlock(1), make([]float32, p.Outputs())
		block.Indices[0] = int32(example)
		expect.Success(t, program.Run(block))
		expect.Success(t, engine.ReadBuffer(p.Logits, outputs))
		all = append(all, outputs...)
	}
	return all
}

// `scripts/pretrained_peer.py check` exports torchvision's networks into a folder, and runs this test.
func TestLogitsOfWholeNetworks(t *testing.T) {
	folder := os.Getenv("GENBOUND_TEST_MODELS")
	if folder == "" {
		t.Skip("GENBOUND_TEST_MODELS names no folder")
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.onnx"))
	expect.Equal(t, "there are models", len(paths) > 0, true)
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), "-")
		theirs, _, err := store.ReadWeights(filepath.Join(folder, name+".safetensors"))
		expect.Success(t, err)
		export, err := Read(path)
		expect.Success(t, err)
		whole, err := network.FromGraph(export.Graph, plan.CrossEntropy)
		expect.Success(t, err)
		whole, weights, err := whole.Load(export.Weights)
		expect.Success(t, err)
		parts, err := whole.Freeze(network.FreezeAll, weights, true)
		expect.Success(t, err)
		features := outputsOf(t, parts.Body, nil, theirs["inputs"])
		count := theirs["inputs"].Shape()[0]
		worst := 0.0
		for _, ours := range [][]float32{
			outputsOf(t, whole, weights, theirs["inputs"]),
			outputsOf(t, parts.Rest, weights, tensor.New(tensor.WithShape(count, len(features)/count, 1, 1),
				tensor.WithBacking(features))),
		} {
			for i, want := range theirs["logits"].Float32s() {
				worst = max(worst, math.Abs(float64(ours[i]-want)))
			}
		}
		t.Logf("%s: the logits are within %.1e, whole and behind a frozen body", filepath.Base(path), worst)
		expect.Equal(t, filepath.Base(path)+" is within 1e-4", worst < 1e-4, true)
	}
}
