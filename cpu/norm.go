package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// norm is the kernel of a norm layer.
type norm struct {
	ownGradients
	job C.norm_job
}

// newNorm takes the layer's input as having the given shape, whose channels each have a scale and a shift.
func (e *engine) newNorm(layer *plan.Layer, shape ops.Shape, groups int, epsilon float64) *norm {
	x, moments := e.buffers[layer.Input()], newMatrix(&e.arena, e.chunk, 2*shape.Channels())
	n := &norm{job: C.norm_job{
		positions: long(shape.Positions()), channels: long(shape.Channels()), groups: long(groups),
		epsilon: C.double(epsilon), x: floats(x.values), row: long(x.stride),
		moments: floats(moments.values), moments_row: long(moments.stride),
	}}
	n.ownGradients = ownGradients{
		Layer: layer, matrix: newMatrix(&e.arena, e.chunk, layer.ParameterCount()),
		form: func(p *program, delta plan.Buffer, chunk plan.Chunk) { n.differentiate(p, n.job, delta, chunk) },
	}
	return n
}

func (n *norm) add(p *program, kernel C.kernel, job C.norm_job, chunk plan.Chunk) {
	job.scale, job.shift = p.parameter(chunk.Weights, n.Weight), p.parameter(chunk.Weights, n.Bias)
	p.addKernel(kernel, unsafe.Pointer(&job), chunk.Rows, 7*int(job.channels))
}

func (n *norm) forward(p *program, chunk plan.Chunk) {
	job := n.job
	job.relu, job.out = flag(n.ReLU), p.buffer(n.Output)
	n.add(p, C.NORM_FORWARD, job, chunk)
}

func (n *norm) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := n.job
	job.masked, job.out = flag(pullback.Masked), p.buffer(pullback.Result)
	n.differentiate(p, job, pullback.Delta, chunk)
}

// differentiate forms the examples' own gradients and, if the job has an output, the gradient of x.
func (n *norm) differentiate(p *program, job C.norm_job, delta plan.Buffer, chunk plan.Chunk) {
	job.delta, job.sums, job.sums_row, p.formed[n.Layer] = p.buffer(delta), floats(n.values), long(n.stride), true
	n.add(p, C.NORM_BACKWARD, job, chunk)
}
