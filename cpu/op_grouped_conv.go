package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

type groupedConv struct {
	ownGradients
	weights convolver // of which it uses the packing alone
	job     C.grouped_job
}

func init() {
	operations.Add(ops.GroupedConv{}, func(e *engine, layer *plan.Layer) kernel {
		op, in, out := layer.Op.(ops.GroupedConv), layer.In, layer.Out
		window, filters, depth := op.Conv.Window, out.Channels(), in.Channels()/op.Groups
		taps, places := window.Size*window.Size, make([]int32, layer.ParameterCount())
		for at := range places {
			if places[at] = int32(at); at < filters*layer.FanIn() {
				places[at] = int32((at%filters*taps+at/filters%taps)*depth + at/filters/taps)
			}
		}
		c := &groupedConv{ownGradients: e.newOwnGradients(layer, len(places))}
		c.places, c.form = allocateCopy(&e.arena, places), c.formGradients
		c.weights = convolver{places: c.places, packed: allocate[float32](&e.arena, len(places))}
		c.job = C.grouped_job{
			height: long(in.Height()), width: long(in.Width()), channels: long(in.Channels()),
			down: long(out.Height()), across: long(out.Width()), filters: long(filters), depth: long(depth),
			size: long(window.Size), stride: long(window.Stride), pad: long(window.Pad),
			has_bias: flag(layer.HasBias()), relu: flag(layer.ReLU),
			in_row: long(rowStride(in.Size())), out_row: long(rowStride(out.Size())), gradient_row: long(c.stride),
			x: floats(e.buffers[layer.Input()].values), weights: floats(c.weights.packed),
		}
		return c
	})
}

func (c *groupedConv) add(p *program, kernel C.kernel, job C.grouped_job, chunk plan.Chunk) {
	scratch := job.filters*(job.height*job.width+job.size*job.size) + C.LINE
	p.addKernel(kernel, unsafe.Pointer(&job), chunk.Rows, int(scratch))
}

func (c *groupedConv) forward(p *program, chunk plan.Chunk) {
	p.pack(&c.weights, c.Layer, chunk)
	job := c.job
	job.out = p.buffer(c.Output)
	c.add(p, C.GROUPED_FORWARD, job, chunk)
}

// backward has the weights that the way forward packed.
func (c *groupedConv) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := c.job
	job.delta, job.mask, job.out = p.buffer(pullback.Delta), p.mask(pullback), p.buffer(pullback.Result)
	c.add(p, C.GROUPED_BACKWARD, job, chunk)
}

func (c *groupedConv) formGradients(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job := c.job
	job.delta, job.out, p.formed[c.Layer] = p.buffer(delta), floats(c.values), true
	c.add(p, C.GROUPED_GRADIENTS, job, chunk)
}
