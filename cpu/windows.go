package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// listWindows lists the pixels that each output of a pool covers.
func (e *engine) listWindows(pool ops.Window, in, out ops.Shape) *C.window {
	var windows []C.window
	for q := range out.Positions() {
		top, bottom := pool.Span(q/out.Width(), in.Height())
		left, right := pool.Span(q%out.Width(), in.Width())
		windows = append(windows, C.window{C.int32_t(top), C.int32_t(bottom), C.int32_t(left), C.int32_t(right)})
	}
	return unsafe.SliceData(allocateCopy(&e.arena, windows))
}

// newWinners is room for the position that each of a layer's outputs came from. It is laid out as the output.
func (e *engine) newWinners(layer *plan.Layer) []int32 {
	e.winners[layer] = allocate[int32](&e.arena, len(e.buffers[layer.Output].values))
	return e.winners[layer]
}

// ReadWinners and WriteWinners move the positions that a pool's leading outputs came from. They are for a GPU's
// self-check.
func (e *engine) ReadWinners(layer *plan.Layer, into []int32) error {
	outputs := e.buffers[layer.Output]
	for i := range len(into) / outputs.width {
		copy(into[i*outputs.width:], e.winners[layer][i*outputs.stride:][:outputs.width])
	}
	return nil
}

func (e *engine) WriteWinners(layer *plan.Layer, from []int32) error {
	outputs := e.buffers[layer.Output]
	for i := range len(from) / outputs.width {
		copy(e.winners[layer][i*outputs.stride:][:outputs.width], from[i*outputs.width:])
	}
	return nil
}
