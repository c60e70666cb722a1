package dataset

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Normalization maps a pixel p of channel c to (p/255 − Mean[c]) / Deviation[c].
type Normalization struct {
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}

// Options say how a source becomes a run's examples.
type Options struct {
	N        int     // size of the training subset, at most the whole
	Corrupt  float64 // portion of random labels, in the training and the test set
	Standard bool    // normalise by channel; otherwise pixels are only divided by 255
	Binary   bool    // label 0 for classes 0 to 4, and 1 for the rest; before any corruption
	Seed     uint64
}

// Prepared are a run's examples.
type Prepared struct {
	Train, Test plan.Examples
	Subset      []int // each training example's index in the source
	Normalization
	// FromData says that the normalisation depends on the training file, which the bounds do not allow for.
	FromData bool
}

const firstPositiveClass = 5

// ClassesFor is the number of classes that a run has.
func (s *Source) ClassesFor(binary bool) (int, error) {
	switch {
	case !binary:
		return s.Classes, nil
	case s.Classes <= firstPositiveClass:
		return 2, fmt.Errorf("--binary sets classes 0 to 4 against the rest, but %s has only %d classes; drop it", s.Location, s.Classes)
	}
	return 2, nil
}

// Prepare draws the subset, corrupts labels and normalises the pixels. With one seed, subsets are
// nested in N and the corrupted examples are nested in Corrupt.
func (s *Source) Prepare(options Options) (*Prepared, error) {
	images := options.N + len(s.Test.Labels)
	if needed := 4 * int64(images) * int64(s.Shape.Size()); needed > hostmem.Limit() {
		return nil, fmt.Errorf("%w: %d images need %d MB, and this process may use %d MB; lower --n or ask for more memory",
			plan.ErrMemory, images, needed>>20, hostmem.Limit()>>20)
	}
	prepared := &Prepared{}
	switch {
	case !options.Standard:
		prepared.Normalization = Normalization{make([]float64, s.Shape.Channels), slices.Repeat([]float64{1}, s.Shape.Channels)}
	case s.published != nil:
		prepared.Normalization = *s.published
	default:
		prepared.Normalization, prepared.FromData = s.Train.measure(), true
	}

	subset := random.New(options.Seed, random.Subset, 0).Perm(len(s.Train.Labels))[:options.N]
	slices.Sort(subset)
	prepared.Subset = subset
	everyTest := make([]int, len(s.Test.Labels))
	for i := range everyTest {
		everyTest[i] = i
	}
	prepared.Train = s.examples(s.Train, subset, prepared.Normalization, options, random.TrainLabels)
	prepared.Test = s.examples(s.Test, everyTest, prepared.Normalization, options, random.TestLabels)
	return prepared, nil
}

// examples takes the chosen images of a split, in the order given.
func (s *Source) examples(split Split, chosen []int, n Normalization, options Options, stream random.Stream) plan.Examples {
	clean := make([]int32, len(chosen))
	for i, example := range chosen {
		clean[i] = split.Labels[example]
		if options.Binary {
			clean[i] = min(clean[i]/firstPositiveClass, 1)
		}
	}
	classes, _ := s.ClassesFor(options.Binary)
	labels, draws := slices.Clone(clean), random.New(options.Seed, stream, 0)
	for _, i := range draws.Perm(len(labels))[:int(math.Round(float64(len(labels))*options.Corrupt))] {
		labels[i] = int32(draws.IntN(classes))
	}
	return plan.Examples{
		Images: tensor.New(tensor.WithShape(len(chosen), s.Shape.Channels, s.Shape.Height, s.Shape.Width), tensor.WithBacking(split.normalized(chosen, n))),
		Labels: labels, CleanLabels: clean,
	}
}

func (s Split) normalized(chosen []int, n Normalization) []float32 {
	shape := s.shape()
	size, plane := shape.Size(), shape.Positions()
	pixels := make([]float32, len(chosen)*size)
	for channel := range shape.Channels {
		normalize := func(unit float64) float32 { return float32((unit - n.Mean[channel]) / n.Deviation[channel]) }
		var table [256]float32
		for pixel := range table {
			table[pixel] = normalize(float64(pixel) / 255)
		}
		for i, example := range chosen {
			from, to := example*size+channel*plane, pixels[i*size+channel*plane:][:plane]
			if s.isReal() {
				for j, pixel := range s.Images.Float32s()[from:][:plane] {
					to[j] = normalize(float64(pixel))
				}
			} else {
				for j, pixel := range s.Images.Uint8s()[from:][:plane] {
					to[j] = table[pixel]
				}
			}
		}
	}
	return pixels
}
