package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// addShares sums the examples' rows by their shares into ḡ from an offset on. A row is one run of units, or several.
func (p *program) addShares(chunk plan.Chunk, rows matrix, units int, places []int32, offset int) {
	lanes := p.kernels.lanes()
	block := lanes * p.blockSize(ceilDiv(units, lanes), 1, ceilDiv(vectorBlock, chunk.Rows*rows.width/units*lanes))
	p.addKernel(C.BIAS_GRADIENT, unsafe.Pointer(&C.bias_job{
		rows: long(chunk.Rows), windows: long(rows.width / units), units: long(units), unit_block: long(block),
		delta: floats(rows.values), delta_row: long(rows.stride), shares: floats(p.shares), places: integers(places),
		gradient: p.parameter(chunk.Gradient, offset), accumulate: flag(chunk.First > 0),
	}), ceilDiv(units, block), 0)
}

// addBiasGradient sums δ over the examples and positions, if the layer has a bias.
func (p *program) addBiasGradient(layer *plan.Layer, delta plan.Buffer, chunk plan.Chunk) {
	if layer.HasBias() {
		p.addShares(chunk, p.buffers[delta], layer.Out.Channels(), nil, layer.Bias)
	}
}
