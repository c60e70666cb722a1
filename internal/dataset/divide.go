package dataset

import (
	"fmt"
	"math"
	"slices"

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
		return nil, fmt.Errorf("--test-count %d leaves none of the %d examples to train on; lower it",
			count, len(l.names))
	}
	last := &namedSplit{l.between(kept, len(l.names)), l.names[kept:], l.origin}
	l.Split, l.names = l.between(0, kept), l.names[:kept:kept]
	return last, nil
}

// drawTestShare divides the source's only split at random, with the seed 0.
func (s *Source) drawTestShare(share float64) error {
	total := len(s.Train.Labels)
	count := int(math.Round(share * float64(total)))
	if count < 1 || count >= total {
		return fmt.Errorf("--test-share %g of %d examples leaves %d for testing and %d for training; "+
			"give a share nearer 0.5", share, total, count, total-count)
	}
	s.Train, s.Test = drawTest(s.Train, count, 0)
	s.isShared = true
	return nil
}

// drawTest takes count random examples for testing. Both splits keep the order that they had.
func drawTest(whole Split, count int, seed uint64) (train, test Split) {
	order := random.New(seed, random.TestShare, 0).Perm(len(whole.Labels))
	slices.Sort(order[:count])
	slices.Sort(order[count:])
	return whole.subset(order[count:]), whole.subset(order[:count])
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
	drawn.Train, drawn.Test = drawTest(joined, len(s.Test.Labels), seed)
	return &drawn, nil
}
