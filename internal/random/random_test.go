package random

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// The known answers published with the Random123 library.
func TestPhiloxKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		got, want [4]uint32
	}{
		{philox(0, 0, 0, 0), [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{philox(math.MaxUint64, math.MaxUint32, math.MaxUint64, math.MaxUint32),
			[4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{philox(0x299f31d0a4093822, 0x85a308d3, 0x0370734413198a2e, 0x243f6a88),
			[4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		if c.got != c.want {
			t.Errorf("got %x, want %x", c.got, c.want)
		}
	}
}

func TestNoiseFollowsItsDistribution(t *testing.T) {
	for name, c := range map[string]struct {
		draw func(uint64, int64, int) float64
		cdf  func(float64) float64
	}{"normal": {Normal, distuv.UnitNormal.CDF}, "Laplace": {Laplace, distuv.Laplace{Scale: 1 / math.Sqrt2}.CDF}} {
		values := make([]float64, 100000)
		for i := range values {
			values[i] = c.draw(7, 3, i)
		}
		slices.Sort(values)
		limit := 1.95 / math.Sqrt(float64(len(values))) // Kolmogorov and Smirnov at 0.1%
		for i, value := range values {
			if distance := math.Abs(c.cdf(value) - float64(i)/float64(len(values))); !(distance < limit) {
				t.Fatalf("the %s distribution is %g off at %g", name, distance, value)
			}
		}
	}
}

func TestSeedsStreamsAndStepsAreSeparate(t *testing.T) {
	seen := map[uint64]bool{}
	for _, source := range []Source{{}, {Seed: 1}, {Seed: 1 << 32}, {Stream: Batches}, {Step: 1}, {Step: 1 << 32}} {
		for range 100 {
			seen[source.Uint64()] = true
		}
	}
	if len(seen) != 600 {
		t.Errorf("only %d of 600 draws differ", len(seen))
	}
}

func TestBatchesAreUniformSubsets(t *testing.T) {
	const steps, subsets = 20000, 20 // 3 of 6
	sampler, counts := NewSampler(1, Batches, 6), map[[3]int32]float64{}
	for step := range int64(steps) {
		var batch [3]int32
		sampler.Draw(step, batch[:])
		slices.Sort(batch[:])
		counts[batch]++
	}
	chiSquare := 0.0
	for _, count := range counts {
		chiSquare += (count - steps/subsets) * (count - steps/subsets) / (steps / subsets)
	}
	if limit := (distuv.ChiSquared{K: subsets - 1}).Quantile(0.999); len(counts) != subsets || !(chiSquare < limit) {
		t.Errorf("%d different batches with χ² = %g, want %d under %g", len(counts), chiSquare, subsets, limit)
	}

	used, fresh := make([]int32, 3), make([]int32, 3)
	sampler.Draw(5, used)
	NewSampler(1, Batches, 6).Draw(5, fresh)
	if !slices.Equal(used, fresh) {
		t.Errorf("a step's batch depends on earlier draws: %v and %v", used, fresh)
	}
}
