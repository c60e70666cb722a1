package cpu

// #include "jobs.h"
import "C"

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

type sum struct{ *plan.Layer }

func init() {
	operations.Add(ops.Add{}, func(_ *engine, layer *plan.Layer) kernel { return sum{layer} })
}

func (s sum) forward(p *program, chunk plan.Chunk) {
	p.addElementwise(C.ADD, C.elementwise_job{relu: flag(s.ReLU)}, chunk, s.Output, s.Inputs[0], s.Inputs[1])
}

func (sum) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := C.elementwise_job{mask: p.mask(pullback)}
	p.addElementwise(C.ADD, job, chunk, pullback.Result, pullback.Delta, pullback.Other)
}
