//go:build gpu

// These tests need the stand-in driver on LD_LIBRARY_PATH, where scripts/test puts it.
// A real card is checked by scripts/gpu-check.

package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gorgonia.org/cu"

	"genbound/cpu"
	"genbound/cuda/internal/driver"
	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/checkpoint"
	"genbound/internal/conformance"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/sgld"
)

// standIn opens a device that has an empty cache, and all the time that its trials need.
func standIn(t *testing.T) *device {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	trialTime = time.Hour
	clear(sharedLimits.of) // the next card may have less
	opened, err := New(0)
	expect.Success(t, err)
	expect.Contains(t, opened.String(), "stand-in")
	return opened.(*device)
}

func conform(t *testing.T, trials []conformance.Trial) {
	t.Helper()
	for _, trial := range trials {
		t.Run(trial.Name, func(t *testing.T) {
			_, err := trial.Run(trial.Device)
			expect.Success(t, err)
		})
	}
}

func TestConformance(t *testing.T) {
	card := standIn(t)
	expect.Contains(t, card.String(), "cuBLAS 0")
	expect.Equal(t, "variants", len(card.Variants()), 2+len(tiles))
	extent := cmp.Or(conformance.Extent(os.Getenv("GENBOUND_TEST_CHECKS")), conformance.Usual)
	conform(t, conformance.Trials(card, conformance.Checks(conformance.DefaultShapes), extent))
}

// The stand-in's timings are arbitrary, so each task's way has little to do with its neighbours'.
func TestConformanceWithMixedWays(t *testing.T) {
	t.Setenv("STANDIN_MULTIPROCESSORS", "2") // so that fewer slicings are worth a trial
	card, warned := standIn(t), catchWarnings(t)
	for _, check := range conformance.Checks(0) {
		if strings.HasPrefix(check.Name, "step, conv:32:2") || strings.HasPrefix(check.Name, "step, conv:8:1,res") {
			conform(t, []conformance.Trial{{Check: check, Device: card.Variant("")}})
		}
	}
	expect.Equal(t, "there were trials", len(cached(t)) > 20, true)
	expect.Equal(t, "warnings", warned.String(), "")
}

func TestConformanceWithoutCuBLAS(t *testing.T) {
	t.Setenv("GENBOUND_CUBLAS", "off")
	t.Setenv("GENBOUND_CUDA_KERNELS", "products")
	card := standIn(t)
	expect.Contains(t, card.String(), "fallback", "kernels: products")
	conform(t, conformance.Trials(card, conformance.Checks(conformance.DefaultShapes), conformance.All))
}

func checksNamed(prefix string) []conformance.Check {
	return slices.DeleteFunc(conformance.Checks(0), func(c conformance.Check) bool {
		return !strings.HasPrefix(c.Name, prefix)
	})
}

func TestConformanceInStrips(t *testing.T) {
	defer func(patches, sums int) { patchValues, maxSliceValues = patches, sums }(patchValues, maxSliceValues)
	patchValues, maxSliceValues = 4000, 300
	card := standIn(t)
	for _, name := range []string{"products", "64x64", "128x64"} {
		conform(t, conformance.Trials(card.Variant(name), checksNamed("step"), conformance.Core))
	}
}

func TestLargeImagesInEveryWay(t *testing.T) {
	card := standIn(t)
	checks := append(checksNamed("norm of a large image"), checksNamed("step, conv:4:3:pad=1,res(")...)
	expect.Equal(t, "checks", len(checks), 4)
	ways := []string{"products", "sparse"}
	for _, shape := range tiles {
		if shape.forWeights {
			ways = append(ways, shape.name)
		}
	}
	for _, check := range checks {
		for _, name := range ways {
			outcome, err := check.Run(card.Variant(name))
			t.Logf("%s (%s): %s", check.Name, name, outcome)
			expect.Success(t, err)
		}
	}
}

// A launch would fail on a card if the sparse way's static shared memory were more than it counts on.
func TestStaticSharedMemoryCounts(t *testing.T) {
	c := newContext(standIn(t))
	expect.Success(t, c.do(func() {
		kernel, err := c.module.Function("sparse_gradients")
		expect.Success(t, err)
		expect.Success(t, driver.AllowSharedMemory(kernel, c.device.sharedBytes-sparseStaticBytes))
		expect.Error(t, driver.AllowSharedMemory(kernel, c.device.sharedBytes-sparseStaticBytes+1024), "")
	}))
	expect.Success(t, c.close())
}

// The stand-in faults on an instruction that a card lacks, and refuses more shared memory than it has.
func TestEachCardGetsOnlyWhatItCanRun(t *testing.T) {
	for capability, count := range map[string]int{"70": 0, "75": 0, "80": 10, "86": 9, "100": 10} {
		t.Setenv("STANDIN_CAPABILITY", capability)
		card := standIn(t)
		expect.Equal(t, "tiles on sm_"+capability, len(card.Variants())-2, count)
		weights, _ := train(t, card, 0.1)
		expectClose(t, weights, onCPU(t, 0.1), 1e-5)
	}
}

func newTrainer(device plan.Device, rate float64) (*sgld.Trainer, error) {
	spec := network.Spec{Layers: "conv:4:2,pool:2,fc:40", Channels: 1, Height: 5, Width: 5, Classes: 3}
	model, err := network.New(spec)
	if err != nil {
		return nil, err
	}
	return sgld.New(device, (*graph.Model)(model), model.Uniform(0), bench.Generate(spec, 30), bench.Generate(spec, 9),
		sgld.Settings{
			Batch: 8, Steps: 5, Seed: 11, EvalEvery: 3, LogEvery: 1,
			Rate: func(int64) float64 { return rate }, Sigma: func(int64) float64 { return 0.1 },
		})
}

// train does newTrainer's run, after following earlier choices if there are any.
func train(t *testing.T, device plan.Device, rate float64, earlier ...*plan.Choices) ([]float32, *plan.Choices) {
	t.Helper()
	trainer, err := newTrainer(device, rate)
	expect.Success(t, err)
	for _, choices := range earlier {
		state, err := checkpoint.OfTrainer(trainer).State()
		state.Choices = choices
		expect.Success(t, errors.Join(err, checkpoint.OfTrainer(trainer).Restore(state)))
	}
	expect.Success(t, trainer.Run(context.Background(), sgld.Observer{}))
	state, err := checkpoint.OfTrainer(trainer).State()
	expect.Success(t, errors.Join(err, trainer.Close()))
	return state.Vectors["weights"], state.Choices
}

func expectClose(t *testing.T, got, want []float32, tolerance float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return a-b < tolerance && b-a < tolerance }) {
		t.Errorf("the weights end at %v…, not within %g of %v…", got[:4], tolerance, want[:4])
	}
}

func onCPU(t *testing.T, rate float64) []float32 {
	t.Helper()
	processor, err := cpu.New(1)
	expect.Success(t, err)
	weights, _ := train(t, processor, rate)
	return weights
}

func TestBothDevicesDrawTheSameNoise(t *testing.T) {
	weights, _ := train(t, standIn(t), 0)
	expectClose(t, weights, onCPU(t, 0), 1e-6)
}

func TestOnePassIsTF32(t *testing.T) {
	standIn(t)
	card, err := NewTF32(0)
	expect.Success(t, err)
	for _, trial := range conformance.Trials(card, conformance.TF32Checks(), conformance.All) {
		outcome, err := trial.Run(trial.Device)
		expect.Success(t, err)
		if worst := 0.0; strings.HasPrefix(trial.Name, "step") {
			_, err = fmt.Sscanf(outcome, "error %g", &worst)
			expect.Success(t, err)
			expect.Equal(t, trial.Name+" rounds more than float32 does", worst > 1e-5, true)
		}
	}
}

func TestMemoryIsCheckedAndFreed(t *testing.T) {
	card := standIn(t)
	inUse := func() (bytes int64) {
		probe := newContext(card)
		expect.Success(t, probe.do(func() { free, total, _ := cu.MemInfo(); bytes = total - free }))
		expect.Success(t, probe.close())
		return bytes
	}
	catchWarnings(t)
	for _, bytes := range []string{"1000", "45000", "1000000"} { // cuBLAS's workspace is 32 MB
		t.Setenv("STANDIN_MEMORY", bytes)
		_, err := newTrainer(card, 0.1)
		expect.Error(t, err, "too little memory on cuda:0", "MB are free", "--device cpu")
		expect.Equal(t, "bytes in use after a failure", inUse(), 0)
	}
	t.Setenv("STANDIN_MEMORY", "40000000")
	train(t, card, 0.1)
	expect.Equal(t, "bytes in use", inUse(), 0)
}

func TestVoltaGetsCuBLAS12(t *testing.T) {
	expect.Equal(t, "for a V100, a T4 and an old driver",
		[]int{newestBLAS(13000, 70), newestBLAS(13000, 75), newestBLAS(12090, 90)}, []int{12, 13, 12})
	standIn(t)
	for variable, value := range map[string]string{"STANDIN_DRIVER": "13000", "STANDIN_CUBLAS": "13",
		"GENBOUND_CUBLAS": "libcublas.so.12"} {
		t.Setenv(variable, value)
	}
	expect.Contains(t, standIn(t).String(), "cuBLAS 13")
	t.Setenv("STANDIN_CAPABILITY", "70")
	_, err := New(0)
	expect.Error(t, err, "GENBOUND_CUBLAS is version 13", "libcublas.so.12")
}

func TestUnusableCardsAreExplained(t *testing.T) {
	standIn(t)
	for _, c := range []struct {
		variable, value string
		ordinal         int
		message         string
	}{
		{"STANDIN_CARDS", "0", 0, "sees no GPU"},
		{"STANDIN_CARDS", "2", 2, "numbered 0 to 1"},
		{"STANDIN_DRIVER", "11080", 0, "CUDA 11.8; update it"},
		{"STANDIN_CAPABILITY", "61", 0, "capability 6.1"},
		{"STANDIN_BUSY", "1", 0,
			"(CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA error 46): the card is busy or in exclusive mode"},
		{"STANDIN_MEMORY", "0", 0, "(CUDA_ERROR_OUT_OF_MEMORY, CUDA error 2): the card is full; stop other jobs"},
		{"STANDIN_MEMORY", "50000000", 0, "47 of 47 MB are free; stop other jobs"},
		{"GENBOUND_CUDA_KERNELS", "64x64/0", 0, "or a tile: 16x16"},
		{"GENBOUND_CUBLAS", "/nowhere/libcublas.so", 0, "GENBOUND_CUBLAS cannot be loaded"},
		{"GENBOUND_CUDA_KERNELS", "fast", 0, "must be fused or products"},
		{"GENBOUND_CUBLAS", "libm.so.6", 0, "cublasGetProperty"},
	} {
		t.Run(c.message, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			_, err := New(c.ordinal)
			expect.Error(t, err, c.message)
		})
	}
}
