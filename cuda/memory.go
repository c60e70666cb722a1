//go:build gpu

package cuda

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
)

// Sizes on the device.
const (
	valueBytes  = 4 // float and int
	doubleBytes = 8
	scoreBytes  = 16 // Score in kernels/loss.cu
)

const null = cu.DevicePtr(0)

// after is the address so many floats or ints further on.
func after(address cu.DevicePtr, values int) cu.DevicePtr {
	return address + cu.DevicePtr(values*valueBytes)
}

// allocate returns uninitialised device memory, or null for none.
func (s *scope) allocate(bytes int) (address cu.DevicePtr) {
	if bytes > 0 {
		s.acquire(fmt.Sprintf("allocating %d MB", ceilDiv(bytes, 1<<20)),
			func() (err error) { address, err = cu.MemAlloc(int64(bytes)); return err },
			func() error { s.allocated -= bytes; return cu.MemFree(address) })
	}
	if address != null {
		s.allocated += bytes
	}
	return address
}

// fill enqueues setting so many 32-bit words.
func (c *gpuContext) fill(address cu.DevicePtr, word uint, count int) {
	if count > 0 {
		c.try("clearing memory", func() error { return cu.MemsetD32Async(address, word, int64(count), c.stream) })
	}
}

// allocatePinned returns host memory for asynchronous copies.
func allocatePinned[T any](s *scope, count int) []T {
	var memory unsafe.Pointer
	var element T
	s.acquire("allocating host memory",
		func() (err error) {
			memory, err = driver.AllocatePinned(max(count, 1) * int(unsafe.Sizeof(element)))
			return err
		},
		func() error { return cu.MemFreeHost(memory) })
	if memory == nil {
		return nil
	}
	return unsafe.Slice((*T)(memory), count)
}

// bytesOf is a slice as the driver's copies take it.
func bytesOf[T any](values []T) (start unsafe.Pointer, bytes int64) {
	var element T
	return unsafe.Pointer(unsafe.SliceData(values)), int64(len(values)) * int64(unsafe.Sizeof(element))
}

func write[T any](c *gpuContext, to cu.DevicePtr, values []T) {
	start, bytes := bytesOf(values)
	if bytes == 0 {
		return
	}
	c.try("copying to the card", func() error { return cu.MemcpyHtoD(to, start, bytes) })
	// That copy may return before it arrives, and our stream does not wait for the default one.
	c.try("copying to the card", cu.NoStream.Synchronize)
}

func read[T any](c *gpuContext, into []T, from cu.DevicePtr) {
	start, bytes := bytesOf(into)
	if bytes > 0 {
		c.try("copying from the card", func() error { return cu.MemcpyDtoH(start, from, bytes) })
	}
}

func upload[T any](s *scope, values []T) cu.DevicePtr {
	_, bytes := bytesOf(values)
	address := s.allocate(int(bytes))
	write(s.gpuContext, address, values)
	return address
}

// mirror is device memory with a pinned twin on the host.
type mirror[T any] struct {
	host   []T
	device cu.DevicePtr
}

func newMirror[T any](s *scope, count int) mirror[T] {
	host := allocatePinned[T](s, count)
	_, bytes := bytesOf(host)
	return mirror[T]{host, s.allocate(int(bytes))}
}

// send enqueues a copy of values to the start of the device's side.
func (m mirror[T]) send(c *gpuContext, values ...T) {
	if start, bytes := bytesOf(m.host[:copy(m.host, values)]); bytes > 0 {
		c.try("sending a block", func() error { return cu.MemcpyHtoDAsync(m.device, start, bytes, c.stream) })
	}
}

// fetch enqueues a copy of the device's first values, and returns where they will arrive.
func (m mirror[T]) fetch(c *gpuContext, count int) []T {
	if start, bytes := bytesOf(m.host[:count]); bytes > 0 {
		c.try("fetching a block", func() error { return cu.MemcpyDtoHAsync(start, m.device, bytes, c.stream) })
	}
	return m.host[:count]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }
