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
	// As in kernels/sparse.cu. The static shared memory is followed by the image, at a multiple of 1024.
	sparseDepths      = 25
	sparseStaticBytes = 27 << 10
)

func (d *device) servesSparsely(layer *plan.Layer) bool {
	return layer.ParameterCount() <= maxSparseParameters && framesFit(layer) &&
		sparseStaticBytes+bordered(layer).Size()*valueBytes <= d.sharedBytes
}

func (sparseWay) exampleGradients(b *builder, pair plan.WeightGradient) (gradients cu.DevicePtr, size int) {
	layer, size := pair.Layer, roundUp(pair.Layer.ParameterCount(), 4)
	gradients, isFirst := b.deltaArray(scratchKey{"examples' gradients", layer}, size)
	if isFirst {
		x := b.inputs(layer)
		g := blocks(b.Rows * ceilDiv(layer.Out.Channels, warpThreads) * ceilDiv(layer.FanIn(), sparseDepths))
		g.sharedBytes = x.step * valueBytes
		b.renameAsGradient(layer)
		b.launch("sparse_gradients", g, sparseArguments{
			x.base, b.buffers[pair.Delta], b.winners[layer], b.list(x.corners), b.list(x.taps), gradients,
			int32(x.step), int32(layer.Out.Positions()), int32(layer.Out.Channels), int32(layer.FanIn()),
			flag(layer.Bias != plan.NoBias), int32(size),
		})
	}
	return gradients, size
}

func (w sparseWay) norms(b *builder, pair plan.WeightGradient) {
	b.addSquares(whole(w.exampleGradients(b, pair)))
}

func (w sparseWay) gradients(b *builder, pairs ...plan.WeightGradient) {
	for _, pair := range pairs {
		b.rename("sum", pair.Layer.Name, 0)
		gradients, size := w.exampleGradients(b, pair)
		b.addLines(pair.Layer, pair.Layer.Weight, pair.Layer.ParameterCount(), gradients, b.Rows, size)
	}
}

// renameAsGradient is for a kernel that forms a layer's gradient, with or without its norms.
func (b *builder) renameAsGradient(layer *plan.Layer) {
	_, operations := layer.Operations()
	b.rename("gradient", layer.Name, operations)
}
