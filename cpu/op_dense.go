package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

type dense struct {
	*plan.Layer
	followsReLU bool // of a dense layer. After a pool of ReLUs there are too few zeros to skip
}

func init() {
	operations.Add(ops.Dense{}, func(e *engine, layer *plan.Layer) kernel {
		e.widestDense = max(e.widestDense, layer.Out.Size())
		before := e.makers[layer.Input()]
		return dense{layer, before != nil && plan.Is[ops.Dense](before) && before.ReLU}
	})
}

// affineJob is Y = X·Wᵀ + b.
func (d dense) affineJob(p *program, chunk plan.Chunk, y matrix) *C.product_job {
	x := p.buffers[d.Input()]
	return &C.product_job{
		rows: long(chunk.Rows), columns: long(d.Out.Channels()), depth: long(x.width),
		a: floats(x.values), a_row: long(x.stride), a_depth: 1,
		b: p.parameter(chunk.Weights, d.Weight), b_depth: 1, b_column: long(x.width),
		c: floats(y.values), c_row: long(y.stride), bias: p.parameter(chunk.Weights, d.Bias),
	}
}

func (d dense) forward(p *program, chunk plan.Chunk) {
	job := d.affineJob(p, chunk, p.buffers[d.Output])
	job.relu = flag(d.ReLU)
	if d.followsReLU {
		p.skipZeros(job)
	}
	p.addProduct(job)
}

// backward is ∂X = δ·W.
func (d dense) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	delta, dx := p.buffers[pullback.Delta], p.buffers[pullback.Result]
	job := &C.product_job{
		rows: long(chunk.Rows), columns: long(dx.width), depth: long(delta.width),
		a: floats(delta.values), a_row: long(delta.stride), a_depth: 1,
		b: p.parameter(chunk.Weights, d.Weight), b_depth: long(dx.width), b_column: 1,
		c: floats(dx.values), c_row: long(dx.stride), mask: p.mask(pullback),
	}
	if d.ReLU {
		p.skipZeros(job)
	}
	p.addProduct(job)
}

// gradient is ∂W = δᵀ·diag(shares)·X.
func (d dense) gradient(p *program, deltas plan.Buffer, chunk plan.Chunk) {
	delta, x := p.buffers[deltas], p.buffers[d.Input()]
	job := &C.product_job{
		rows: long(delta.width), columns: long(x.width), depth: long(chunk.Rows),
		a: floats(delta.values), a_row: 1, a_depth: long(delta.stride),
		b: floats(x.values), b_depth: long(x.stride), b_column: 1, scale: floats(p.shares),
		c: p.parameter(chunk.Gradient, d.Weight), c_row: long(x.width), accumulate: flag(chunk.First > 0),
	}
	if d.ReLU {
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
	p.addBiasGradient(d.Layer, deltas, chunk)
}

func (d dense) norms(p *program, deltas plan.Buffer, chunk plan.Chunk) {
	delta, x := p.buffers[deltas], p.buffers[d.Input()]
	block := p.blockSize(chunk.Rows, 1, 16)
	p.addKernel(C.DENSE_NORMS, unsafe.Pointer(&C.dense_norms_job{
		rows: long(chunk.Rows), row_block: long(block), has_bias: flag(d.HasBias()),
		x: floats(x.values), inputs: long(x.width), x_row: long(x.stride),
		delta: floats(delta.values), outputs: long(delta.width), delta_row: long(delta.stride),
		norms: doubles(p.norms),
	}), ceilDiv(chunk.Rows, block), 0)
}

// pairs uses ⟨g_i, g_j⟩ = ⟨δ_i, δ_j⟩·(⟨x_i, x_j⟩ + 1) and ⟨g_i, v⟩ = ⟨δ_i, V·x_i + v's bias⟩.
func (d dense) pairs(p *program, deltas plan.Buffer, chunk plan.Chunk) {
	delta, x, applied := p.buffers[deltas], p.buffers[d.Input()], p.pairs.applied
	p.addProduct(d.affineJob(p, chunk, applied))
	bias := float64(flag(d.HasBias()))
	p.addRows(chunk.Rows/2, func(k int) {
		sums, i, j := p.pairs.sums[k*plan.PairProducts:], 2*k, 2*k+1
		sums[0] += dot(delta.row(i), delta.row(j)) * (dot(x.row(i), x.row(j)) + bias)
		sums[1] += dot(delta.row(i), applied.row(i))
		sums[2] += dot(delta.row(j), applied.row(j))
	})
}
