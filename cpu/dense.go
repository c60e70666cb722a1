package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

const (
	// minProductRows keeps the packing of a panel small beside the products that use it.
	minProductRows = 48
	// packedFloats is how much of B a task packs: half of the smallest L2 cache that is common.
	packedFloats = 32 << 10
)

func (p *program) addProduct(job *C.product_job) {
	panel, depth := p.kernels.panel(), min(int(job.depth), C.DEPTH_BLOCK)+p.kernels.lanes()
	panels := ceilDiv(int(job.columns), panel)
	most := min(ceilDiv(packedFloats, depth*panel), ceilDiv(panels, 2*p.threads))
	across := ceilDiv(panels, most)
	block := ceilDiv(p.blockSize(int(job.rows), across, minProductRows), C.TILE_ROWS) * C.TILE_ROWS
	job.row_block, job.panel_block = long(block), long(most)
	p.addKernel(C.PRODUCT, unsafe.Pointer(job), across*ceilDiv(int(job.rows), block), depth*(most*panel+C.TILE_ROWS))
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
	p.addProduct(job)
}

// denseBackward is ∂X = δ·W.
func (p *program) denseBackward(pullback plan.Pullback, chunk plan.Chunk) {
	delta, dx := p.buffers[pullback.Delta], p.buffers[pullback.Result]
	p.addProduct(&C.product_job{
		rows: long(chunk.Rows), columns: long(dx.width), depth: long(delta.width),
		a: floats(delta.values), a_row: long(delta.stride), a_depth: 1,
		b: p.parameter(chunk.Weights, pullback.Layer.Weight), b_depth: long(dx.width), b_column: 1,
		c: floats(dx.values), c_row: long(dx.stride), mask: p.mask(pullback),
	})
}

// denseGradient is ∂W = δᵀ·diag(shares)·X.
func (p *program) denseGradient(pair plan.WeightGradient, chunk plan.Chunk) {
	delta, x := p.buffers[pair.Delta], p.buffers[pair.X]
	p.addProduct(&C.product_job{
		rows: long(delta.width), columns: long(x.width), depth: long(chunk.Rows),
		a: floats(delta.values), a_row: 1, a_depth: long(delta.stride),
		b: floats(x.values), b_depth: long(x.stride), b_column: 1, scale: floats(p.shares),
		c: p.parameter(chunk.Gradient, pair.Layer.Weight), c_row: long(x.width), accumulate: flag(chunk.First > 0),
	})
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
