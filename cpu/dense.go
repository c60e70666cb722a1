package cpu

// #include "jobs.h"
import "C"

import (
	"slices"
	"unsafe"

	"genbound/internal/plan"
)

const (
	// productRows is the height of a task: short, so that no thread waits long for the last.
	productRows = C.SPARSE_ROWS
	// packedFloats is how much of B a dense task packs: a quarter of a small L2 cache.
	packedFloats = 32 << 10
)

// addProduct appends the stages of a product. Tasks that follow each other share their panels, which a worker then
// packs only once, unless they are too deep to be packed whole.
func (p *program) addProduct(job *C.product_job) {
	panel, depth := p.kernels.panel(), min(int(job.depth), C.DEPTH_BLOCK)+p.kernels.lanes()
	panels := ceilDiv(int(job.columns), panel)
	most := min(ceilDiv(packedFloats, depth*panel), ceilDiv(panels, 2*p.threads))
	most = ceilDiv(panels, ceilDiv(ceilDiv(panels, most), p.threads)*p.threads) // as many for each thread
	if job.marks != nil {
		p.addKernel(C.MARK_NONZEROS, unsafe.Pointer(job), ceilDiv(int(job.rows), C.MARKS), 0)
		panel = p.kernels.sparsePanel()
		panels, most = ceilDiv(int(job.columns), panel), 1
	}
	across, block, isWhole := ceilDiv(panels, most), productRows, job.depth <= C.DEPTH_BLOCK
	if !isWhole {
		block = ceilDiv(p.blockSize(int(job.rows), across, productRows), C.TILE_ROWS) * C.TILE_ROWS
	}
	job.row_block, job.panel_block = long(block), long(most)
	p.scratchFloats = max(p.scratchFloats, depth*most*panel)
	down, held := ceilDiv(int(job.rows), block), make([][2]int, p.threads) // each worker's stage and panels
	p.stages = append(p.stages, newStage(across*down, func(task, worker int) {
		var kernel C.kernel = C.PRODUCT
		if wanted := [2]int{p.crew.stages, task / down}; held[worker] != wanted {
			held[worker] = wanted
		} else if isWhole {
			kernel = C.PACKED_PRODUCT
		}
		C.run_task(p.kernels.code, kernel, unsafe.Pointer(job), long(task), unsafe.Pointer(floats(p.scratch[worker])))
	}))
}

// affineJob is Y = X·Wᵀ + b.
func (p *program) affineJob(layer *plan.Layer, chunk plan.Chunk, y matrix) *C.product_job {
	x := p.buffers[layer.Input]
	return &C.product_job{
		rows: long(chunk.Rows), columns: long(layer.Out.Channels), depth: long(x.width),
		a: floats(x.values), a_row: long(x.stride), a_depth: 1,
		b: p.parameter(chunk.Weights, layer.Weight), b_depth: 1, b_column: long(x.width),
		c: floats(y.values), c_row: long(y.stride), bias: p.parameter(chunk.Weights, layer.Bias),
	}
}

func (p *program) denseForward(layer *plan.Layer, chunk plan.Chunk) {
	job := p.affineJob(layer, chunk, p.buffers[layer.Output])
	job.relu = flag(layer.ReLU)
	// After a pool of ReLUs there are too few zeros.
	makesZeros := func(l *plan.Layer) bool { return l.Output == layer.Input && l.Kind == plan.Dense && l.ReLU }
	if slices.ContainsFunc(p.plan.Forward, makesZeros) {
		p.skipZeros(job)
	}
	p.addProduct(job)
}

// skipZeros makes a product sparse, unless it is too narrow to gain.
func (p *program) skipZeros(job *C.product_job) {
	if int(job.columns) >= p.kernels.sparsePanel()/2 {
		job.marks = (*C.uint64_t)(unsafe.SliceData(p.marks))
	}
}

// denseBackward is ∂X = δ·W.
func (p *program) denseBackward(pullback plan.Pullback, chunk plan.Chunk) {
	delta, dx := p.buffers[pullback.Delta], p.buffers[pullback.Result]
	job := &C.product_job{
		rows: long(chunk.Rows), columns: long(dx.width), depth: long(delta.width),
		a: floats(delta.values), a_row: long(delta.stride), a_depth: 1,
		b: p.parameter(chunk.Weights, pullback.Layer.Weight), b_depth: long(dx.width), b_column: 1,
		c: floats(dx.values), c_row: long(dx.stride), mask: p.mask(pullback),
	}
	if pullback.Layer.ReLU {
		p.skipZeros(job)
	}
	p.addProduct(job)
}

// denseGradient is ∂W = δᵀ·diag(shares)·X.
func (p *program) denseGradient(pair plan.WeightGradient, chunk plan.Chunk) {
	delta, x := p.buffers[pair.Delta], p.buffers[pair.X]
	job := &C.product_job{
		rows: long(delta.width), columns: long(x.width), depth: long(chunk.Rows),
		a: floats(delta.values), a_row: 1, a_depth: long(delta.stride),
		b: floats(x.values), b_depth: long(x.stride), b_column: 1, scale: floats(p.shares),
		c: p.parameter(chunk.Gradient, pair.Layer.Weight), c_row: long(x.width), accumulate: flag(chunk.First > 0),
	}
	if pair.Layer.ReLU {
		p.skipZeros(job)
	}
	if job.marks == nil { // a dense product reads A along its rows
		job.a, job.a_row, job.a_depth = floats(p.transposed), long(rowStride(chunk.Rows)), 1
		block := 16 * p.blockSize(ceilDiv(chunk.Rows, 16), 1, 2)
		p.addKernel(C.TRANSPOSE, unsafe.Pointer(&C.transpose_job{
			rows: long(chunk.Rows), columns: long(delta.width), block: long(block),
			from: floats(delta.values), from_row: long(delta.stride), to: job.a, to_row: job.a_row,
		}), ceilDiv(chunk.Rows, block), 0)
	}
	p.addProduct(job)
}

func (p *program) denseNorms(pair plan.WeightGradient, chunk plan.Chunk) {
	delta, x := p.buffers[pair.Delta], p.buffers[pair.X]
	block := p.blockSize(chunk.Rows, 1, 16)
	p.addKernel(C.DENSE_NORMS, unsafe.Pointer(&C.dense_norms_job{
		rows: long(chunk.Rows), row_block: long(block), has_bias: flag(pair.Layer.Bias != plan.NoBias),
		x: floats(x.values), inputs: long(x.width), x_row: long(x.stride),
		delta: floats(delta.values), outputs: long(delta.width), delta_row: long(delta.stride),
		norms: doubles(p.norms),
	}), ceilDiv(chunk.Rows, block), 0)
}
