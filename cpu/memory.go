package cpu

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
)

// slack is the number of bytes past an allocation that a vector load may touch.
const slack = 64

const cacheLine = 64

// arena owns memory outside Go's heap, which C may keep pointers to.
// After an error, it allocates nothing more and keeps that error.
type arena struct {
	mappings [][]byte
	bytes    int64
	err      error
}

// allocate returns zeroed memory on a cache line, or nil once the arena has failed. Its slack ends at
// a page that faults, so that a kernel which runs further cannot go unnoticed.
func allocate[T any](a *arena, count int) []T {
	var element T
	size := ceilDiv(count*int(unsafe.Sizeof(element)), cacheLine)*cacheLine + slack
	if a.err != nil {
		return nil
	}
	if a.bytes += int64(size); a.bytes > hostmem.Limit() {
		a.err = fmt.Errorf("%w: the model needs over %d MB on the CPU, and this process may use %d MB; "+
			"choose a smaller model or ask for more memory", plan.ErrMemory, a.bytes>>20, hostmem.Limit()>>20)
		return nil
	}
	page := unix.Getpagesize()
	end := ceilDiv(size, page) * page
	mapping, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		a.mappings = append(a.mappings, mapping)
		err = unix.Mprotect(mapping[end:], unix.PROT_NONE)
	}
	if err != nil {
		a.err = fmt.Errorf("%w: allocating %d MB on the CPU: %w; choose a smaller model or ask for more memory",
			plan.ErrMemory, size>>20, err)
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[end-size])), count)
}

func allocateCopy[T any](a *arena, values []T) []T {
	copied := allocate[T](a, len(values))
	copy(copied, values)
	return copied
}

func (a *arena) free() (err error) {
	for _, mapping := range a.mappings {
		err = errors.Join(err, unix.Munmap(mapping))
	}
	a.mappings = nil
	return err
}

// matrix holds a row for each example of a chunk.
type matrix struct {
	values        []float32
	width, stride int
}

// rowStride is an odd number of cache lines, so that a column's values fall in different cache sets.
func rowStride(width int) int { return (ceilDiv(width, 16) | 1) * 16 }

// newMatrix starts out as NaN, so that a kernel which uses what nothing wrote cannot pass a test.
func newMatrix(a *arena, rows, width int) matrix {
	m := matrix{allocate[float32](a, rows*rowStride(width)), width, rowStride(width)}
	for i := range m.values {
		m.values[i] = float32(math.NaN())
	}
	return m
}

func (m matrix) row(i int) []float32 { return m.values[i*m.stride:][:m.width] }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
