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
	toOutput, toInput convolver
}

func (e *engine) newDirectConv(layer *plan.Layer) *directConv {
	c := &directConv{toOutput: e.forwardConvolver(layer), toInput: e.backwardConvolver(layer)}
	c.ownGradients = ownGradients{
		Layer: layer, matrix: newMatrix(&e.arena, e.chunk, len(c.toOutput.places)), places: c.toOutput.places,
		squares: allocate[float64](&e.arena, e.chunk*ceilDiv(layer.Out.Channels(), e.kernels.panel())),
		form:    c.formGradients,
	}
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

// pack lays the pass's weights out for a convolver, before its first chunk.
func (p *program) pack(c *convolver, layer *plan.Layer, chunk plan.Chunk) {
	if chunk.First > 0 {
		return
	}
	weights := p.vectors[chunk.Weights][layer.Weight:]
	if c.kernel == C.WINOGRAD {
		p.packWinograd(c, weights)
		return
	}
	p.stages = append(p.stages, newStage(ceilDiv(len(c.places), vectorBlock), func(task, _ int) {
		for at := task * vectorBlock; at < min((task+1)*vectorBlock, len(c.places)); at++ {
			if place := c.places[at]; place >= 0 {
				c.packed[at] = weights[place]
			}
		}
	}))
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
