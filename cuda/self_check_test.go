//go:build gpu

package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/certify"
	"genbound/internal/checkpoint"
	"genbound/internal/conformance"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/sgld"
)

// start sets a run up on a device with an empty cache, which makes it check itself.
func start(t *testing.T, spec network.Spec, weights func(*network.Network) network.Weights, settings sgld.Settings,
	tf32 bool) error {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	card, err := open(0, tf32)
	expect.Success(t, err)
	model, err := network.New(spec)
	expect.Success(t, err)
	settings.Steps, settings.EvalEvery, settings.LogEvery = 1, 1, 1
	settings.Rate, settings.Sigma = sgld.Constant(0.1), sgld.Constant(0.1)
	examples := bench.Generate(spec, settings.Batch+int(settings.Seed)) // another count draws other images
	trainer, err := sgld.New(card, (*graph.Model)(model), weights(model), examples, examples, settings)
	if err != nil {
		return err
	}
	return trainer.Close()
}

// startPlanned does the same for a run of certify.
func startPlanned(t *testing.T, model *network.Network, spec network.Spec, batch int) error {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	card, err := open(0, false)
	expect.Success(t, err)
	planner, err := certify.NewPlanner(card, model, model.Zero(), bench.Generate(spec, batch+1),
		certify.Path{Steps: 50, Batch: batch, Head: certify.Head{BiasUnit: 1}})
	if err != nil {
		return err
	}
	return planner.Close()
}

func usualWeights(model *network.Network) network.Weights { return model.Uniform(0) }

// kernelsOf lists those that some work runs.
func kernelsOf(t *testing.T, work func()) (kernels []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kernels")
	t.Setenv("STANDIN_KERNEL_LOG", path)
	work()
	expect.Success(t, os.Unsetenv("STANDIN_KERNEL_LOG"))
	log, _ := os.ReadFile(path)
	for _, match := range regexp.MustCompile(`(?m)^ran (.*)`).FindAllSubmatch(log, -1) {
		kernels = append(kernels, string(match[1]))
	}
	return kernels
}

// Each kernel in turn gives results that are a thousandth too large.
func TestTheSelfCheckCatchesEveryKernelOfAStep(t *testing.T) {
	spec := network.Spec{Layers: "conv:4:2:act=tanh,pool:2,res(conv:4:3:pad=1:act=none,norm:2)," +
		"conv:4:2,pool:2,avgpool:2,fc:6",
		Channels: 1, Height: 11, Width: 11, Classes: 3}
	settings := sgld.Settings{Batch: 34, Clip: 1, Method: sgld.Adam{Beta1: 0.8, Beta2: 0.9, Epsilon: 0.1},
		Average: sgld.ExponentialAverage(0.7)}
	twins := sgld.Settings{Batch: 4, Certify: true, Twins: &sgld.Twins{Examples: bench.Generate(spec, 4)},
		Augment: &sgld.Augment{Crop: 1, Flip: true, Fill: []float32{0}}}
	tried := []string{"advance", "mask_gradient"} // these write an integer and zeros, which that fault leaves right
	for _, c := range []struct {
		way      string
		settings sgld.Settings
	}{{"products", twins}, {"products", settings}, {"fused", twins}} {
		t.Setenv("GENBOUND_CUDA_KERNELS", c.way)
		t.Setenv("STANDIN_WRONG_KERNEL", "none")
		for _, kernel := range kernelsOf(t, func() {
			expect.Success(t, start(t, spec, usualWeights, c.settings, false))
		}) {
			if slices.Contains(tried, kernel) {
				continue
			}
			tried = append(tried, kernel)
			t.Setenv("STANDIN_WRONG_KERNEL", kernel)
			if err := start(t, spec, usualWeights, c.settings, false); !errors.Is(err, plan.ErrDevice) ||
				!strings.Contains(err.Error(), "disagrees with the CPU") {
				t.Errorf("a wrong %s gives %v", kernel, err)
			}
		}
	}
	t.Log(tried[2:])
	expect.Contains(t, fmt.Sprint(tried), "cublasSgemm", "conv_norms", "conv_pairs", "finish", "adam", "tile_", "head")
}

func TestTheSelfCheckCatchesEveryKernelOfAPlannedStep(t *testing.T) {
	spec := network.Spec{Layers: "fc:6", Channels: 1, Height: 3, Width: 3, Classes: 3}
	model, err := network.New(spec)
	expect.Success(t, err)
	t.Setenv("GENBOUND_CUDA_KERNELS", "products")
	expect.Success(t, startPlanned(t, model, spec, 5))
	for _, kernel := range []string{"draw_trial", "replan", "conclude_replan", "rescale", "blurred_score",
		"blur_backward", "blur_columns"} {
		t.Setenv("STANDIN_WRONG_KERNEL", kernel)
		if err := startPlanned(t, model, spec, 5); !errors.Is(err, plan.ErrDevice) {
			t.Errorf("a wrong %s gives %v", kernel, err)
		}
	}
}

func TestWeightsThatShowNothingDoNotHideAFault(t *testing.T) {
	t.Setenv("GENBOUND_CUDA_KERNELS", "products")
	spec := network.Spec{Layers: "conv:4:2,pool:2,fc:6", Channels: 1, Height: 5, Width: 5, Classes: 3}
	for _, value := range []float32{0, 1e30} {
		constant := func(model *network.Network) network.Weights {
			return model.Plan().Unflatten(slices.Repeat([]float32{value}, model.Plan().Size))
		}
		t.Setenv("STANDIN_WRONG_KERNEL", "none")
		expect.Success(t, start(t, spec, constant, sgld.Settings{Batch: 4}, false))
		t.Setenv("STANDIN_WRONG_KERNEL", "conv_norms")
		expect.Error(t, start(t, spec, constant, sgld.Settings{Batch: 4}, false), "squared gradient norm up to conv1")
	}
}

func TestAPassIsCachedForTheCardAndItsWays(t *testing.T) {
	t.Setenv("STANDIN_CARDS", "2")
	setUp := func(device plan.Device) error {
		trainer, err := newTrainer(device, 0.1)
		if err != nil {
			return err
		}
		return trainer.Close()
	}
	card := standIn(t)
	expect.Success(t, setUp(card))
	expect.Equal(t, "kernels in a second setup", kernelsOf(t, func() { expect.Success(t, setUp(card)) }), nil)

	// The other card takes its ways from the cache, so only the self-check can find its fault.
	t.Setenv("STANDIN_WRONG_KERNEL_1", "example_norms")
	other, err := New(1)
	expect.Success(t, err)
	expect.Error(t, setUp(other), "cuda:1", "on the card and", "on the CPU", "--device cpu", "scripts/gpu-check")
	t.Setenv("STANDIN_WRONG_KERNEL_1", "none")
	expect.Error(t, setUp(other), "disagrees with the CPU") // a fault that comes and goes

	// A record brings in a way that this card has not been checked with.
	trainer, err := newTrainer(card, 0.1)
	expect.Success(t, err)
	state, err := checkpoint.OfTrainer(trainer).State()
	expect.Success(t, err)
	state.Choices.Ways["fc1 forward of 8"] = "32x64/2"
	t.Setenv("STANDIN_WRONG_KERNEL", "tile_32x64*")
	expect.Error(t, checkpoint.OfTrainer(trainer).Restore(state), "disagrees with the CPU")
	expect.Success(t, trainer.Close())
}

// Each layer of this one magnifies rounding, to far above the tolerance in the end.
var chaotic = network.Spec{Layers: "conv:4:1" + strings.Repeat(",conv:4:3:pad=1:act=none,norm:4", 40), Channels: 1,
	Height: 3, Width: 3, Classes: 2}

// startInTurn takes the size of the weights, the batch, clipping and TF32 from the turn.
func startInTurn(t *testing.T, spec network.Spec, seed, turn int) error {
	t.Helper()
	weights := func(model *network.Network) network.Weights {
		vector := model.Plan().Flatten(model.He(uint64(seed)))
		for k := range vector { // up to where the softmax saturates
			vector[k] *= float32(math.Pow(2, float64(turn%3-1)))
		}
		return model.Plan().Unflatten(vector)
	}
	settings := sgld.Settings{Batch: 2 + turn%2, Seed: uint64(seed), Clip: float64(turn / 2 % 2)}
	return start(t, spec, weights, settings, turn%5 == 4)
}

func TestMagnifiedRoundingRaisesNoAlarmAndHidesNoFault(t *testing.T) {
	// With TF32, and with seeds at which the way back magnifies rounding to above the tolerance.
	for seed, way := range map[int]string{4: "32x64/3", 9: "128x32/2"} {
		t.Setenv("GENBOUND_CUDA_KERNELS", way)
		expect.Success(t, startInTurn(t, chaotic, seed, seed))
	}
	for kernel, figure := range map[string]string{"norm_forward": "an output of norm1 ", "norm_backward": "gradient"} {
		t.Setenv("STANDIN_WRONG_KERNEL", kernel)
		expect.Error(t, startInTurn(t, chaotic, 0, 0), figure)
	}
}

// By default it tries every fourth model. GENBOUND_TEST_SEEDS asks for so many rounds through them all.
func TestASoundCardPassesTheSelfCheck(t *testing.T) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("GENBOUND_TEST_SEEDS"), "1"))
	expect.Success(t, err)
	ways := standIn(t).Variants()
	models := []network.Spec{chaotic}
	for i, spec := range conformance.Models(conformance.DefaultShapes) {
		if i%4 == 0 || os.Getenv("GENBOUND_TEST_SEEDS") != "" {
			models = append(models, spec)
		}
	}
	for round := range rounds {
		for i, spec := range models {
			turn := i + round
			t.Setenv("GENBOUND_CUDA_KERNELS", ways[turn%len(ways)])
			if err := startInTurn(t, spec, round, turn); err != nil {
				t.Errorf("%s, seed %d, %s: %v", spec.Layers, round, ways[turn%len(ways)], err)
			}
			model, err := network.New(spec)
			expect.Success(t, err)
			if head := model.Plan().Head(); turn%4 == 0 && plan.Is[ops.Dense](head) && !head.ReLU {
				if err := startPlanned(t, model, spec, 2+round%5); err != nil {
					t.Errorf("%s, planned, seed %d, %s: %v", spec.Layers, round, ways[turn%len(ways)], err)
				}
			}
		}
	}
}
