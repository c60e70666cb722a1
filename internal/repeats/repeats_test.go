package repeats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"genbound/internal/expect"
)

func TestFindAgreesWithComparingEveryPair(t *testing.T) {
	source, few := rand.New(rand.NewPCG(1, 2)), []float32{0, float32(math.Copysign(0, -1)), 1, 0.5}
	for range 200 {
		size, sets := 1+source.IntN(3), make([]Set[float32, int], 1+source.IntN(3))
		var all Set[float32, int]
		var want []int
		for k := range sets {
			for range source.IntN(30) {
				for range size {
					all.Values = append(all.Values, few[source.IntN(len(few))])
				}
				values, label := all.Values[len(all.Values)-size:], source.IntN(2)
				first := None
				for i, other := range slices.Backward(all.Labels) {
					if other == label && slices.Equal(all.Values[i*size:][:size], values) {
						first = i
					}
				}
				all.Labels, want = append(all.Labels, label), append(want, first)
				sets[k].Values, sets[k].Labels = append(sets[k].Values, values...), append(sets[k].Labels, label)
			}
		}
		expect.Equal(t, "the first of each", fmt.Sprint(slices.Concat(Find(sets...)...)), fmt.Sprint(want))
	}
}

func TestARowWithNaNIsFoundAgain(t *testing.T) {
	nan := float32(math.NaN())
	firsts := Find(Set[float32, int]{[]float32{nan, 1, nan, 2, nan, 1}, []int{0, 0, 0}})
	expect.Equal(t, "repeats", Among(firsts[0]), []int{2})
}

// The time for each example should be the same at MNIST's size and at ten times that, however many are copies.
func BenchmarkFind(b *testing.B) {
	const size = 28 * 28
	for _, c := range []struct{ count, distinct int }{{70000, 70000}, {700000, 700000}, {70000, 10}, {700000, 10}} {
		b.Run(fmt.Sprintf("%d examples, %d distinct", c.count, c.distinct), func(b *testing.B) {
			set := Set[uint8, int32]{make([]uint8, c.count*size), make([]int32, c.count)}
			_, _ = rand.NewChaCha8([32]byte{}).Read(set.Values[:c.distinct*size])
			for at := c.distinct * size; at < len(set.Values); at += c.distinct * size {
				copy(set.Values[at:], set.Values[:c.distinct*size])
			}
			b.ReportAllocs()
			for b.Loop() {
				expect.Equal(b, "repeats", len(Among(Find(set)[0])), c.count-c.distinct)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.count), "ns/example")
		})
	}
}
