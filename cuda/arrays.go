//go:build gpu

package cuda

import (
	"encoding/binary"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// The working arrays and tables of offsets that the ways ask for. An engine allocates each on its first use.

type scratchKey struct {
	name  string
	layer *plan.Layer // nil for one that the layers share
}

type scratch struct {
	address cu.DevicePtr
	values  int
	zeroed  bool
}

// scratch returns room for so many values. If a larger one must be made, the old one stays for the launches that have
// it.
func (e *engine) scratch(key scratchKey, values int) cu.DevicePtr {
	if e.scratches[key].values < values {
		e.scratches[key] = scratch{address: e.allocate(values * valueBytes), values: values}
	}
	return e.scratches[key].address
}

// chunkArray returns an array with the given size for each example, which is zero wherever no kernel writes.
// The first caller for a chunk must fill it.
func (b *builder) chunkArray(key scratchKey, size int) (address cu.DevicePtr, isFirst bool) {
	address, isFirst = b.scratch(key, b.Rows*size), !b.made[key]
	if s := b.scratches[key]; !s.zeroed {
		b.fill(address, 0, s.values)
		s.zeroed = true
		b.scratches[key] = s
	}
	b.made[key] = true
	return address, isFirst
}

// deltaArray is chunkArray for one that is made from δ.
func (b *builder) deltaArray(key scratchKey, size int) (address cu.DevicePtr, isFirst bool) {
	if address, isFirst = b.chunkArray(key, size); isFirst {
		b.scaled = append(b.scaled, whole(address, size))
	}
	return address, isFirst
}

const (
	zeroOffset = -1 << 30 // ZERO in kernels/tiles.cu
	// tableTail is more than a block can read past a table's end: the rest of a tile, and the next one.
	tableTail = 512
)

type tableKey struct {
	pattern       string
	step, repeats int
}

// table returns offsets on the card: a pattern, repeated so many times and each time a step further on.
func (e *engine) table(pattern []int32, step, repeats int) cu.DevicePtr {
	text, _ := binary.Append(nil, binary.NativeEndian, pattern)
	key := tableKey{string(text), step, repeats}
	if e.tables[key] == null {
		offsets := make([]int32, 0, len(pattern)*repeats+tableTail)
		for repeat := range repeats {
			for _, offset := range pattern {
				if offset >= 0 {
					offset += int32(repeat * step)
				}
				offsets = append(offsets, offset)
			}
		}
		e.tables[key] = upload(&e.scope, append(offsets, slices.Repeat([]int32{zeroOffset}, tableTail)...))
	}
	return e.tables[key]
}

// list is a table of the given offsets, and every one of 0, step, 2·step, ….
func (e *engine) list(offsets []int32) cu.DevicePtr  { return e.table(offsets, 0, 1) }
func (e *engine) every(step, count int) cu.DevicePtr { return e.table([]int32{0}, step, count) }

// lattice lists start + Σ index·step for all indices below their counts, the last one varying fastest.
// Its arguments are a count and a step for each axis.
func lattice(start int, axes ...int) []int32 {
	if len(axes) == 0 {
		return []int32{int32(start)}
	}
	inner := lattice(start, axes[2:]...)
	offsets := make([]int32, 0, axes[0]*len(inner))
	for i := range axes[0] {
		for _, offset := range inner {
			offsets = append(offsets, offset+int32(i*axes[1]))
		}
	}
	return offsets
}
