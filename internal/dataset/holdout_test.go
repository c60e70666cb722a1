package dataset

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"genbound/internal/expect"
	"genbound/internal/plan"
)

// numbered has 200 training images and 50 test images of one pixel, which is the image's number from 0 to 249.
func numbered() *Source {
	pixels, labels, shape := make([]uint8, 250), make([]int32, 250), Shape{Channels: 1, Height: 1, Width: 1}
	for i := range pixels {
		pixels[i] = uint8(i)
	}
	return &Source{
		Train: newSplit(pixels[:200], labels[:200], shape), Test: newSplit(pixels[200:], labels[200:], shape),
		Shape: shape, Classes: 1 << 30, unchecked: true, // so that random labels are drawn from all of those
	}
}

func prepare(t *testing.T, options Options) *Prepared {
	t.Helper()
	prepared, err := numbered().Prepare(options)
	expect.Success(t, err)
	return prepared
}

func numbers(p *Prepared, examples plan.Examples) (all []float64) {
	for _, pixel := range examples.Images.Float32s() {
		all = append(all, math.Round(255*(float64(pixel)*p.Deviation[0]+p.Mean[0])))
	}
	return all
}

func TestHeldOutExamplesAndTwinsAreFresh(t *testing.T) {
	p := prepare(t, Options{N: 120, Holdout: 50, Twins: 40, Standard: true, Seed: 3})
	trained, heldOut, twins := numbers(p, p.Train), numbers(p, p.Holdout), numbers(p, p.Twins)
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(trained, heldOut, twins))))
	expect.Equal(t, "distinct examples", len(all), 210)
	expect.Equal(t, "the last training example, and the test examples after it", []any{all[199], len(all[200:])},
		[]any{199.0, 10})
	expect.Near(t, "the mean of all that are not held out", 255*p.Mean[0],
		stat.Mean(append(trained, twins[:30]...), nil), 1e-12)
	expect.Equal(t, "distinct partners", len(slices.Compact(slices.Sorted(slices.Values(p.TwinOf)))), 40)
	expect.Equal(t, "they are not the first in the file", slices.Max(p.TwinOf) > 100, true)
}

func TestCoinFlipsCorruptEachExampleByItself(t *testing.T) {
	var counts []float64
	for seed := range uint64(300) {
		p := prepare(t, Options{N: 100, Holdout: 100, Corrupt: 0.3, CoinFlips: true, Seed: seed})
		for _, labels := range [][]int32{p.Train.Labels, p.Holdout.Labels} {
			counts = append(counts, float64(len(slices.DeleteFunc(labels,
				func(label int32) bool { return label == 0 }))))
		}
	}
	mean, variance := stat.MeanVariance(counts, nil)
	expect.Near(t, "the count's mean", mean, 30, 0.02)
	expect.Near(t, "its variance", variance, 21, 0.2)
}

func TestATwinsLabelIsRandomWhereItsPartnersIs(t *testing.T) {
	p := prepare(t, Options{N: 150, Twins: 80, Corrupt: 0.5})
	expect.Equal(t, "training labels", p.Train.Labels, prepare(t, Options{N: 150, Corrupt: 0.5}).Train.Labels)
	for k, partner := range p.TwinOf {
		expect.Equal(t, "it is random", p.Twins.Labels[k] != 0, p.Train.Labels[partner] != 0)
	}
}
