package dataset

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// Tests of whether the last rows of a file are a fair test set.

const shareAdvice = "give --test-share in place of --test-count, which draws the test set at random"

// significance is the p-value below which an order is taken to be no accident.
const significance = 0.001

// checkNotSorted refuses labels that are sorted by class.
func checkNotSorted(labels []string) error {
	counts, stretches := map[string]int{}, 0
	for i, label := range labels {
		if counts[label]++; i == 0 || label != labels[i-1] {
			stretches++
		}
	}
	logFactorial := func(n int) float64 { value, _ := math.Lgamma(float64(n + 1)); return value }
	logChance := logFactorial(len(counts)) - logFactorial(len(labels)) // that a shuffle keeps each class together
	for _, count := range counts {
		logChance += logFactorial(count)
	}
	if last := labels[len(labels)-1]; stretches == len(counts) && logChance < math.Log(significance) {
		return fmt.Errorf("its examples are sorted by class, and the last %d all have the label %.24q, "+
			"so the last rows are no fair test set; %s", counts[last], last, shareAdvice)
	}
	return nil
}

// describeTestSetBias says how the test examples, which were the last of their file, clearly differ from the rest. It
// is empty if they do not. It looks at each class, and at whether each value is above its mean.
func (s *Source) describeTestSetBias() string {
	n, m, tests := len(s.Train.Labels), len(s.Test.Labels), s.Classes+s.Shape.Size()
	strongest := func(train, test []int) (at int) {
		at, least := -1, significance/float64(2*tests) // Bonferroni, for two-sided tests
		for i := range train {
			if chance := fisherPValue(train[i], n, test[i], m); chance < least {
				at, least = i, chance
			}
		}
		return at
	}
	say := func(what string, train, test int) string {
		return fmt.Sprintf("the last %d examples differ from the rest: %.0f%% of them %s, against %.0f%%; %s",
			m, 100*float64(test)/float64(m), what, 100*float64(train)/float64(n), shareAdvice)
	}
	train, test := s.Train.ClassCounts(s.Classes), s.Test.ClassCounts(s.Classes)
	if class := strongest(train, test); class >= 0 {
		return say(fmt.Sprintf("have the label %.24q", s.Labels[class]), train[class], test[class])
	}
	if s.Train.isReal() {
		train, test = countAboveMean(s.Train.Images.Float32s(), s.Test.Images.Float32s(), s.Shape.Size())
	} else {
		train, test = countAboveMean(s.Train.Images.Uint8s(), s.Test.Images.Uint8s(), s.Shape.Size())
	}
	if value := strongest(train, test); value >= 0 {
		return say(fmt.Sprintf("are above the mean in input %d", value+1), train[value], test[value])
	}
	return ""
}

// fisherPValue compares the shares j/n and k/m by Fisher's exact test, one-sided. It is 1 for shares that are near each
// other, however many examples show them to differ.
func fisherPValue(j, n, k, m int) (chance float64) {
	p, q := float64(j)/float64(n), float64(k)/float64(m)
	if math.Abs(p-q) < 0.1 && max(p, q) <= 4*min(p, q) {
		return 1
	}
	if q < p {
		j, k = n-j, m-k
	}
	logWays := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	for term := 1.0; k <= m && j >= 0 && term > 1e-9*chance; j, k = j-1, k+1 { // the terms fall
		term = math.Exp(logWays(n, j) + logWays(m, k) - logWays(n+m, j+k))
		chance += term
	}
	return chance
}

// countAboveMean counts, for each input, the examples of each split that have more than the mean of both splits.
func countAboveMean[T uint8 | float32](train, test []T, size int) (inTrain, inTest []int) {
	sums, examples := make([]float64, size), float64((len(train)+len(test))/size)
	for _, split := range [][]T{train, test} {
		for example := range slices.Chunk(split, size) {
			for i, value := range example {
				sums[i] += float64(value)
			}
		}
	}
	count := func(split []T) []int {
		counts := make([]int, size)
		for example := range slices.Chunk(split, size) {
			for i, value := range example {
				if float64(value)*examples > sums[i] {
					counts[i]++
				}
			}
		}
		return counts
	}
	return count(train), count(test)
}
