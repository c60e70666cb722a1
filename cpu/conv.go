package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// cachedImageFloats is how much of the input a weight-gradient task keeps in the L2 cache.
const cachedImageFloats = 64 << 10

// convolution is what all kernels share for a convolution whose backward pass goes over its pool's winners.
type convolution struct {
	job    C.conv_job
	images matrix // the layer's input, or a copy of it inside a border of zeros
}

func (e *engine) newConvolution(layer *plan.Layer) *convolution {
	in, filter, responses := layer.In, layer.Filter, layer.Responses()
	line, segment := (in.Width+2*filter.Pad)*in.Channels, filter.Size*in.Channels
	input, size := e.buffers[layer.Input], (in.Height+2*filter.Pad)*line
	images := input
	if filter.Pad > 0 {
		images = matrix{allocate[float32](&e.arena, e.chunk*rowStride(size)), size, rowStride(size)}
	}

	var starts []C.int32_t
	for position := range responses.Positions() {
		y, x := position/responses.Width, position%responses.Width
		starts = append(starts, C.int32_t(filter.Stride*(y*line+x*in.Channels)))
	}
	var slots []C.slot
	lanes := e.kernels.lanes()
	for y := range filter.Size {
		for x := 0; x < segment; x += lanes {
			slots = append(slots, C.slot{C.int32_t(y*line + x), C.int32_t(y*segment + x), C.int32_t(min(lanes, segment-x))})
		}
	}

	return &convolution{images: images, job: C.conv_job{
		filters: long(layer.Out.Channels), segments: long(filter.Size), segment: long(segment),
		images: floats(images.values), image_line: long(line), image_size: long(size), image_row: long(images.stride),
		positions: long(len(starts)), positions_across: long(responses.Width),
		patch_starts: unsafe.SliceData(allocateCopy(&e.arena, starts)),
		windows:      e.poolWindows(layer), window_count: long(layer.Out.Positions()),
		slots: unsafe.SliceData(allocateCopy(&e.arena, slots)), slot_count: long(len(slots)),
		winners: (*C.int32_t)(unsafe.SliceData(e.winners[layer])), out_row: long(e.buffers[layer.Output].stride),
		relu: flag(layer.ReLU), has_bias: flag(layer.Bias != plan.NoBias),
		lines: long(in.Height), line: long(in.Width * in.Channels),
		corner: long(filter.Pad * (line + in.Channels)), in_row: long(input.stride),
	}}
}

// convJob starts a job whose tasks are blocks of examples, `across` tasks for each block.
func (p *program) convJob(layer *plan.Layer, chunk plan.Chunk, across int) (job *C.conv_job, tasks int) {
	job = new(p.convolutions[layer].job)
	block := p.blockSize(chunk.Rows, across, 1)
	job.rows, job.row_block = long(chunk.Rows), long(block)
	job.weights, job.bias = p.parameter(chunk.Weights, layer.Weight), p.parameter(chunk.Weights, layer.Bias)
	return job, across * ceilDiv(chunk.Rows, block)
}

func (p *program) convForward(layer *plan.Layer, chunk plan.Chunk) {
	panel := p.kernels.panel()
	job, tasks := p.convJob(layer, chunk, ceilDiv(layer.Out.Channels, panel))
	if layer.Filter.Pad > 0 {
		input, padded := p.buffers[layer.Input], p.convolutions[layer].images
		p.addRows(chunk.Rows, func(row int) {
			for y := range job.lines {
				copy(padded.row(row)[job.corner+y*job.image_line:], input.row(row)[y*job.line:][:job.line])
			}
		})
	}
	job.out, job.group = floats(p.buffers[layer.Output].values), 1
	if job.positions < 16*C.TILE_ROWS {
		job.group = C.TILE_ROWS // fills whole tiles
	}
	scratchRows := layer.FanIn() + p.kernels.lanes() + int(job.group*job.positions) + C.TILE_ROWS
	p.addKernel(C.CONV_FORWARD, unsafe.Pointer(job), tasks, scratchRows*panel)
}

func (p *program) convBackward(pullback plan.Pullback, chunk plan.Chunk) {
	job, tasks := p.convJob(pullback.Layer, chunk, 1)
	job.delta, job.mask = floats(p.buffers[pullback.Delta].values), p.mask(pullback)
	job.in_gradient = floats(p.buffers[pullback.Result].values)
	scratch := int(job.image_size+job.positions+1) + p.kernels.lanes() + 2*pullback.Layer.Out.Size()
	p.addKernel(C.CONV_BACKWARD, unsafe.Pointer(job), tasks, scratch)
}

func (p *program) convNorms(pair plan.WeightGradient, chunk plan.Chunk) {
	job, tasks := p.convJob(pair.Layer, chunk, 1)
	job.delta, job.norms = floats(p.buffers[pair.Delta].values), doubles(p.norms)
	p.addKernel(C.CONV_NORMS, unsafe.Pointer(job), tasks, 2*int(max(job.window_count+1, job.positions)))
}

func (p *program) convGradient(pair plan.WeightGradient, chunk plan.Chunk) {
	job, _ := p.convJob(pair.Layer, chunk, 1)
	filters := pair.Layer.Out.Channels
	block := p.blockSize(filters, 2, 1) // few tasks, since each reads every image
	job.filter_block, job.group = long(block), max(1, min(job.rows, cachedImageFloats/(job.image_row+job.out_row)))
	job.delta, job.shares = floats(p.buffers[pair.Delta].values), floats(p.shares)
	job.gradient, job.accumulate = p.parameter(chunk.Gradient, pair.Layer.Weight), flag(chunk.First > 0)
	p.addKernel(C.CONV_GRADIENT, unsafe.Pointer(job), ceilDiv(filters, block), 2*int(job.group*job.window_count+1))
}
