package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/plan"
)

// pairRoom is what a program needs for its pairs' products.
type pairRoom struct {
	sums    []float64 // [pair][plan.PairProducts]
	applied matrix    // a dense layer's output with the direction as its weights
}

func (p *program) Pairs(offset int, chunk plan.Chunk) {
	if p.pairs.sums == nil {
		widest := 0
		for _, pair := range p.plan.Weights {
			widest = max(widest, pair.Layer.Out.Channels)
		}
		p.pairs = pairRoom{allocate[float64](&p.arena, p.chunk/2*plan.PairProducts),
			newMatrix(&p.arena, p.chunk, widest)}
	}
	chunk.Pass = &plan.Pass{Weights: chunk.Direction}
	p.addSerial(func() { clear(p.pairs.sums) })
	for _, pair := range p.plan.Weights {
		if p.own[pair.Layer] != nil {
			p.ownPairs(pair, chunk)
			continue
		}
		if pair.Layer.Kind == plan.Dense {
			p.densePairs(pair, chunk)
			continue
		}
		job, _ := p.convJob(pair.Layer, chunk, 1)
		job.delta, job.norms = floats(p.buffers[pair.Delta].values), doubles(p.pairs.sums)
		p.addKernel(C.CONV_PAIRS, unsafe.Pointer(job), chunk.Rows/2, 2*int(2*job.window_count+1))
	}
	p.addSerial(func() { copy(p.reported[offset:], p.pairs.sums[:chunk.Rows/2*plan.PairProducts]) })
}

// densePairs uses ⟨g_i, g_j⟩ = ⟨δ_i, δ_j⟩·(⟨x_i, x_j⟩ + 1) and ⟨g_i, v⟩ = ⟨δ_i, V·x_i + v's bias⟩.
func (p *program) densePairs(pair plan.WeightGradient, chunk plan.Chunk) {
	delta, x, applied := p.buffers[pair.Delta], p.buffers[pair.X], p.pairs.applied
	p.addProduct(p.affineJob(pair.Layer, chunk, applied))
	bias := float64(flag(pair.Layer.Bias != plan.NoBias))
	p.addRows(chunk.Rows/2, func(k int) {
		sums, i, j := p.pairs.sums[k*plan.PairProducts:], 2*k, 2*k+1
		sums[0] += dot(delta.row(i), delta.row(j)) * (dot(x.row(i), x.row(j)) + bias)
		sums[1] += dot(delta.row(i), applied.row(i))
		sums[2] += dot(delta.row(j), applied.row(j))
	})
}

func dot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}
