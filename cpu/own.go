package cpu

import "genbound/internal/plan"

// ownGradients are each example's gradient in a layer that forms them: a norm layer, or a convolution without a pool.
// Its norms, its part of ḡ and its pairs' products all follow from them, so clipping costs no second product.
type ownGradients struct {
	matrix
	places  []int32   // of each column among the layer's parameters, or −1. Nil if they are in order
	squares []float64 // the parts of each row's squared norm, if its kernel sums them
}

// ownGradientsOf forms them, unless an earlier call for this chunk has.
func (p *program) ownGradientsOf(pair plan.WeightGradient, chunk plan.Chunk) *ownGradients {
	switch {
	case p.formed[pair.Layer]:
	case pair.Layer.Kind == plan.Norm:
		p.normBackward(plan.Pullback{Layer: pair.Layer, Delta: pair.Delta}, chunk, nil)
	default:
		p.convolveGradients(pair.Layer, pair.Delta, chunk)
	}
	return p.own[pair.Layer]
}

func (p *program) ownNorms(pair plan.WeightGradient, chunk plan.Chunk) {
	own := p.ownGradientsOf(pair, chunk)
	parts := len(own.squares) / p.chunk
	p.addRows(chunk.Rows, func(row int) {
		if own.squares == nil {
			p.norms[row] += dot(own.row(row), own.row(row))
		}
		for _, part := range own.squares[row*parts:][:parts] {
			p.norms[row] += part
		}
	})
}

// ownPairs takes the chunk's weights as the direction.
func (p *program) ownPairs(pair plan.WeightGradient, chunk plan.Chunk) {
	own, direction := p.own[pair.Layer], p.vectors[chunk.Weights][pair.Layer.Weight:]
	p.stages = append(p.stages, newStage(chunk.Rows/2, func(k, _ int) {
		var across, first, second float64
		other := own.row(2*k + 1)
		for column, value := range own.row(2 * k) {
			place := int32(column)
			if own.places != nil {
				place = max(0, own.places[column]) // a column without a place is 0
			}
			i, j, v := float64(value), float64(other[column]), float64(direction[place])
			across, first, second = across+i*j, first+i*v, second+j*v
		}
		sums := p.pairs.sums[k*plan.PairProducts:]
		sums[0], sums[1], sums[2] = sums[0]+across, sums[1]+first, sums[2]+second
	}))
}
