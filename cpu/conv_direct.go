package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// directConv is the kernel of a convolution without a pool. It forms each example's own gradient.
type directConv struct {
	ownGradients
	toOutput, toInput convolver // the second is made when a pass needs it
}

func (e *engine) newDirectConv(layer *plan.Layer) *directConv {
	c := &directConv{toOutput: e.forwardConvolver(layer)}
	c.ownGradients = e.newOwnGradients(layer, len(c.toOutput.places))
	c.places, c.form = c.toOutput.places, c.formGradients
	c.squares = allocate[float64](&e.arena, e.chunk*ceilDiv(layer.Out.Channels(), e.kernels.panel()))
	return c
}

func (c *directConv) forward(p *program, chunk plan.Chunk) {
	p.pack(&c.toOutput, c.Layer, chunk)
	job := c.toOutput.job
	job.out = p.buffer(c.Output)
	p.addConvolve(c.toOutput.kernel, job, c.Input(), chunk)
}

func (c *directConv) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	if chunk.Norms || chunk.Gradient != 0 { // now, while δ is in the cache
		c.formGradients(p, pullback.Delta, chunk)
	}
	if c.toInput.phases == nil {
		if c.toInput = p.backwardConvolver(c.Layer); p.err != nil {
			return
		}
	}
	p.pack(&c.toInput, c.Layer, chunk)
	job := c.toInput.job
	job.out, job.mask = p.buffer(pullback.Result), p.mask(pullback)
	p.addConvolve(c.toInput.kernel, job, pullback.Delta, chunk)
}

func (c *directConv) formGradients(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job := c.toOutput.job
	job.delta, job.squares = p.buffer(delta), doubles(c.squares)
	job.gradients, job.gradient_row, p.formed[c.Layer] = floats(c.values), long(c.stride), true
	p.addConvolve(C.OWN_GRADIENTS, job, c.Input(), chunk)
	if _, operations := c.Operations(); chunk.Gradient != 0 {
		p.call.Operations += operations * float64(chunk.Rows)
	}
}

// pack lays the pass's weights out for a convolver, before its first chunk. Frozen ones are laid out once, and now.
func (p *program) pack(c *convolver, layer *plan.Layer, chunk plan.Chunk) {
	if chunk.First > 0 || c.isPacked {
		return
	}
	weights := p.vectors[chunk.Weights][layer.Weight:]
	tasks, packSome := ceilDiv(len(c.places), vectorBlock), func(task, _ int) {
		for at := task * vectorBlock; at < min((task+1)*vectorBlock, len(c.places)); at++ {
			if place := c.places[at]; place >= 0 {
				c.packed[at] = weights[place]
			}
		}
	}
	if c.kernel == C.WINOGRAD {
		tasks, packSome = p.winogradPacking(c, weights)
	}
	if c.isPacked = layer.Frozen; !c.isPacked {
		p.stages = append(p.stages, newStage(tasks, packSome))
		return
	}
	for task := range tasks {
		packSome(task, 0)
	}
}

// addConvolve cuts an example into several tasks only where the threads need more, since each frames its image anew.
func (p *program) addConvolve(kernel C.kernel, job C.convolve_job, in plan.Buffer, chunk plan.Chunk) {
	panels := ceilDiv(int(job.channels), p.kernels.panel())
	block := p.blockSize(panels, chunk.Rows, 1)
	job.panel_block, job.in = long(block), p.buffer(in)
	scratch := job.frame.size
	if kernel == C.WINOGRAD {
		scratch += 16 * C.TILE_ROWS * job.phases.segment / 3
	}
	p.addKernel(kernel, unsafe.Pointer(&job), chunk.Rows*ceilDiv(panels, block), int(scratch))
}
