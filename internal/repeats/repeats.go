// Package repeats finds the examples whose inputs and label equal an earlier one's.
package repeats

import (
	"hash/maphash"
	"slices"
	"unsafe"
)

// Set is some examples: Values is [examples, size], and Labels is [examples].
type Set[V uint8 | float32, L comparable] struct {
	Values []V
	Labels []L
}

// None marks an example that repeats no other.
const None = -1

// Find goes through the sets in order, numbering their examples from 0 as if they were one. For each example of each
// set it gives the number of the first that equals it, or [None] if it is the first. Time and memory are linear.
func Find[V uint8 | float32, L comparable](sets ...Set[V, L]) (firsts [][]int) {
	type key struct {
		hash  uint64
		label L
	}
	type example struct {
		number int
		values []V
	}
	total := 0
	for _, set := range sets {
		total += len(set.Labels)
	}
	seen, seed, number := make(map[key]example, total), maphash.MakeSeed(), 0
	var scratch []V
	for _, set := range sets {
		own, size := make([]int, len(set.Labels)), len(set.Values)/max(1, len(set.Labels))
		for i, label := range set.Labels {
			values := set.Values[i*size:][:size]
			k := key{maphash.Bytes(seed, asBytes(values, &scratch)), label}
			earlier, found := seen[k]
			for found && !slices.EqualFunc(earlier.values, values, same) { // two hashes collide
				k.hash++
				earlier, found = seen[k]
			}
			if own[i] = earlier.number; !found {
				own[i], seen[k] = None, example{number, values}
			}
			number++
		}
		firsts = append(firsts, own)
	}
	return firsts
}

// asBytes returns the bytes to hash. Equal values give equal bytes, though 0 and −0 differ in memory.
func asBytes[V uint8 | float32](values []V, scratch *[]V) []byte {
	size := int(unsafe.Sizeof(values[0]))
	if size > 1 {
		*scratch = append((*scratch)[:0], values...)
		values = *scratch
		for i := range values {
			values[i] += 0 // which makes −0 into 0
		}
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size*len(values))
}

// same lets NaN equal NaN, or else each copy of a row with one would be compared with all the others.
func same[V uint8 | float32](a, b V) bool { return a == b || a != a && b != b }

// Among lists the indices of the repeats in one of the results of [Find].
func Among(firsts []int) (places []int) {
	for i, first := range firsts {
		if first != None {
			places = append(places, i)
		}
	}
	return places
}
