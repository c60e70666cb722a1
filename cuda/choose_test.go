//go:build gpu

package cuda

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/cuda/internal/memo"
	"genbound/graph"
	"genbound/internal/bench"
	"genbound/internal/checkpoint"
	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/sgld"
)

func uses(choices *plan.Choices, tile string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(choices.Ways)),
		func(way string) bool { return strings.HasPrefix(way, tile) })
}

func catchWarnings(t *testing.T) *strings.Builder {
	t.Helper()
	caught := &strings.Builder{}
	warnings = caught
	t.Cleanup(func() { warnings = os.Stderr })
	return caught
}

func cached(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "genbound", "choices", "*"))
	expect.Success(t, err)
	return files
}

func TestTheFastestWayIsChosenUnlessItIsWrong(t *testing.T) {
	warned := catchWarnings(t)
	t.Setenv("STANDIN_FASTEST", "tile_64x64")
	weights, fastest := train(t, standIn(t), 0.1)
	expect.Equal(t, "the choice", fastest.Ways["fc1 forward of 8"], "64x64")
	expect.Equal(t, "warnings", warned.String(), "")
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)

	// Not even a record brings it back.
	t.Setenv("STANDIN_WRONG_KERNEL", "tile_64x64*")
	weights, choices := train(t, standIn(t), 0.1, fastest)
	expect.Contains(t, warned.String(), "the kernel 64x64 disagrees with the plain way for conv1 forward of 8",
		"for fc1 backward of 8", "for grouped gradients of 8")
	expect.Equal(t, "the wrong tile is used", uses(choices, "64x64"), false)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)

	// Another card of that model, with the same cache, does not lose the tile.
	t.Setenv("STANDIN_CARDS", "2")
	t.Setenv("STANDIN_WRONG_KERNEL_1", "none")
	other, err := New(1)
	expect.Success(t, err)
	_, choices = train(t, other, 0.1)
	expect.Equal(t, "a sound card's choices", choices, fastest)
}

func TestTrialsRunOnceForACardAndItsShapes(t *testing.T) {
	card := standIn(t)
	trials := func(device plan.Device) int { return trafficOf(t, func() { train(t, device, 0.1) })["timings"] }
	expect.Equal(t, "the first run has trials", trials(card) > 0, true)
	files := len(cached(t))
	expect.Equal(t, "trials in the second", trials(card), 0)

	rounding, err := NewTF32(0)
	expect.Success(t, err)
	expect.Equal(t, "another precision has its own", trials(rounding) > 0, true)
	expect.Equal(t, "files", len(cached(t)) > files, true)
}

func TestFollowingARecordGivesTheSameBits(t *testing.T) {
	first, record := train(t, standIn(t), 0.1)
	t.Setenv("STANDIN_LUCK", "1")
	other, choices := train(t, standIn(t), 0.1)
	expect.Equal(t, "other timings give other choices and bits", maps.Equal(choices.Ways, record.Ways) ||
		slices.Equal(other, first), false)

	followed, choices := train(t, standIn(t), 0.1, record)
	expect.Equal(t, "choices", choices, record)
	expect.Equal(t, "weights", followed, first)

	elsewhere := &plan.Choices{Hardware: "another card", Ways: record.Ways}
	unknown := &plan.Choices{Hardware: record.Hardware,
		Ways: map[string]string{"fc1 forward of 8": "7x7", "head of 8": "128x64"}}
	ignored, _ := train(t, standIn(t), 0.1, elsewhere, unknown)
	expect.Equal(t, "weights after records that do not apply", ignored, other)
}

func TestWithoutTimeEachTaskStillTriesItsBestRivalAndTheChoiceStands(t *testing.T) {
	card, warned := standIn(t), catchWarnings(t)
	trialTime = 0
	weights, choices := train(t, card, 0.1)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)
	expect.Equal(t, "warnings", strings.Count(warned.String(), "too little time"), 1)
	tasks, untried := 0, 0
	for _, file := range cached(t) {
		var entry memo.Entry
		content, err := os.ReadFile(file)
		expect.Success(t, errors.Join(err, json.Unmarshal(content, &entry)))
		if !strings.HasPrefix(entry.Key, "self-check") {
			expect.Equal(t, "ways timed for "+entry.Key, len(entry.Microseconds), 2)
			tasks, untried = tasks+1, untried+len(entry.Untried)
		}
	}
	expect.Equal(t, "tasks in the cache", tasks, len(choices.Ways))
	expect.Equal(t, "it says which ways were not tried", untried > tasks, true)
}

func TestLayersOfOneShapeShareATrialAndEvaluationHasTheWaysOfTraining(t *testing.T) {
	card := standIn(t).Variant("")
	spec := network.Spec{Layers: "fc:8" + strings.Repeat(",fc:8", 6), Channels: 1, Height: 3, Width: 3, Classes: 3}
	model, err := network.New(spec)
	expect.Success(t, err)
	trainer, err := sgld.New(card, (*graph.Model)(model), model.Uniform(0), bench.Generate(spec, 30),
		bench.Generate(spec, 17), sgld.Settings{Batch: 20, Steps: 1, EvalEvery: 1, LogEvery: 1, Rate: sgld.Constant(0),
			Sigma: sgld.Constant(0)})
	expect.Success(t, err)
	state, err := checkpoint.OfTrainer(trainer).State()
	expect.Success(t, errors.Join(err, trainer.Close()))
	for task := range state.Choices.Ways {
		expect.Contains(t, task, " of 20")
	}
	// Two forward products and one backward, the gradients, two heads, and the last layer's two if a head loses.
	expect.Equal(t, "tasks", len(state.Choices.Ways) >= 16, true)
	expect.Equal(t, "trials", len(cached(t)) <= 8, true)
}

func TestFusedTakesTheSparseWayWhereAPoolLeavesLittleToDo(t *testing.T) {
	alexNet, _ := compiled(t, "alexnet", 500, 0)
	expect.Equal(t, "before a pool", alexNet.ways["conv1 gradient and norms of 500"], "sparse")
	resNet, _ := compiled(t, "resnet20", 128, 0)
	expect.Equal(t, "16 channels", []string{resNet.ways["conv2 forward of 128"],
		resNet.ways["conv2 gradient and norms of 128"]}, []string{"256x16", "16x256"})
}

func TestARunThatFitsNeedsNoRoomForTrials(t *testing.T) {
	t.Setenv("GENBOUND_CUBLAS", "off")
	card, warned := standIn(t), catchWarnings(t)
	t.Setenv("STANDIN_MEMORY", "140000") // more than the run needs, and less than its trials do
	weights, _ := train(t, card, 0.1)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)
	expect.Contains(t, warned.String(), "too little memory to time every kernel")
}
