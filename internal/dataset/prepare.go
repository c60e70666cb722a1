package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Options say how a source becomes a run's examples.
type Options struct {
	N        int     // size of the training subset, at most the whole
	Corrupt  float64 // portion of random labels, in the training and the test set
	Standard bool    // normalise by channel; otherwise pixels are only divided by 255
	ImageNet bool    // normalise by its constants, and repeat a grey picture for the three channels
	Binary   bool    // label 0 for classes 0 to 4 and 1 for the rest, or the two that there are; before any corruption
	Seed     uint64
	// Holdout training examples are set aside, beside the N. Twins are taken from the rest, and then from the test set.
	Holdout, Twins int
	CoinFlips      bool // corrupt each label independently, not a fixed count of them
}

// Prepared are a run's examples.
type Prepared struct {
	Train, Test    plan.Examples // Test is empty if the source has none
	Subset         []int         // each training example's index in the source
	Places         []int         // and in its file, which may have more
	Holdout, Twins plan.Examples // empty unless asked for
	TwinOf         []int         // each twin's place among the training examples
	Normalization
	// FromData says that the normalisation depends on the training file, which the bounds do not allow for.
	FromData bool
}

// Prepare draws the subset, corrupts labels and normalises the pixels. With one seed, subsets are
// nested in N and the corrupted examples are nested in Corrupt.
func (s *Source) Prepare(options Options) (*Prepared, error) {
	if s.NeedsEncoding() && !s.isForComparing {
		return nil, fmt.Errorf("%s has categories or missing values, which this command does not encode; "+
			"give a table of numbers", s.Location)
	}
	images := options.N + options.Holdout + 3*options.Twins + len(s.Test.Labels)
	needed := 4 * int64(images) * int64(s.Shape.Size())
	if options.ImageNet {
		needed = 4 * int64(images) * 3 * int64(s.Shape.Positions())
	}
	if options.Standard && !s.IsKnown() && options.Holdout > 0 { // the rest are copied, to be measured
		needed += int64(s.Train.Images.MemSize())
	}
	if err := hostmem.Check(needed); err != nil {
		return nil, fmt.Errorf("%w: %d examples need %w; lower --n or ask for more", plan.ErrMemory, images, err)
	}
	s, err := s.Drawn(options.Seed)
	if err != nil {
		return nil, err
	}
	kept, heldOut := s.shuffled(options)
	prepared := &Prepared{Subset: slices.Sorted(slices.Values(kept[:options.N]))}
	for _, example := range prepared.Subset {
		prepared.Places = append(prepared.Places, s.Train.place(example))
	}
	prepared.Normalization, prepared.FromData = s.normalization(options, kept)

	everyTest := allBelow(len(s.Test.Labels))
	p := preparer{s, options, prepared.Normalization}
	prepared.Train, prepared.Test = p.examples(s.Train, prepared.Subset), p.examples(s.Test, everyTest)
	isRandom := p.corrupt(prepared.Train, prepared.Subset, random.TrainLabels)
	p.corrupt(prepared.Test, everyTest, random.TestLabels)
	if options.Holdout > 0 {
		prepared.Holdout = p.examples(s.Train, heldOut)
		p.corrupt(prepared.Holdout, heldOut, random.TrainLabels)
	}
	if options.Twins > 0 {
		prepared.Twins, prepared.TwinOf = p.twins(kept[options.N:], isRandom)
	}
	return prepared, nil
}

// normalization also says whether it comes from the given training examples.
func (s *Source) normalization(options Options, kept []int) (_ Normalization, fromData bool) {
	switch channels := s.Shape.Channels; {
	case options.ImageNet:
		return imageNet, false
	case !options.Standard:
		return Normalization{make([]float64, channels), slices.Repeat([]float64{1}, channels)}, false
	case s.published != nil:
		return *s.published, false
	}
	return s.Train.subset(kept).measure(), true
}

// shuffled puts the training examples in a random order, and holds out the last.
func (s *Source) shuffled(options Options) (kept, heldOut []int) {
	order := random.New(options.Seed, random.Subset, 0).Perm(len(s.Train.Labels))
	return order[:len(order)-options.Holdout], order[len(order)-options.Holdout:]
}

// preparer turns a source's images into examples.
type preparer struct {
	*Source
	Options
	Normalization
}

// shape is that of an example once it is normalised.
func (p preparer) shape() Shape { return Shape{len(p.Mean), p.Shape.Height, p.Shape.Width} }

// examples takes the chosen images of a split, in the order given.
func (p preparer) examples(split Split, chosen []int) plan.Examples {
	if split.Images == nil {
		return plan.Examples{}
	}
	clean := make([]int32, len(chosen))
	for i, example := range chosen {
		clean[i] = split.Labels[example]
		if p.Binary {
			clean[i] = min(clean[i]/p.firstPositive(), 1)
		}
	}
	images := newSplit(split.normalized(chosen, p.Normalization), clean, p.shape()).Images
	return plan.Examples{Images: images, Labels: slices.Clone(clean), CleanLabels: clean}
}

// randomLabel draws uniformly among the classes that have an example.
func (p preparer) randomLabel(draws *rand.Rand) int32 {
	switch {
	case p.Binary:
		return int32(draws.IntN(2))
	case p.unchecked:
		return int32(draws.IntN(p.Classes))
	}
	return p.present[draws.IntN(len(p.present))]
}

// corrupt draws some labels anew, and says which. The examples have the given indices in their split.
func (p preparer) corrupt(examples plan.Examples, indices []int, stream random.Stream) (isRandom []bool) {
	isRandom = make([]bool, len(indices))
	if p.CoinFlips {
		for i, index := range indices {
			if draws := random.New(p.Seed, stream, 1+uint64(index)); draws.Float64() < p.Corrupt {
				examples.Labels[i], isRandom[i] = p.randomLabel(draws), true
			}
		}
		return isRandom
	}
	draws := random.New(p.Seed, stream, 0)
	for _, i := range draws.Perm(len(indices))[:int(math.Round(float64(len(indices))*p.Corrupt))] {
		examples.Labels[i], isRandom[i] = p.randomLabel(draws), true
	}
	return isRandom
}

// twins pairs random training examples with those that were left out, and then with random test examples. A twin's
// label is random exactly if its partner's is, so that the two have one distribution.
func (p preparer) twins(leftOut []int, isRandom []bool) (twins plan.Examples, of []int) {
	draws := random.New(p.Seed, random.Twins, 0)
	of, leftOut = draws.Perm(p.N)[:p.Twins], leftOut[:min(p.Twins, len(leftOut))]
	var pixels []float32
	add := func(split Split, chosen []int) {
		if len(chosen) > 0 {
			part := p.examples(split, chosen)
			pixels, twins.Labels = append(pixels, part.Images.Float32s()...), append(twins.Labels, part.Labels...)
		}
	}
	add(p.Train, leftOut)
	add(p.Test, draws.Perm(len(p.Test.Labels))[:p.Twins-len(leftOut)])
	twins.Images, twins.CleanLabels = newSplit(pixels, twins.Labels, p.shape()).Images, slices.Clone(twins.Labels)
	for k, partner := range of {
		if label := p.randomLabel(draws); isRandom[partner] {
			twins.Labels[k] = label
		}
	}
	return twins, of
}
