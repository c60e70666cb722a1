package cpu

// #include "jobs.h"
import "C"

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// dropout draws each example's factors going forward, and keeps them for the way back.
type dropout struct {
	*plan.Layer
	factors matrix
}

func init() {
	operations.Add(ops.Dropout{}, func(e *engine, layer *plan.Layer) kernel {
		return dropout{layer, newMatrix(&e.arena, e.chunk, layer.In.Size())}
	})
}

func (d dropout) job(chunk plan.Chunk) C.scaling_job {
	job := newScalingJob(d.Layer, d.In.Size())
	if chunk.Masked {
		job.scale, job.scale_row = floats(d.factors.values), long(d.factors.stride)
	}
	return job
}

func (d dropout) forward(p *program, chunk plan.Chunk) {
	if chunk.Masked {
		p.addRows(chunk.Rows, func(row int) {
			key := p.indices[chunk.IndexOffset+chunk.FirstMask()+chunk.First+row]
			d.Op.(ops.Dropout).Fill(d.factors.row(row), random.Mask{Seed: p.script.Seed, Key: uint32(key)})
		})
	}
	p.addScaling(d.job(chunk), chunk, d.Input(), d.Output)
}

func (d dropout) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := d.job(chunk)
	job.mask = p.mask(pullback)
	p.addScaling(job, chunk, pullback.Delta, pullback.Result)
}
