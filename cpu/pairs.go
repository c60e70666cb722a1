package cpu

import "genbound/internal/plan"

// pairRoom is what a program needs for its pairs' products.
type pairRoom struct {
	sums    []float64 // [pair][plan.PairProducts]
	applied matrix    // a dense layer's output with the direction as its weights
}

func (p *program) Pairs(offset int, chunk plan.Chunk) {
	if p.pairs.sums == nil {
		p.pairs.sums = allocate[float64](&p.arena, p.chunk/2*plan.PairProducts)
		p.pairs.applied = newMatrix(&p.arena, p.chunk, p.widestDense)
	}
	chunk.Pass = &plan.Pass{Weights: chunk.Direction}
	p.addSerial(func() { clear(p.pairs.sums) })
	for _, pair := range p.plan.Weights {
		p.layers[pair.Layer].(weightKernel).pairs(p, pair.Delta, chunk)
	}
	p.addSerial(func() { copy(p.reported[offset:], p.pairs.sums[:chunk.Rows/2*plan.PairProducts]) })
}

func dot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}
