package cpu

import "genbound/internal/plan"

// ownGradients are each example's gradient in a layer that forms them, as all do but dense layers and pooled
// convolutions. Its norms, its part of ḡ and its pairs' products all follow from them, so clipping costs no second
// product. A kernel that embeds them is a [weightKernel].
type ownGradients struct {
	*plan.Layer
	matrix
	places  []int32   // of each column among the layer's parameters, or −1. Nil if they are in order
	squares []float64 // the parts of each row's squared norm, if its kernel sums them
	// form appends the stages that form them, and notes that in [program.formed].
	form func(p *program, delta plan.Buffer, chunk plan.Chunk)
}

// newOwnGradients has room for so many columns, unless the layer is frozen.
func (e *engine) newOwnGradients(layer *plan.Layer, columns int) ownGradients {
	if layer.Frozen {
		return ownGradients{Layer: layer}
	}
	return ownGradients{Layer: layer, matrix: newMatrix(&e.arena, e.chunk, columns)}
}

// need forms them, unless an earlier call for this chunk has.
func (own *ownGradients) need(p *program, delta plan.Buffer, chunk plan.Chunk) {
	if !p.formed[own.Layer] {
		own.form(p, delta, chunk)
	}
}

func (own *ownGradients) gradient(p *program, delta plan.Buffer, chunk plan.Chunk) {
	p.call.Operations = 0 // they count in the call that forms the examples' gradients
	own.need(p, delta, chunk)
	p.addShares(chunk, own.matrix, own.width, own.places, own.Weight)
}

func (own *ownGradients) norms(p *program, delta plan.Buffer, chunk plan.Chunk) {
	own.need(p, delta, chunk)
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

func (own *ownGradients) pairs(p *program, _ plan.Buffer, chunk plan.Chunk) {
	direction := p.vectors[chunk.Weights][own.Weight:]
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
