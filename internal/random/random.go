// Package random derives every random choice of a run from its seed, with the counter-based
// generator Philox4x32-10 (Salmon et al., SC 2011). Any draw can be addressed directly, so there is
// no generator state to save.
package random

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Stream keeps the uses of one seed independent. The values decide every result: never renumber them.
type Stream uint32

// The streams.
const (
	Noise       Stream = 0 // fixed in the devices' update kernels
	Subset      Stream = 1
	TrainLabels Stream = 2
	TestLabels  Stream = 3
	Weights     Stream = 4
	Batches     Stream = 5
	Synthetic   Stream = 6 // inputs of self-tests and benchmarks
	Probes      Stream = 7
	Shuffles    Stream = 8
	Twins       Stream = 9
	TrainViews  Stream = 10
	TestViews   Stream = 11
	TestShare   Stream = 12
	Trials      Stream = 13 // fixed in the devices' kernels for a planned path
	FirstPlan   Stream = 14
	TrainMasks  Stream = 15
	TestMasks   Stream = 16
	Dropout     Stream = 17 // fixed in the GPU's kernel for masks
)

func philox(seed uint64, stream Stream, step uint64, index uint32) [4]uint32 {
	counter := [4]uint32{index, uint32(stream), uint32(step), uint32(step >> 32)}
	key0, key1 := uint32(seed), uint32(seed>>32)
	for range 10 {
		high0, low0 := bits.Mul32(0xD2511F53, counter[0])
		high1, low1 := bits.Mul32(0xCD9E8D57, counter[2])
		counter = [4]uint32{high1 ^ counter[1] ^ key0, low1, high0 ^ counter[3] ^ key1, low0}
		key0, key1 = key0+0x9E3779B9, key1+0xBB67AE85
	}
	return counter
}

// Source is the sequence of one seed, stream and step, as a [rand.Source].
type Source struct {
	Seed   uint64
	Stream Stream
	Step   uint64

	drawn uint64
	words [4]uint32
}

// Uint64 returns the next 64 bits.
func (s *Source) Uint64() uint64 {
	half := s.drawn % 2 * 2
	if half == 0 {
		s.words = philox(s.Seed, s.Stream, s.Step, uint32(s.drawn/2))
	}
	s.drawn++
	return uint64(s.words[half])<<32 | uint64(s.words[half+1])
}

// New returns a generator at the start of a stream's step.
func New(seed uint64, stream Stream, step uint64) *rand.Rand {
	return rand.New(&Source{Seed: seed, Stream: stream, Step: step})
}

// View is how an example is augmented at a step: two shifts, each uniform from −most to most, and a coin flip.
func View(seed uint64, stream Stream, step int64, example, most int) (down, right int, heads bool) {
	words := philox(seed, stream, uint64(step), uint32(example))
	shift := func(word uint32) int { return int(uint64(word)*uint64(2*most+1)>>32) - most }
	return shift(words[0]), shift(words[1]), words[2]&1 == 1
}

// Mask decides which of an example's values a model's dropout layers keep, at one step.
type Mask struct {
	Seed uint64
	Key  uint32
}

// MaskKey is the key of an example at a step.
func MaskKey(seed uint64, stream Stream, step int64, example int) uint32 {
	return philox(seed, stream, uint64(step), uint32(example))[0]
}

// Words are the uniform draws for the four values of a layer from 4·quad on.
func (m Mask) Words(layer, quad int) [4]uint32 {
	return philox(m.Seed, Dropout, uint64(m.Key)<<32|uint64(layer), uint32(quad))
}

// Normal defines the standard normal that a step adds to a coordinate; devices must match it.
//
// Coordinate 64·g + 16·w + l is output w of counter 16·g + l, so that vectors of up to 16 lanes hold
// consecutive coordinates. Each pair of words gives two outputs by Box and Muller's transform.
func Normal(seed uint64, step int64, coordinate int) float64 {
	return normal(seed, Noise, step, coordinate)
}

// TrialNormal is [Normal] for the trial weights of a planned path.
func TrialNormal(seed uint64, step int64, coordinate int) float64 {
	return normal(seed, Trials, step, coordinate)
}

func normal(seed uint64, stream Stream, step int64, coordinate int) float64 {
	words, output := noiseWords(seed, stream, step, coordinate)
	pair := words[output&^1:]
	sin, cos := math.Sincos(2 * math.Pi * float64(pair[1]>>8) / (1 << 24))
	return math.Sqrt(2*exponential(pair[0])) * [2]float64{cos, sin}[output%2]
}

// Laplace is [Normal] for Laplace noise of variance 1. Each word gives one output, signed by its low bit.
func Laplace(seed uint64, step int64, coordinate int) float64 {
	words, output := noiseWords(seed, Noise, step, coordinate)
	return exponential(words[output]) / math.Sqrt2 * [2]float64{1, -1}[words[output]&1]
}

func noiseWords(seed uint64, stream Stream, step int64, coordinate int) (words [4]uint32, output int) {
	return philox(seed, stream, uint64(step), uint32(coordinate/64*16+coordinate%16)), coordinate % 64 / 16
}

// exponential is −ln u, for a float32 u in (0, 1] made of the word's high bits.
func exponential(word uint32) float64 { return -math.Log(float64(float32(word>>1|1)) / (1 << 31)) }
