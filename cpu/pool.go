package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// poolWindows lists the responses that each output of a layer's pool covers.
func (e *engine) poolWindows(layer *plan.Layer) *C.window {
	var windows []C.window
	responses := layer.Responses()
	for q := range layer.Out.Positions() {
		top, bottom := layer.Pool.Span(q/layer.Out.Width, responses.Height)
		left, right := layer.Pool.Span(q%layer.Out.Width, responses.Width)
		windows = append(windows, C.window{C.int32_t(top), C.int32_t(bottom), C.int32_t(left), C.int32_t(right)})
	}
	return unsafe.SliceData(allocateCopy(&e.arena, windows))
}

func (p *program) meanPoolJob(layer *plan.Layer) *C.mean_pool_job {
	return &C.mean_pool_job{
		channels: long(layer.In.Channels), across: long(layer.In.Width), divisor: long(layer.Divisor),
		windows: p.meanWindows[layer], window_count: long(layer.Out.Positions()), in_size: long(layer.In.Size()),
		in_row: long(rowStride(layer.In.Size())), out_row: long(rowStride(layer.Out.Size())),
	}
}

func (p *program) meanPoolForward(layer *plan.Layer, chunk plan.Chunk) {
	job := p.meanPoolJob(layer)
	job.x, job.out = floats(p.buffers[layer.Input].values), floats(p.buffers[layer.Output].values)
	p.addKernel(C.MEAN_POOL, unsafe.Pointer(job), chunk.Rows, 0)
}

func (p *program) meanPoolBackward(pullback plan.Pullback, chunk plan.Chunk) {
	job := p.meanPoolJob(pullback.Layer)
	job.x, job.delta = p.mask(pullback), floats(p.buffers[pullback.Delta].values)
	job.out = floats(p.buffers[pullback.Result].values)
	p.addKernel(C.MEAN_POOL_BACKWARD, unsafe.Pointer(job), chunk.Rows, 0)
}

// poolForward is a pool with no convolution to fuse into: on the image, or after another pool.
func (p *program) poolForward(layer *plan.Layer, chunk plan.Chunk) {
	input, output, allWinners := p.buffers[layer.Input], p.buffers[layer.Output], p.winners[layer]
	channels := layer.In.Channels
	p.addRows(chunk.Rows, func(row int) {
		in, out, winners := input.row(row), output.row(row), allWinners[row*output.stride:]
		for q := range layer.Out.Positions() {
			top, bottom := layer.Pool.Span(q/layer.Out.Width, layer.In.Height)
			left, right := layer.Pool.Span(q%layer.Out.Width, layer.In.Width)
			for channel := range channels {
				best := (top*layer.In.Width+left)*channels + channel
				for y := top; y < bottom; y++ {
					for x := left; x < right; x++ {
						if at := (y*layer.In.Width+x)*channels + channel; in[at] > in[best] || in[at] != in[at] {
							best = at
						}
					}
				}
				out[q*channels+channel], winners[q*channels+channel] = in[best], int32(best/channels)
			}
		}
	})
}

func (p *program) poolBackward(pullback plan.Pullback, chunk plan.Chunk) {
	input, delta, result := p.buffers[pullback.Layer.Input], p.buffers[pullback.Delta], p.buffers[pullback.Result]
	allWinners, channels := p.winners[pullback.Layer], pullback.Layer.In.Channels
	p.addRows(chunk.Rows, func(row int) {
		x, dx, winners := input.row(row), result.row(row), allWinners[row*delta.stride:]
		clear(dx)
		for out, dy := range delta.row(row) {
			if at := int(winners[out])*channels + out%channels; !pullback.Masked || x[at] > 0 {
				dx[at] += dy
			}
		}
	})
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
