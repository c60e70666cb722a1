package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// cachedImageFloats is how much of the input a weight-gradient task keeps in the L2 cache.
const cachedImageFloats = 64 << 10

// winnersConv is the kernel of a convolution whose backward pass goes over its pool's winners alone.
type winnersConv struct {
	*plan.Layer
	job    C.conv_job
	images matrix // the layer's input, or a copy of it inside a border of zeros
}

func (e *engine) newWinnersConv(layer *plan.Layer) *winnersConv {
	in, filter, responses := layer.In, layer.Filter(), layer.Responses()
	line, segment := (in.Width()+2*filter.Pad)*in.Channels(), filter.Size*in.Channels()
	input, size := e.buffers[layer.Input()], (in.Height()+2*filter.Pad)*line
	images := input
	if filter.Pad > 0 {
		images = matrix{allocate[float32](&e.arena, e.chunk*rowStride(size)), size, rowStride(size)}
	}

	var starts []C.int32_t
	for position := range responses.Positions() {
		y, x := position/responses.Width(), position%responses.Width()
		starts = append(starts, C.int32_t(filter.Stride*(y*line+x*in.Channels())))
	}
	var slots []C.slot
	lanes := e.kernels.lanes()
	for y := range filter.Size {
		for x := 0; x < segment; x += lanes {
			slots = append(slots, C.slot{C.int32_t(y*line + x), C.int32_t(y*segment + x),
				C.int32_t(min(lanes, segment-x))})
		}
	}

	return &winnersConv{Layer: layer, images: images, job: C.conv_job{
		filters: long(layer.Out.Channels()), segments: long(filter.Size), segment: long(segment),
		images: floats(images.values), image_line: long(line), image_size: long(size), image_row: long(images.stride),
		positions: long(len(starts)), positions_across: long(responses.Width()),
		patch_starts: unsafe.SliceData(allocateCopy(&e.arena, starts)),
		windows:      e.listWindows(layer.Pool(), responses, layer.Out), window_count: long(layer.Out.Positions()),
		slots: unsafe.SliceData(allocateCopy(&e.arena, slots)), slot_count: long(len(slots)),
		winners: integers(e.newWinners(layer)), out_row: long(e.buffers[layer.Output].stride),
		relu: flag(layer.ReLU), has_bias: flag(layer.HasBias()),
		lines: long(in.Height()), line: long(in.Width() * in.Channels()),
		corner: long(filter.Pad * (line + in.Channels())), in_row: long(input.stride),
	}}
}

// newJob starts a job whose tasks are blocks of examples, `across` tasks for each block.
func (c *winnersConv) newJob(p *program, chunk plan.Chunk, across int) (job *C.conv_job, tasks int) {
	job = new(c.job)
	block := p.blockSize(chunk.Rows, across, 1)
	job.rows, job.row_block = long(chunk.Rows), long(block)
	job.weights, job.bias = p.parameter(chunk.Weights, c.Weight), p.parameter(chunk.Weights, c.Bias)
	return job, across * ceilDiv(chunk.Rows, block)
}

func (c *winnersConv) forward(p *program, chunk plan.Chunk) {
	panel := p.kernels.panel()
	job, tasks := c.newJob(p, chunk, ceilDiv(c.Out.Channels(), panel))
	if c.Filter().Pad > 0 {
		input, padded := p.buffers[c.Input()], c.images
		p.addRows(chunk.Rows, func(row int) {
			for y := range job.lines {
				copy(padded.row(row)[job.corner+y*job.image_line:], input.row(row)[y*job.line:][:job.line])
			}
		})
	}
	job.out, job.group = p.buffer(c.Output), 1
	if job.positions < 16*C.TILE_ROWS {
		job.group = C.TILE_ROWS // fills whole tiles
	}
	scratchRows := c.FanIn() + p.kernels.lanes() + int(job.group*job.positions) + C.TILE_ROWS
	p.addKernel(C.CONV_FORWARD, unsafe.Pointer(job), tasks, scratchRows*panel)
}

func (c *winnersConv) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job, tasks := c.newJob(p, chunk, 1)
	job.delta, job.mask = p.buffer(pullback.Delta), p.mask(pullback)
	job.in_gradient = p.buffer(pullback.Result)
	scratch := int(job.image_size+job.positions+1) + p.kernels.lanes() + 2*c.Out.Size()
	p.addKernel(C.CONV_BACKWARD, unsafe.Pointer(job), tasks, scratch)
}

func (c *winnersConv) norms(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job, tasks := c.newJob(p, chunk, 1)
	job.delta, job.norms = p.buffer(delta), doubles(p.norms)
	p.addKernel(C.CONV_NORMS, unsafe.Pointer(job), tasks, 2*int(max(job.window_count+1, job.positions)))
}

func (c *winnersConv) gradient(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job, _ := c.newJob(p, chunk, 1)
	filters := c.Out.Channels()
	block := p.blockSize(filters, 2, 1) // few tasks, since each reads every image
	job.filter_block, job.group = long(block), max(1, min(job.rows, cachedImageFloats/(job.image_row+job.out_row)))
	job.delta, job.shares = p.buffer(delta), floats(p.shares)
	job.gradient, job.accumulate = p.parameter(chunk.Gradient, c.Weight), flag(chunk.First > 0)
	p.addKernel(C.CONV_GRADIENT, unsafe.Pointer(job), ceilDiv(filters, block), 2*int(job.group*job.window_count+1))
	p.addBiasGradient(c.Layer, delta, chunk)
}

func (c *winnersConv) pairs(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job, _ := c.newJob(p, chunk, 1)
	job.delta, job.norms = p.buffer(delta), doubles(p.pairs.sums)
	p.addKernel(C.CONV_PAIRS, unsafe.Pointer(job), chunk.Rows/2, 2*int(2*job.window_count+1))
}
