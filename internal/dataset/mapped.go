package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/dataset/disk"
	"genbound/internal/hostmem"
	"genbound/internal/plan"
)

// A frozen network needs each picture once. So with [Reading.Sketch] a source keeps its pictures small, which serves
// the fingerprint and the search for repeats, and [Source.Mapped] makes them in full a few at a time.

// sketchSide is that of a picture's sketch.
const sketchSide = 32

// rereading hands a split's pictures over once more, undecoded and in their files' order.
type rereading func(visit func([]disk.Picture) error) error

// sketching is how a source's examples are made in full. The zero value is for those that are so already.
type sketching struct {
	full    Shape
	reading Reading
	// The pictures of the training and the test set. The second is nil if they are among the first's, and both are if
	// the examples came as arrays, which only need enlarging.
	train, test rereading
}

// FullShape is that of an example as the model gets it.
func (s *Source) FullShape() Shape { return cmp.Or(s.sketching.full, s.Shape) }

// IsSketched tells a source whose examples only [Source.Mapped] has in full.
func (s *Source) IsSketched() bool { return s.FullShape() != s.Shape }

// canBeMapped is false where the examples in full would differ in more than their size from those that were read.
func (s *Source) canBeMapped() bool {
	k := s.sketching
	isMixed := k.test == nil && k.train != nil && !k.reading.isOneFile() || k.train == nil && k.test != nil
	return !isMixed && (k.train == nil || !s.AsIs && s.schema.White != 1)
}

// noteSketches follows the reading of a set, whose examples have the shape that they are kept in.
func (r Reading) noteSketches(source *Source, train, test *rawSplit) {
	r.Sketch = false
	if source.sketching = (sketching{full: train.full, reading: r, train: train.again}); train != test {
		source.sketching.test = test.again
	}
	if side := int(r.Resize); side > 0 {
		source.sketching.full = Shape{Height: side, Width: side}
	}
	if source.sketching.full != (Shape{}) {
		source.sketching.full.Channels = source.Shape.Channels
	}
}

// Features computes those of some normalised examples, each of the given shape.
type Features struct {
	Shape   Shape
	Compute func(examples []float32) ([]float32, error)
	// Progress is told how many examples are done, of how many.
	Progress func(done, total int)
}

// valuesAtOnce limits the examples that are in memory in full.
const valuesAtOnce = 1 << 22

// Mapped is [Source.Prepare] with features in the place of the examples. It computes only those that the options draw.
func (s *Source) Mapped(options Options, features Features) (*Prepared, error) {
	s, err := s.Drawn(options.Seed)
	if err != nil {
		return nil, err
	}
	count := len(s.Train.Labels) + len(s.Test.Labels)
	if err := hostmem.Check(4 * int64(count) * int64(features.Shape.Size())); err != nil {
		return nil, fmt.Errorf("%w: the features of %d examples need %w; ask for more", plan.ErrMemory, count, err)
	}
	kept, heldOut := s.shuffled(options)
	normalization, fromData := s.normalization(options, kept)
	m := &mapper{Features: features, Normalization: normalization, sketching: s.sketching,
		atOnce: max(1, valuesAtOnce/max(s.FullShape().Size(), features.Shape.Size(), 1<<12))}
	mapped := *s
	train := m.replace(&mapped.Train, slices.Concat(kept[:min(len(kept), options.N+options.Twins)], heldOut))
	test := m.replace(&mapped.Test, allBelow(len(s.Test.Labels)))
	switch {
	case m.train == nil:
		err = cmp.Or(m.mapArrays(s.Train, train), m.mapArrays(s.Test, test))
	case m.test == nil:
		maps.Copy(train, test)
		err = m.mapPictures(m.train, train)
	default:
		err = cmp.Or(m.mapPictures(m.train, train), m.mapPictures(m.test, test))
	}
	if err != nil {
		return nil, err
	}
	mapped.Shape, mapped.isShared, mapped.sketching = features.Shape, false, sketching{}
	options.Standard, options.ImageNet = false, false
	prepared, err := mapped.Prepare(options)
	if err == nil {
		prepared.Normalization, prepared.FromData = normalization, fromData
	}
	return prepared, err
}

type mapper struct {
	Features
	Normalization
	sketching
	atOnce, done, total int
}

// target is where an example's features go.
type target struct {
	example int // in its split
	values  []float32
}

// replace gives a split room for its features, and lists those that are wanted by their places in the file.
func (m *mapper) replace(split *Split, wanted []int) map[int]target {
	targets, size := map[int]target{}, m.Shape.Size()
	if split.Images != nil {
		split.Images = newSplit(make([]float32, len(split.Labels)*size), split.Labels, m.Shape).Images
	}
	for _, example := range wanted {
		targets[split.place(example)] = target{example, split.Images.Float32s()[example*size:][:size]}
	}
	m.total += len(wanted)
	return targets
}

func (m *mapper) compute(images *tensor.Dense, targets []target) error {
	features, err := m.Compute(m.Apply(images))
	for i := 0; i < len(targets) && err == nil; i++ {
		copy(targets[i].values, features[i*m.Shape.Size():])
	}
	m.done += len(targets)
	m.Progress(m.done, m.total)
	return err
}

func (m *mapper) mapArrays(split Split, targets map[int]target) error {
	inOrder := slices.SortedFunc(maps.Values(targets), func(a, b target) int { return a.example - b.example })
	for some := range slices.Chunk(inOrder, m.atOnce) {
		var examples []int
		for _, t := range some {
			examples = append(examples, t.example)
		}
		full, err := m.reading.resizeSplit(split.subset(examples), false)
		if err == nil {
			err = m.compute(full.Images, some)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mapper) mapPictures(again rereading, targets map[int]target) error {
	var waiting []disk.Picture
	var places []target
	flush := func() error {
		if len(waiting) == 0 {
			return nil
		}
		c := &pictureCollector{Reading: m.reading, split: &rawSplit{labels: make([]string, len(waiting))}}
		err := c.add(waiting, len(waiting))
		if err == nil {
			err = m.compute(c.split.arranged(planes(c.split.pictureShape())).Images, places)
		}
		waiting, places = nil, nil
		return err
	}
	place, end := 0, m.done+len(targets)
	err := again(func(pictures []disk.Picture) (err error) {
		for _, picture := range pictures {
			if t, isWanted := targets[place]; isWanted {
				picture.Content = bytes.Clone(picture.Content)
				waiting, places = append(waiting, picture), append(places, t)
			}
			if place++; len(waiting) == m.atOnce && err == nil {
				err = flush()
			}
		}
		return err
	})
	if err == nil {
		err = flush()
	}
	if err == nil && m.done != end {
		err = errors.New("the files of the pictures changed while they were read; try again")
	}
	return err
}

// allBelow lists the numbers from 0 that are below the count.
func allBelow(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}
