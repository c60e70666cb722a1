//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// plainWay is cuBLAS's products, or the fallback's, with separate kernels around them. It runs on every card, and the
// other ways are compared with it. A dense layer multiplies its input, and a convolution the matrix of its patches.
type plainWay struct{}

func (plainWay) String() string { return "plain" }

func plain(address cu.DevicePtr) driver.Operand { return driver.Operand{Address: address} }

func transposed(address cu.DevicePtr) driver.Operand {
	return driver.Operand{Address: address, Transposed: true}
}

// eachMatrix visits a layer's input as matrices of FanIn columns, given by their examples and their lines for each.
func (b *builder) eachMatrix(layer *plan.Layer, visit func(matrix cu.DevicePtr, s strip, lines int)) {
	if plan.Is[ops.Dense](layer) {
		visit(b.buffers[layer.Input()], b.allRows(), 1)
		return
	}
	key := scratchKey{"patches", layer}
	for _, s := range b.strips(layer) {
		patches := b.scratch(key, s.rows*patchSize(layer))
		if !b.made[key] {
			b.launch("extract_patches", threads(s.rows*patchSize(layer)/packWidth(layer.In.Channels())),
				after(b.buffers[layer.Input()], s.first*layer.In.Size()), patches,
				newSlide(s.rows, layer.In, layer.Filter(), layer.Responses()))
		}
		b.made[key] = s.rows == b.Rows
		visit(patches, s, layer.Responses().Positions())
	}
}

func (plainWay) forward(b *builder, layer *plan.Layer) {
	units, into := layer.Out.Channels(), b.buffers[layer.Output]
	if plan.Is[ops.Conv](layer) {
		into = b.responses(layer)
	}
	b.eachMatrix(layer, func(matrix cu.DevicePtr, s strip, lines int) {
		b.multiply(driver.Product{
			Rows: s.rows * lines, Columns: units, Depth: layer.FanIn(),
			A: plain(matrix), B: transposed(b.parameter(layer, layer.Weight)), C: after(into, s.first*lines*units),
		})
	})
	if plan.Is[ops.Conv](layer) {
		b.pool(layer, into)
	} else {
		b.activate(layer, into, 1)
	}
}

// activate gives a dense layer's output from slices of its product.
func (b *builder) activate(layer *plan.Layer, slices cu.DevicePtr, count int) {
	b.launch("activate", pixelThreads(b.Rows, layer.Out), slices, count, b.Rows*layer.Out.Size(), layer.Out.Size(),
		b.parameter(layer, layer.Bias), layer.ReLU, b.buffers[layer.Output])
}

func (plainWay) backward(b *builder, pullback plan.Pullback) {
	layer, result := pullback.Layer, b.buffers[pullback.Result]
	delta := b.deltas(layer, pullback.Delta, false)
	multiply := func(s strip, into cu.DevicePtr) {
		b.multiply(driver.Product{
			Rows: s.rows * len(delta.corners), Columns: layer.FanIn(), Depth: layer.Out.Channels(),
			A: plain(after(delta.base, s.first*delta.step)), B: plain(b.parameter(layer, layer.Weight)), C: into,
		})
	}
	if plan.Is[ops.Conv](layer) {
		b.foldPatches(pullback, multiply)
		return
	}
	multiply(b.allRows(), result)
	if pullback.Masked {
		b.launch("mask_gradient", threads(b.Rows*layer.FanIn()), result, b.Rows*layer.FanIn(), b.mask(pullback))
	}
}

func (plainWay) norms(b *builder, pair plan.WeightGradient) {
	layer, filters := pair.Layer, pair.Layer.Out.Channels()
	squares := b.scratch(scratchKey{"filters' norms", layer}, b.Rows*filters)
	b.eachMatrix(layer, func(patches cu.DevicePtr, s strip, positions int) {
		first, winners := s.first*layer.Out.Size(), null
		if layer.MaxPools() {
			winners = after(b.winners[layer], first)
		}
		b.launch("conv_norms", warps(s.rows*filters), s.rows, filters, layer.Out.Positions(), positions, layer.FanIn(),
			layer.HasBias(),
			after(b.buffers[pair.Delta], first), winners, patches, after(squares, s.first*filters))
	})
	b.addSum(squares, filters)
}

func (plainWay) gradients(b *builder, pairs ...plan.WeightGradient) {
	for _, pair := range pairs {
		layer, units := pair.Layer, pair.Layer.Out.Channels()
		delta, size := b.deltas(layer, pair.Delta, false), units*layer.FanIn()
		sum := b.scratch(scratchKey{"gradient", layer}, size)
		b.eachMatrix(layer, func(matrix cu.DevicePtr, s strip, lines int) {
			b.multiply(driver.Product{
				Rows: units, Columns: layer.FanIn(), Depth: s.rows * lines,
				A: transposed(after(delta.base, s.first*delta.step)), B: plain(matrix), C: sum, Accumulate: s.first > 0,
			})
		})
		b.addPart(layer.Weight, size, sum, 1, 0)
		if layer.HasBias() {
			b.addLines(layer, layer.Bias, units, b.buffers[pair.Delta], b.Rows*layer.Out.Positions(), units)
		}
	}
}

func (plainWay) pairs(b *builder, pair plan.WeightGradient) {
	layer, p := pair.Layer, b.describePairs(pair)
	p.filter = newSlide(b.Rows, layer.In, layer.Filter(), layer.Responses())
	b.launch("conv_pairs", blocks(b.Rows/2), b.winners[layer], layer.Out.Positions(), b.direction(layer.Weight), p)
}

const (
	fallbackTile = 64 // TILE in kernels/product.cu
	// fallbackValues is the most room for the partial sums of the fallback product.
	fallbackValues = 1 << 20
)

// multiply adds a product, on cuBLAS if there is one.
func (b *builder) multiply(p driver.Product) {
	if b.device.blas != nil {
		b.startBLAS()
		b.add(func() { b.try("multiplying", func() error { return b.blas.Multiply(p) }) })
		return
	}
	aRow, aDepth, bColumn, bDepth := p.Depth, 1, 1, p.Columns
	if p.A.Transposed {
		aRow, aDepth = 1, p.Rows
	}
	if p.B.Transposed {
		bColumn, bDepth = p.Depth, 1
	}
	// A small result of a deep product, such as a filter's gradient, is cut up to keep the card busy.
	const leastSliceDepth = 256
	size := p.Rows * p.Columns
	sliceDepth := ceilDiv(p.Depth, max(1, min(p.Depth/leastSliceDepth, fallbackValues/size, 1024)))
	slices, into := ceilDiv(p.Depth, sliceDepth), p.C
	if slices > 1 {
		into = b.scratch(scratchKey{name: "fallback"}, fallbackValues)
	}
	b.launch("product", grid{x: ceilDiv(p.Rows, fallbackTile) * ceilDiv(p.Columns, fallbackTile), y: slices},
		p.Rows, p.Columns, p.Depth, sliceDepth, p.A.Address, aRow, aDepth, p.B.Address, bColumn, bDepth,
		into, p.Accumulate && slices == 1)
	if slices > 1 {
		b.launch("sum_slices", threads(size), into, slices, size, p.C, p.Accumulate)
	}
}
