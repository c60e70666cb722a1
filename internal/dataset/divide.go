package dataset

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// How one file becomes a training set and a test set: by its last rows, or by a random share.

// namedSplit is a split whose classes have yet to be numbered.
type namedSplit struct {
	Split
	names  []string // each example's label
	origin string
}

// cutLast moves the last examples into a split of their own.
func (l *namedSplit) cutLast(count int) (*namedSplit, error) {
	kept := len(l.names) - count
	if kept < 1 {
		return nil, fmt.Errorf("--test-count %d leaves none of the %d examples to train on; lower it", count, len(l.names))
	}
	last := &namedSplit{l.between(kept, len(l.names)), l.names[kept:], l.origin}
	l.Split, l.names = l.between(0, kept), l.names[:kept:kept]
	return last, nil
}

// between is the examples from one up to another, which share the split's memory.
func (s Split) between(from, to int) (part Split) {
	if size := s.shape().Size(); s.isReal() {
		part = newSplit(s.Images.Float32s()[from*size:to*size:to*size], s.Labels[from:to:to], s.shape())
	} else {
		part = newSplit(s.Images.Uint8s()[from*size:to*size:to*size], s.Labels[from:to:to], s.shape())
	}
	for i := from; i < to; i++ {
		part.places = append(part.places, s.place(i))
	}
	return part
}

const shareAdvice = "give --test-share in place of --test-count, which draws the test set at random"

// clearly is the chance below which an order is taken to be no accident.
const clearly = 0.001

// checkMixed refuses labels that are sorted by class.
func checkMixed(labels []string) error {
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
	if last := labels[len(labels)-1]; stretches == len(counts) && logChance < math.Log(clearly) {
		return fmt.Errorf("its examples are sorted by class, and the last %d all have the label %.24q, so the last rows "+
			"are no fair test set; %s", counts[last], last, shareAdvice)
	}
	return nil
}

// tailDifference says how the test examples, which were the last of their file, clearly differ from the rest. It is
// empty if they do not. It looks at each class, and at whether each value is above its mean.
func (s *Source) tailDifference() string {
	n, m, tests := len(s.Train.Labels), len(s.Test.Labels), s.Classes+s.Shape.Size()
	strongest := func(train, test []int) (at int) {
		at, least := -1, clearly/float64(2*tests) // each may err to either side
		for i := range train {
			if chance := chanceOf(train[i], n, test[i], m); chance < least {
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

// chanceOf compares j of n examples with k of m, by Fisher's exact test: it is the chance that a shuffle gives the m a
// share as far to that side. It is 1 for shares that are near each other, however many examples show them to differ.
func chanceOf(j, n, k, m int) (chance float64) {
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

// share divides the source's only split, as the seed 0 does.
func (s *Source) share(share float64) error {
	total := len(s.Train.Labels)
	count := int(math.Round(share * float64(total)))
	if count < 1 || count >= total {
		return fmt.Errorf("--test-share %g of %d examples leaves %d for testing and %d for training; give a share nearer 0.5",
			share, total, count, total-count)
	}
	s.Train, s.Test = draw(s.Train, count, 0)
	s.isShared = true
	return nil
}

// draw takes so many random examples for testing. Both splits keep the order that they had.
func draw(whole Split, count int, seed uint64) (train, test Split) {
	order := random.New(seed, random.TestShare, 0).Perm(len(whole.Labels))
	slices.Sort(order[:count])
	slices.Sort(order[count:])
	return whole.only(order[count:]), whole.only(order[:count])
}

// Drawn is the source as a data seed divides it. Unless [Reading.TestShare] was given, that is the same for every seed.
func (s *Source) Drawn(seed uint64) (*Source, error) {
	if !s.isShared || seed == 0 {
		return s, nil
	}
	if err := hostmem.Check(3 * int64(s.Train.Images.MemSize()+s.Test.Images.MemSize())); err != nil {
		return nil, fmt.Errorf("%w: drawing the test set needs %w; ask for more", plan.ErrMemory, err)
	}
	var joined Split
	if labels := slices.Concat(s.Train.Labels, s.Test.Labels); s.Train.isReal() {
		joined = newSplit(slices.Concat(s.Train.Images.Float32s(), s.Test.Images.Float32s()), labels, s.Train.shape())
	} else {
		joined = newSplit(slices.Concat(s.Train.Images.Uint8s(), s.Test.Images.Uint8s()), labels, s.Train.shape())
	}
	joined.places = slices.Concat(s.Train.places, s.Test.places)
	drawn := *s
	drawn.Train, drawn.Test = draw(joined, len(s.Test.Labels), seed)
	return &drawn, nil
}
