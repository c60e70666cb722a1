package cpu

// #include "jobs.h"
import "C"

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// gate multiplies two branches. It takes the second as each example's own scale.
type gate struct {
	*plan.Layer
	job C.scaling_job
}

func init() {
	operations.Add(ops.Mul{}, func(e *engine, layer *plan.Layer) kernel {
		factors := e.buffers[layer.Inputs[1]]
		job := newScalingJob(layer, factors.width)
		job.scale, job.scale_row = floats(factors.values), long(factors.stride)
		return gate{layer, job}
	})
}

func (g gate) forward(p *program, chunk plan.Chunk) { p.addScaling(g.job, chunk, g.Input(), g.Output) }

func (g gate) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := g.job
	if job.mask = p.mask(pullback); pullback.Operand == 0 {
		p.addScaling(job, chunk, pullback.Delta, pullback.Result)
		return
	}
	job.out, job.sums_row = p.buffer(pullback.Result), job.scale_row
	p.addScalingSums(job, chunk, g.Input(), pullback.Delta)
}
