//go:build gpu

package cuda

import (
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The tiles' products for the weights: gradients, norms and the pairs' products.

// maxRegisterPositions is the most positions over which a tensor core may sum an example's gradient. It rounds toward
// zero, which lowers a squared norm by about 10⁻⁸ for each, and a norm that is too low makes a bound too low.
const maxRegisterPositions = 512

// hasManyPositions tells a convolution whose examples' gradients are totalled by ordinary additions, and written out.
func hasManyPositions(layer *plan.Layer) bool { return lineCount(layer) > maxRegisterPositions }

// lineCount is the lines that an example has in a layer's matrix of inputs.
func lineCount(layer *plan.Layer) int {
	if plan.Is[ops.Dense](layer) {
		return 1
	}
	return layer.Responses().Positions()
}

// gradientProduct is δᵀ·(inputs, 1) over some examples, in slices of so much depth. Each example takes up exampleDepth
// lines, the last of them zeros.
func (b *builder) gradientProduct(pair plan.WeightGradient, s strip, exampleDepth, sliceDepth int) (product,
	direction) {
	layer := pair.Layer
	x, delta := b.inputs(layer), b.align(layer, b.anyDeltas(pair))
	zeros := slices.Repeat([]int32{zeroOffset}, exampleDepth-len(x.corners))
	x.corners, delta.corners = append(x.corners, zeros...), append(delta.corners, zeros...)
	return product{
		a: b.byTaps(delta, s), b: b.byTaps(x, s),
		rows: int32(layer.Out.Channels()), columns: int32(layer.FanIn()), depth: int32(s.rows * exampleDepth),
		sliceDepth: int32(sliceDepth), sliceStride: int32(ownGradientSize(layer)),
	}, gradient.unless(!x.aligned || !delta.aligned)
}

func (p *product) sliceCount() int { return ceilDiv(int(p.depth), int(p.sliceDepth)) }

// writeTo has a gradient's slices, each with its bias, go to an array.
func (p *product) writeTo(array cu.DevicePtr, layer *plan.Layer) {
	if p.outlet.out = array; layer.HasBias() {
		p.biasGradient = after(array, layer.Bias-layer.Weight)
	}
}

// addProduct makes the sum of a product's slices the layer's part of the gradient.
func (b *builder) addProduct(layer *plan.Layer, p *product) {
	key := scratchKey{"gradient", layer}
	p.writeTo(b.scratch(key, p.sliceCount()*int(p.sliceStride)), layer)
	b.addPart(layer.Weight, layer.ParameterCount(), p.outlet.out, p.sliceCount(), int(p.sliceStride))
	b.made[key] = true
}

// exampleProduct has a slice for each example, which is that example's own gradient.
func (w tileWay) exampleProduct(b *builder, pair plan.WeightGradient, s strip, into array) (product, direction) {
	depth := roundUp(lineCount(pair.Layer), w.depth)
	p, d := b.gradientProduct(pair, s, depth, depth)
	p.writeTo(into.values, pair.Layer)
	return p, d
}

func (w tileWay) ownGradients(b *builder, pair plan.WeightGradient) array {
	gradients, isFirst := b.ownGradients(pair.Layer)
	if isFirst {
		p, d := w.exampleProduct(b, pair, b.allRows(), gradients)
		b.queueProduct(pair.Layer, w.tile, d, p)
	}
	return gradients
}

// norms forms each example's gradient in registers, if it has few positions. Without clipping their sum is the
// gradient, and with it the product runs again.
func (w tileWay) norms(b *builder, pair plan.WeightGradient) {
	layer := pair.Layer
	if hasManyPositions(layer) {
		b.addSquares(w.ownGradients(b, pair))
		return
	}
	exampleDepth := roundUp(lineCount(layer), w.depth)
	p, d := b.gradientProduct(pair, b.allRows(), exampleDepth, ceilDiv(b.Rows, w.slices)*exampleDepth)
	if b.Gradient != 0 && b.Clip == 0 {
		b.addProduct(layer, &p)
	} else if layer.HasBias() {
		p.biasGradient = b.norms // not written without an outlet, but it asks for the bias's column
	}
	squares := p.cover(w.tile) * blockWarps
	p.norms, p.exampleDepth = b.scratch(scratchKey{"tiles' norms", layer}, b.Rows*squares), int32(exampleDepth)
	b.queueProduct(layer, w.tile, d, p)
	b.addSum(p.norms, squares)
}

func (w tileWay) gradients(b *builder, pairs ...plan.WeightGradient) {
	deepest := 0
	for _, pair := range pairs {
		deepest = max(deepest, b.Rows*lineCount(pair.Layer))
	}
	for _, pair := range pairs {
		switch layer := pair.Layer; {
		case b.made[ownGradientsKey(layer)]:
			b.sumOwnGradients(layer, w.ownGradients(b, pair))
		case !b.made[scratchKey{"gradient", layer}]:
			p, d := b.gradientProduct(pair, b.allRows(), lineCount(layer), w.sliceDepth(deepest))
			b.addProduct(layer, &p)
			b.queueProduct(layer, w.tile, d, p)
		}
	}
}

// pairs forms the examples' gradients a strip at a time, unless the norms have left them.
func (w tileWay) pairs(b *builder, pair plan.WeightGradient) {
	if hasManyPositions(pair.Layer) {
		b.ownPairs(pair, b.allRows(), w.ownGradients(b, pair))
		return
	}
	size := ownGradientSize(pair.Layer)
	rows := min(b.Rows, max(2, maxSliceValues/size&^1))
	gradients := whole(b.scratch(scratchKey{name: "a strip's gradients"}, rows*size), size)
	for first := 0; first < b.Rows; first += rows {
		s := strip{first, min(rows, b.Rows-first)}
		p, d := w.exampleProduct(b, pair, s, gradients)
		b.launchProducts(w.tile, d, p)
		b.ownPairs(pair, s, gradients)
	}
}

// queuedProduct is a layer's product for the weights, which no other such product depends on.
type queuedProduct struct {
	product
	kernel tileKernel
	layer  *plan.Layer
}

type tileKernel struct {
	tile
	direction
}

func (b *builder) queueProduct(layer *plan.Layer, t tile, d direction, p product) {
	b.stage().Operations = 0 // they count where the product runs
	b.queued = append(b.queued, queuedProduct{p, tileKernel{t, d}, layer})
}

// launchQueued runs the queued products, of which those with one kernel share their launches.
func (b *builder) launchQueued() {
	for len(b.queued) > 0 {
		kernel, call := b.queued[0].kernel, plan.Call{Name: plan.NormsCall, Layer: b.queued[0].layer.Name}
		var sharing []product
		b.queued = slices.DeleteFunc(b.queued, func(q queuedProduct) bool {
			if q.kernel != kernel {
				return false
			}
			if sharing = append(sharing, q.product); q.outlet.out != null {
				_, operations := q.layer.Operations()
				call.Name, call.Operations = "gradient", call.Operations+operations*float64(b.Rows)
			}
			return true
		})
		if len(sharing) > 1 {
			call.Layer += " and others"
		}
		b.aside(call, func() { b.launchProducts(kernel.tile, kernel.direction, sharing...) })
	}
}
