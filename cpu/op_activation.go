package cpu

// #include "jobs.h"
import "C"

import (
	"slices"
	"strings"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

type activation struct {
	*plan.Layer
	job C.elementwise_job
}

func init() {
	operations.Add(ops.Activation{}, func(_ *engine, layer *plan.Layer) kernel {
		op := layer.Op.(ops.Activation)
		function := slices.Index(strings.Fields(C.ACTIVATION_NAMES), op.Function)
		return activation{layer, C.elementwise_job{function: long(function), leak: C.float(op.Leak())}}
	})
}

func (a activation) forward(p *program, chunk plan.Chunk) {
	p.addElementwise(C.ACTIVATE, a.job, chunk, a.Output, a.Input(), a.Input())
}

func (a activation) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	p.addElementwise(C.ACTIVATE_BACKWARD, a.job, chunk, pullback.Result, a.Input(), pullback.Delta)
}
