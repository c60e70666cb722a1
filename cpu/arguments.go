package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// Values as the C kernels take them.

// parameter points into a vector. It is nil for [plan.Absent].
func (p *program) parameter(v plan.Vector, offset int) *C.float {
	if offset == plan.Absent {
		return nil
	}
	return floats(p.vectors[v][offset:])
}

// buffer points to the first row of one of the plan's buffers.
func (p *program) buffer(b plan.Buffer) *C.float { return floats(p.buffers[b].values) }

// mask is the activation whose sign masks a pullback's result, or nil.
func (p *program) mask(pullback plan.Pullback) *C.float {
	if !pullback.Masked {
		return nil
	}
	return p.buffer(pullback.X())
}

func floats(values []float32) *C.float   { return (*C.float)(unsafe.SliceData(values)) }
func doubles(values []float64) *C.double { return (*C.double)(unsafe.SliceData(values)) }
func integers(values []int32) *C.int32_t { return (*C.int32_t)(unsafe.SliceData(values)) }
func long(value int) C.int64_t           { return C.int64_t(value) }

func flag(set bool) C.int64_t {
	if set {
		return 1
	}
	return 0
}
