//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// sparseWay forms each example's gradient of a small convolution from its pool's winners alone. Their squares are the
// norms, and their sum is the gradient. It needs no tensor cores.
type sparseWay struct{ plainWay }

func (sparseWay) String() string { return "sparse" }

// sparseArguments is Sparse in kernels/sparse.cu.
type sparseArguments struct {
	images, delta, winners, corners, taps, gradients          cu.DevicePtr
	imageSize, windows, filters, depth, hasBias, gradientSize int32
}

const (
	// maxSparseParameters keeps the examples' gradients about as small as their activations.
	maxSparseParameters = 1 << 15
	// maxSparseWindows keeps each warp's sums short enough for plain additions.
	maxSparseWindows = 4096
	// As in kernels/sparse.cu. The static shared memory is followed by the image, at a multiple of 1024.
	sparseDepths      = 25
	sparseStaticBytes = 27 << 10
)

func (d *device) servesSparsely(layer *plan.Layer) bool {
	return layer.ParameterCount() <= maxSparseParameters && layer.Out.Positions() <= maxSparseWindows &&
		framesFit(layer) && sparseStaticBytes+bordered(layer).Size()*valueBytes <= d.sharedBytes
}

// sparseBlocks is the blocks for one example.
func sparseBlocks(layer *plan.Layer) int {
	return ceilDiv(layer.Out.Channels(), warpThreads) * ceilDiv(layer.FanIn(), sparseDepths)
}

// estimate is in the microseconds of [tileWay.estimate]. A block loads its image and then goes through the windows, so
// without a pool this way has as much to do as a tile, and no tensor cores to do it with.
func (sparseWay) estimate(layer *plan.Layer, rows, multiprocessors int) float64 {
	const start, perWindow, valuesPerMicrosecond, resident = 3, 0.02, 4000, 2
	block := perWindow*float64(layer.Out.Positions()) + float64(bordered(layer).Size())/valuesPerMicrosecond
	return start + block*float64(ceilDiv(rows*sparseBlocks(layer), resident*multiprocessors))
}

func (sparseWay) ownGradients(b *builder, pair plan.WeightGradient) array {
	layer := pair.Layer
	gradients, isFirst := b.ownGradients(layer)
	if isFirst {
		x, g := b.inputs(layer), blocks(b.Rows*sparseBlocks(layer))
		g.sharedBytes = x.step * valueBytes
		_, operations := layer.Operations()
		b.rename("gradient", layer.Name, operations)
		b.launch("sparse_gradients", g, sparseArguments{
			x.base, b.buffers[pair.Delta], b.winners[layer], b.list(x.corners), b.list(x.taps), gradients.values,
			int32(x.step), int32(layer.Out.Positions()), int32(layer.Out.Channels()), int32(layer.FanIn()),
			flag(layer.HasBias()), gradients.stride,
		})
	}
	return gradients
}

func (w sparseWay) norms(b *builder, pair plan.WeightGradient) { b.addSquares(w.ownGradients(b, pair)) }

func (w sparseWay) gradients(b *builder, pairs ...plan.WeightGradient) {
	for _, pair := range pairs {
		b.sumOwnGradients(pair.Layer, w.ownGradients(b, pair))
	}
}

func (w sparseWay) pairs(b *builder, pair plan.WeightGradient) {
	b.ownPairs(pair, b.allRows(), w.ownGradients(b, pair))
}
