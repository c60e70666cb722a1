//go:build gpu

package cuda

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/plan"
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
	t.Setenv("STANDIN_WRONG_TILE", "tile_64x64")
	weights, choices := train(t, standIn(t), 0.1, fastest)
	expect.Contains(t, warned.String(), "the kernel 64x64 is wrong for conv1 forward of 8", "for fc1 backward of 8",
		"for grouped gradients of 8")
	expect.Equal(t, "the wrong tile is used", uses(choices, "64x64"), false)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)
}

func TestTrialsRunOnceForACardAndItsShapes(t *testing.T) {
	card := standIn(t)
	trials := func(device plan.Device) int { return trafficOf(t, func() { train(t, device, 0.1) })["events"] }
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
		Ways: map[string]string{"fc1 forward of 8": "7x7", "head of 9": "128x64"}}
	ignored, _ := train(t, standIn(t), 0.1, elsewhere, unknown)
	expect.Equal(t, "weights after records that do not apply", ignored, other)
}

func TestTrialsEndWhenTheirTimeIsUp(t *testing.T) {
	card, warned := standIn(t), catchWarnings(t)
	trialTime = 0
	weights, choices := train(t, card, 0.1)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)
	expect.Equal(t, "ways", slices.Compact(slices.Collect(maps.Values(choices.Ways))), []string{"plain"})
	expect.Equal(t, "files in the cache", len(cached(t)), 0)
	expect.Equal(t, "warnings", strings.Count(warned.String(), "too little time"), 1)
}

func TestARunThatFitsNeedsNoRoomForTrials(t *testing.T) {
	t.Setenv("GENBOUND_CUBLAS", "off")
	card, warned := standIn(t), catchWarnings(t)
	t.Setenv("STANDIN_MEMORY", "60000")
	weights, _ := train(t, card, 0.1)
	expectClose(t, weights, onCPU(t, 0.1), 1e-5)
	expect.Contains(t, warned.String(), "too little memory to time every kernel")
}
