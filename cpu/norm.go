package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

func (e *engine) loadNorm(layer *plan.Layer) {
	e.moments[layer] = newMatrix(&e.arena, e.chunk, 2*layer.In.Channels)
	if count := layer.ParameterCount(); count > 0 {
		e.own[layer] = &ownGradients{matrix: newMatrix(&e.arena, e.chunk, count)}
	}
}

func (p *program) addNorm(kernel C.kernel, job *C.norm_job, layer *plan.Layer, chunk plan.Chunk) {
	x, moments := p.buffers[layer.Input], p.moments[layer]
	job.positions, job.channels, job.groups = long(layer.In.Positions()), long(layer.In.Channels), long(layer.Groups)
	job.epsilon, job.x, job.row = C.double(layer.Epsilon), floats(x.values), long(x.stride)
	job.scale, job.shift = p.parameter(chunk.Weights, layer.Weight), p.parameter(chunk.Weights, layer.Bias)
	job.moments, job.moments_row = floats(moments.values), long(moments.stride)
	p.addKernel(kernel, unsafe.Pointer(job), chunk.Rows, 7*layer.In.Channels)
}

func (p *program) normForward(layer *plan.Layer, chunk plan.Chunk) {
	p.addNorm(C.NORM_FORWARD, &C.norm_job{relu: flag(layer.ReLU), out: floats(p.buffers[layer.Output].values)}, layer, chunk)
}

// normBackward forms the examples' own gradients and, unless result is nil, the gradient of x.
func (p *program) normBackward(pullback plan.Pullback, chunk plan.Chunk, result *C.float) {
	job := &C.norm_job{masked: flag(pullback.Masked), delta: floats(p.buffers[pullback.Delta].values), out: result}
	if own := p.own[pullback.Layer]; own != nil {
		job.sums, job.sums_row, p.formed[pullback.Layer] = floats(own.values), long(own.stride), true
	}
	p.addNorm(C.NORM_BACKWARD, job, pullback.Layer, chunk)
}
