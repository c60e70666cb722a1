package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

type meanPool struct {
	*plan.Layer
	job C.mean_pool_job
}

func init() {
	operations.Add(ops.MeanPool{}, func(e *engine, layer *plan.Layer) kernel {
		in, out := layer.In, layer.Out
		window, divisor := layer.Op.(ops.MeanPool).On(in)
		return meanPool{layer, C.mean_pool_job{
			channels: long(in.Channels()), across: long(in.Width()), divisor: long(divisor),
			windows: e.listWindows(window, in, out), window_count: long(out.Positions()), in_size: long(in.Size()),
			in_row: long(rowStride(in.Size())), out_row: long(rowStride(out.Size())),
		}}
	})
}

func (m meanPool) forward(p *program, chunk plan.Chunk) {
	job := m.job
	job.x, job.out = p.buffer(m.Input()), p.buffer(m.Output)
	p.addKernel(C.MEAN_POOL, unsafe.Pointer(&job), chunk.Rows, 0)
}

func (m meanPool) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := m.job
	job.x, job.delta, job.out = p.mask(pullback), p.buffer(pullback.Delta), p.buffer(pullback.Result)
	p.addKernel(C.MEAN_POOL_BACKWARD, unsafe.Pointer(&job), chunk.Rows, 0)
}
