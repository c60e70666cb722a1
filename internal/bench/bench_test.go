package bench

import (
	"testing"

	"genbound/cpu"
	"genbound/internal/expect"
)

func TestAStepsOperationsAreCountedForTheWholeBatch(t *testing.T) {
	device, err := cpu.New(1)
	expect.Success(t, err)
	result, err := Time(t.Context(), device, Workload{Model: "fc:3", N: 9, Batch: 7}, Options{Runs: 1, Breakdown: true})
	expect.Success(t, err)
	// Each weight is multiplied and added going forward and for its gradient, and the last layer's also going back.
	want := 7 * 2.0 * (2*784*3 + 3*3*10)
	expect.Equal(t, "operations", result.Operations, want)
	for _, kernel := range result.Kernels {
		want -= kernel.Operations
	}
	expect.Equal(t, "operations that no kernel has", want, 0)
}

func TestAConvolutionsGradientCountsInTheKernelThatFormsIt(t *testing.T) {
	device, err := cpu.New(1)
	expect.Success(t, err)
	result, err := Time(t.Context(), device, Workload{Model: "conv:2:1,conv:3:1", N: 9, Batch: 7},
		Options{Runs: 1, Breakdown: true})
	expect.Success(t, err)
	got, total := map[string]float64{}, 0.0
	for _, kernel := range result.Kernels {
		got[kernel.Name+" "+kernel.Layer], total = kernel.Operations, total+kernel.Operations
	}
	const perWeight = 7 * 2 * 784
	expect.Equal(t, "the first layer's, which has no backward kernel", got["norms conv1"], perWeight*2)
	expect.Equal(t, "both of the second layer's gradients", got["backward conv2"], 2*perWeight*2*3)
	expect.Equal(t, "the sum over examples", got["gradient conv2"], 0)
	expect.Equal(t, "all kernels' operations", total, result.Operations)
}
