package cpu

// #include "jobs.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"genbound/internal/plan"
)

func (p *program) addElementwise(kernel C.kernel, job *C.elementwise_job, layer *plan.Layer, chunk plan.Chunk,
	out, x, other plan.Buffer) {
	result := p.buffers[out]
	block := p.blockSize(chunk.Rows, 1, ceilDiv(vectorBlock, result.width))
	job.rows, job.row_block, job.width, job.stride = long(chunk.Rows), long(block), long(result.width), long(result.stride)
	job.function = long(slices.Index(strings.Fields(C.ACTIVATION_NAMES), layer.Function))
	job.out, job.x, job.other = floats(result.values), floats(p.buffers[x].values), floats(p.buffers[other].values)
	p.addKernel(kernel, unsafe.Pointer(job), ceilDiv(chunk.Rows, block), 0)
}

func (p *program) elementwiseForward(layer *plan.Layer, chunk plan.Chunk) {
	var kernel C.kernel = C.ACTIVATE
	if layer.Kind == plan.Add {
		kernel = C.ADD
	}
	p.addElementwise(kernel, &C.elementwise_job{relu: flag(layer.ReLU)}, layer, chunk, layer.Output, layer.Input, layer.Other)
}

func (p *program) elementwiseBackward(pullback plan.Pullback, chunk plan.Chunk) {
	job, layer := &C.elementwise_job{mask: p.mask(pullback)}, pullback.Layer
	if layer.Kind == plan.Add {
		p.addElementwise(C.ADD, job, layer, chunk, pullback.Result, pullback.Delta, pullback.Other)
	} else {
		p.addElementwise(C.ACTIVATE_BACKWARD, job, layer, chunk, pullback.Result, layer.Input, pullback.Delta)
	}
}
