package onnx

import (
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"genbound/cpu"
	"genbound/graph"
	"genbound/internal/dataset"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/store"
	"genbound/sgld"
)

// The files in testdata are from `scripts/onnx_peer.py write`, which has these two constants too.
const (
	examples = 16
	rate     = 0.5
)

func firstOfTheSample(t *testing.T) sgld.Examples {
	t.Helper()
	source, err := dataset.Load(dataset.Sample)
	expect.Success(t, err)
	data, err := source.Prepare(dataset.Options{N: len(source.Train.Labels)})
	expect.Success(t, err)
	pixels := data.Train.Images.Float32s()[:examples*784]
	return sgld.Examples{Images: tensor.New(tensor.WithShape(examples, 1, 28, 28), tensor.WithBacking(pixels)),
		Labels: data.Train.Labels[:examples]}
}

// oneStep is a full-batch step without noise.
func oneStep(t *testing.T, export *Model, data sgld.Examples, clip float64) (sqMean float64, after network.Weights) {
	t.Helper()
	onImages, err := export.On(ops.Image(1, 28, 28))
	expect.Success(t, err)
	model, err := network.FromGraph(onImages, plan.CrossEntropy)
	expect.Success(t, err)
	model, weights, err := model.Load(export.Weights)
	expect.Success(t, err)
	device, err := cpu.New(1)
	expect.Success(t, err)
	trainer, err := sgld.New(device, (*graph.Model)(model), weights, data, data, sgld.Settings{
		Batch: examples, Steps: 1, Rate: sgld.Constant(rate), Sigma: sgld.Constant(0), Clip: clip, EvalEvery: 1,
		LogEvery: 1,
	})
	expect.Success(t, err)
	expect.Success(t, trainer.Run(t.Context(), sgld.Observer{Row: func(row sgld.Row) error {
		if row.Step == 1 {
			sqMean = row.Gradients.GradSqMean
		}
		return nil
	}}))
	after, err = trainer.Weights()
	expect.Success(t, errors.Join(err, trainer.Close()))
	return sqMean, after
}

// PyTorch's figures are from one backward pass for each example, in float64.
func TestExportsAgreeWithPyTorch(t *testing.T) {
	data := firstOfTheSample(t)
	for _, name := range strings.Fields("lenet-script lenet-dynamo residual-script residual-dynamo " +
		"residual-dynamo-21 convolutional-script convolutional-dynamo convolutional-dynamo-unoptimized " +
		"layer_norms-script layer_norms-dynamo mobile-script-unfolded mobile-dynamo-unoptimized dense-script " +
		"dense-dynamo") {
		t.Run(name, func(t *testing.T) {
			export, err := Read(filepath.Join("testdata", name+".onnx"))
			expect.Success(t, err)
			steps, figures, err := store.ReadWeights(filepath.Join("testdata",
				strings.Split(name, "-")[0]+".safetensors"))
			expect.Success(t, err)
			figure := func(key string) float64 {
				value, err := strconv.ParseFloat(figures[key], 64)
				expect.Success(t, err)
				return value
			}
			sqMean, _ := oneStep(t, export, data, 0)
			expect.Near(t, "g_e", sqMean, figure("g_e"), 1e-4)
			clipped, after := oneStep(t, export, data, figure("clip"))
			expect.Near(t, "g_e with clipping", clipped, figure("clipped_g_e"), 1e-4)
			expect.Equal(t, "the state_dict's names", slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(steps)))

			var miss, length float64
			for name, step := range steps {
				expect.Equal(t, "shape of "+name, after[name].Shape(), step.Shape())
				for i, want := range step.Float32s() {
					got := float64(after[name].Float32s()[i]) - float64(export.Weights[name].Float32s()[i])
					miss, length = math.Hypot(miss, got-float64(want)), math.Hypot(length, float64(want))
				}
			}
			t.Logf("relative errors: g_e %.1e, the clipped step %.1e", math.Abs(sqMean/figure("g_e")-1), miss/length)
			if !(miss < 1e-4*length) {
				t.Errorf("the step of length %g is %g away from PyTorch's", length, miss)
			}
		})
	}
}

func TestBothExportersGiveOneList(t *testing.T) {
	for _, exporter := range []string{"script", "dynamo"} {
		export, err := Read("testdata/lenet-" + exporter + ".onnx")
		expect.Success(t, err)
		model, err := network.FromGraph(export.Graph, plan.CrossEntropy)
		expect.Success(t, err)
		expect.Equal(t, exporter, model.String(),
			"conv:3:5:pad=2:act=tanh:name=0,avgpool:2,conv:4:5:act=tanh:name=3,avgpool:2,"+
				"fc:12:act=tanh:name=7,out:name=9")
	}
}
