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
