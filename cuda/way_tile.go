//go:build gpu

package cuda

import (
	"fmt"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// tileWay runs a layer as one tensor-core product, whose epilogue does the bias, the ReLU, the pool or the mask.
// A gradient, or a dense layer's forward pass, may cut its depth into slices that run side by side.
type tileWay struct {
	tile
	slices int
}

func (w tileWay) String() string {
	if w.slices == 1 {
		return w.name
	}
	return fmt.Sprintf("%s/%d", w.name, w.slices)
}

func isTile(w way) bool {
	_, is := w.(tileWay)
	return is
}

// sliceDepth is the depth of a slice, where the deepest product of a launch has the given one.
func (w tileWay) sliceDepth(deepest int) int { return roundUp(ceilDiv(deepest, w.slices), w.depth) }

// byLines is some examples of a view as an operand whose outer index is the line, and byTaps one whose depth is.
func (b *builder) byLines(v view, s strip) operand {
	return operand{after(v.base, s.first*v.step), b.table(v.corners, v.step, s.rows), b.list(v.taps)}
}

func (b *builder) byTaps(v view, s strip) operand {
	o := b.byLines(v, s)
	return operand{o.base, o.depth, o.outer}
}

// poolsInEpilogue is true where a tile can hold a window, and computing a response once for each of its windows
// costs less than writing all responses out.
func poolsInEpilogue(layer *plan.Layer, t tile) bool {
	const depthPerWrite = 128
	taps := layer.Pool().Size * layer.Pool().Size
	repeats := float64(layer.Out.Positions()*taps) / float64(layer.Responses().Positions())
	return taps <= t.down && repeats <= 4 && (repeats-1)*float64(layer.FanIn()) <= depthPerWrite
}

// windowPositions lists the response under each tap of each window.
func windowPositions(layer *plan.Layer) (positions []int32) {
	pool, r := layer.Pool(), layer.Responses()
	for window := range layer.Out.Positions() {
		for tap := range pool.Size * pool.Size {
			y := window/layer.Out.Width()*pool.Stride - pool.Pad + tap/pool.Size
			x := window%layer.Out.Width()*pool.Stride - pool.Pad + tap%pool.Size
			positions = append(positions, zeroOffset)
			if y >= 0 && y < r.Height() && x >= 0 && x < r.Width() {
				positions[len(positions)-1] = int32(y*r.Width() + x)
			}
		}
	}
	return positions
}

func (w tileWay) forward(b *builder, layer *plan.Layer) {
	x, units, depth := b.inputs(layer), layer.Out.Channels(), layer.FanIn()
	p := product{
		b:    operand{b.parameter(layer, layer.Weight), b.every(depth, units), b.every(1, depth)},
		rows: int32(b.Rows * len(x.corners)), columns: int32(units), depth: int32(depth),
	}
	launch := func() {
		p.a = b.byLines(x, b.allRows())
		b.launchProducts(w.tile, forward.unless(!x.aligned || packWidth(units, layer.Weight) == 1), p)
	}
	switch {
	case plan.Is[ops.Dense](layer) && w.slices > 1:
		p.sliceDepth, p.sliceStride = int32(w.sliceDepth(depth)), p.rows*p.columns
		count := p.sliceCount()
		p.outlet.out = b.scratch(scratchKey{name: "slices"}, count*int(p.sliceStride))
		launch()
		b.activate(layer, p.outlet.out, count)
		return
	case plan.Is[ops.Conv](layer) && !poolsInEpilogue(layer, w.tile):
		p.outlet.out = b.responses(layer)
		launch()
		b.pool(layer, p.outlet.out)
		return
	case layer.MaxPools(): // the product's rows are the taps of the windows
		positions := windowPositions(layer)
		corners := slices.Clone(positions)
		for i, position := range positions {
			if position != zeroOffset {
				corners[i] = x.corners[position]
			}
		}
		x.corners, p.positions, p.winners = corners, b.list(positions), b.winners[layer]
		p.rows, p.windows, p.taps = int32(b.Rows*layer.Out.Positions()), int32(layer.Out.Positions()),
			int32(layer.Pool().Size*layer.Pool().Size)
	}
	p.outlet, p.bias = b.forwardOutlet(layer), b.parameter(layer, layer.Bias)
	launch()
}

// flipsFilters says which form of a convolution's backward pass is less work: a convolution of δ with the flipped
// filters, which multiplies zeros wherever a pixel is not under every tap, or the patches' gradient, which goes through
// memory to be folded.
func flipsFilters(layer *plan.Layer) bool {
	const narrowestTile, depthPerWrite = 16, 128
	if !plan.Is[ops.Conv](layer) {
		return false
	}
	units, taps := layer.Out.Channels(), layer.Filter().Size*layer.Filter().Size
	flipping := layer.In.Positions() * taps * roundUp(layer.In.Channels(), narrowestTile) * units
	folding := layer.Responses().Positions() * roundUp(layer.FanIn(), narrowestTile) * (units + depthPerWrite)
	return flipping < folding
}

func (w tileWay) backward(b *builder, pullback plan.Pullback) {
	layer := pullback.Layer
	if flipsFilters(layer) {
		w.convolveBack(b, pullback)
		return
	}
	delta, units, columns := b.align(layer, b.deltas(layer, pullback.Delta, false)), layer.Out.Channels(), layer.FanIn()
	multiply := func(s strip, o outlet) {
		b.launchProducts(w.tile, backward.unless(!delta.aligned || packWidth(columns, layer.Weight) == 1), product{
			a: b.byLines(delta, s), b: operand{b.parameter(layer, layer.Weight), b.every(1, columns),
				b.every(columns, units)},
			outlet: o, rows: int32(s.rows * len(delta.corners)), columns: int32(columns), depth: int32(units),
		})
	}
	if plan.Is[ops.Dense](layer) {
		multiply(b.allRows(), outlet{out: b.buffers[pullback.Result], mask: b.mask(pullback)})
	} else {
		b.foldPatches(pullback, func(s strip, into cu.DevicePtr) { multiply(s, outlet{out: into}) })
	}
}

// convolveBack is ∂x[pixel][channel] = Σ over taps and filters of δ[pixel − tap][filter]·W[filter][tap][channel].
func (w tileWay) convolveBack(b *builder, pullback plan.Pullback) {
	layer, shape := pullback.Layer, dilated(pullback.Layer)
	size, units, channels := layer.Filter().Size, layer.Out.Channels(), layer.In.Channels()
	delta := b.deltas(layer, pullback.Delta, true)
	delta.corners = inside(shape, dilatedBorder(layer)+layer.Filter().Pad-(size-1), 1).pixels(layer.In)
	delta.taps = lattice(0, size, shape.Width()*units, size*units, 1)
	flipped := lattice((size*size-1)*channels, size*size, -channels, units, layer.FanIn())
	b.launchProducts(w.tile, backward.unless(packWidth(units, channels, layer.Weight) == 1), product{
		a: b.byLines(delta, b.allRows()), b: operand{b.parameter(layer, layer.Weight), b.every(1, channels),
			b.list(flipped)},
		outlet: b.backwardOutlet(pullback),
		rows:   int32(b.Rows * layer.In.Positions()), columns: int32(channels), depth: int32(len(flipped)),
	})
}
