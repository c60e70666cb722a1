//go:build gpu

package cuda

import (
	"math"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// Each example's own gradient of a layer, written out. Its norms, its pairs' products and its part of ḡ all
// follow from these, so clipping costs no second product.

// ownGradientSize is the room that an example's gradient takes.
func ownGradientSize(layer *plan.Layer) int { return roundUp(layer.ParameterCount(), 4) }

func ownGradientsKey(layer *plan.Layer) scratchKey { return scratchKey{"examples' gradients", layer} }

// ownGradients is room for the chunk's. The first caller must form them.
func (b *builder) ownGradients(layer *plan.Layer) (gradients array, isFirst bool) {
	address, isFirst := b.deltaArray(ownGradientsKey(layer), ownGradientSize(layer))
	return whole(address, ownGradientSize(layer)), isFirst
}

// sumOwnGradients makes their sum the layer's part of the gradient.
func (b *builder) sumOwnGradients(layer *plan.Layer, gradients array) {
	b.addLines(layer, layer.Weight, layer.ParameterCount(), gradients.values, b.Rows, int(gradients.stride))
}

// formsOwnGradients is the [weightKernel] of an operation that has only this way. It writes them to the given array.
type formsOwnGradients func(b *builder, pair plan.WeightGradient, into array)

func (form formsOwnGradients) need(b *builder, pair plan.WeightGradient) array {
	gradients, isFirst := b.ownGradients(pair.Layer)
	if isFirst {
		form(b, pair, gradients)
	}
	return gradients
}

func (form formsOwnGradients) norms(b *builder, pair plan.WeightGradient) {
	b.addSquares(form.need(b, pair))
}

func (form formsOwnGradients) gradient(b *builder, pair plan.WeightGradient) {
	b.sumOwnGradients(pair.Layer, form.need(b, pair))
}

func (form formsOwnGradients) pairs(b *builder, pair plan.WeightGradient) {
	b.ownPairs(pair, b.allRows(), form.need(b, pair))
}

// The twins of the structs in kernels/dense.cu.
type (
	lines struct {
		matrix, slices           cu.DevicePtr
		lines, columns, count, _ int32
	}
	matrices struct{ of [maxMatrices]lines }
)

const maxMatrices = 32

// addLines makes the sum of a matrix's lines the size coordinates of the gradient from start on.
func (b *builder) addLines(layer *plan.Layer, start, size int, matrix cu.DevicePtr, count, columns int) {
	const fewLines = 32 // that the kernel which finishes a chunk sums as fast itself
	if count > fewLines {
		fewer := int(math.Sqrt(float64(count))) // gives both kernels loops of the same length
		sums := b.scratch(scratchKey{"sums of lines", layer}, fewer*columns)
		b.unsummed = append(b.unsummed,
			lines{matrix: matrix, slices: sums, lines: int32(count), columns: int32(columns), count: int32(fewer)})
		matrix, count = sums, fewer
	}
	b.addPart(start, size, matrix, count, columns)
}

// sumLines does all that addLines has put off, in as few launches as it can.
func (b *builder) sumLines() {
	for some := range slices.Chunk(b.unsummed, maxMatrices) {
		var all matrices
		g := grid{y: copy(all.of[:], some)}
		for _, matrix := range some {
			g.x = max(g.x, threads(int(matrix.count*matrix.columns)).x)
		}
		b.aside(plan.Call{Name: "sum", Layer: "examples"}, func() { b.launch("sum_lines", g, all) })
	}
	b.unsummed = nil
}
