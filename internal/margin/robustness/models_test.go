package robustness

import (
	"math"
	"testing"

	"genbound/internal/expect"
	"genbound/internal/store"
)

func TestModelsGetTheShortestNamesThatTellThemApart(t *testing.T) {
	expect.Equal(t, "in one folder", distinctNames([]string{"a/weights-1.safetensors", "a/weights.safetensors"}),
		[]string{"weights-1", "weights"})
	expect.Equal(t, "in two", distinctNames([]string{"x/a/weights.safetensors", "x/b/weights.safetensors"}),
		[]string{"a/weights", "b/weights"})
}

func TestRobustAccuracyCountsTheImagesBeyondADistance(t *testing.T) {
	m := Model{Examples: []Example{{}, {Distance: 1, LowerBound: 0.1}, {Distance: 2, LowerBound: 0.6},
		{Distance: store.Number(math.Inf(1)), LowerBound: 0.2}}}
	for epsilon, want := range map[float64][]float64{0: {0.75, 0.75}, 0.5: {0.75, 0.25}, 3: {0.25, 0}} {
		attacked, certified := m.RobustAccuracy(epsilon)
		expect.Equal(t, "under attack, and certified", []float64{attacked, certified}, want)
	}
}
