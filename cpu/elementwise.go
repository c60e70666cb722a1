package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// addElementwise appends a kernel that goes value by value over buffers of one shape.
func (p *program) addElementwise(kernel C.kernel, job C.elementwise_job, chunk plan.Chunk, out, x, other plan.Buffer) {
	result := p.buffers[out]
	block := p.blockSize(chunk.Rows, 1, ceilDiv(vectorBlock, result.width))
	job.rows, job.row_block = long(chunk.Rows), long(block)
	job.width, job.stride = long(result.width), long(result.stride)
	job.out, job.x, job.other = p.buffer(out), p.buffer(x), p.buffer(other)
	p.addKernel(kernel, unsafe.Pointer(&job), ceilDiv(chunk.Rows, block), 0)
}
