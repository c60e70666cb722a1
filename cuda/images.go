//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The forms in which the ways read a layer's input and its δ, and the kernels that slide a window over images.

// The twins of the structs in kernels/slide.cu.
type (
	slide   struct{ rows, height, width, channels, size, stride, pad, down, across int32 }
	frame   struct{ exampleStep, start, lineStep, pixelStep int32 }
	framing struct {
		slide slide
		frame frame
	}
)

func newSlide(rows int, in ops.Shape, w ops.Window, out ops.Shape) slide {
	return slide{
		int32(rows), int32(in.Height()), int32(in.Width()), int32(in.Channels()), int32(w.Size), int32(w.Stride),
		int32(w.Pad),
		int32(out.Height()), int32(out.Width()),
	}
}

// inside is the frame that puts an image in a larger one, behind a border, with its pixels a stride apart.
func inside(larger ops.Shape, border, stride int) frame {
	line := larger.Width() * larger.Channels()
	return frame{int32(larger.Size()), int32(border * (line + larger.Channels())), int32(stride * line),
		int32(stride * larger.Channels())}
}

func compact(shape ops.Shape) frame { return inside(shape, 0, 1) }

// pixels are the offsets within an example of an image's pixels in the frame.
func (f frame) pixels(image ops.Shape) []int32 {
	return lattice(int(f.start), image.Height(), int(f.lineStep), image.Width(), int(f.pixelStep))
}

// pixelThreads has a thread for each pack of channels of so many images.
func pixelThreads(rows int, image ops.Shape) grid {
	return threads(rows * image.Size() / packWidth(image.Channels()))
}

func (b *builder) pool(layer *plan.Layer, responses cu.DevicePtr) {
	b.launch("pool", pixelThreads(b.Rows, layer.Out), responses, b.parameter(layer, layer.Bias), b.winners[layer],
		delivery{outlet: b.forwardOutlet(layer), slide: newSlide(b.Rows, layer.Responses(), layer.Pool(), layer.Out)})
}

func (b *builder) unpool(layer *plan.Layer, delta, mask cu.DevicePtr, f frame, into cu.DevicePtr) {
	b.launch("unpool", pixelThreads(b.Rows, layer.Responses()), delta, b.winners[layer], mask, into,
		framing{newSlide(b.Rows, layer.Responses(), layer.Pool(), layer.Out), f})
}

func (b *builder) copyInto(images cu.DevicePtr, shape ops.Shape, f frame, into cu.DevicePtr) {
	b.launch("frame_images", pixelThreads(b.Rows, shape), images, into,
		framing{newSlide(b.Rows, shape, plan.NoPool, shape), f})
}

// responses is room for a convolution's results before its pool.
func (b *builder) responses(layer *plan.Layer) cu.DevicePtr {
	return b.scratch(scratchKey{name: "responses"}, b.Rows*layer.Responses().Size())
}

// bordered is a convolution's input with its padding.
func bordered(layer *plan.Layer) ops.Shape {
	in, pad := layer.In, layer.Filter().Pad
	return ops.Image(in.Channels(), in.Height()+2*pad, in.Width()+2*pad)
}

// dilated is the array in which a convolution with the flipped filters and stride 1 finds δ: the responses are
// a stride apart, and have a border of dilatedBorder at least.
func dilated(layer *plan.Layer) ops.Shape {
	side := func(responses, pixels int) int {
		return max((responses-1)*layer.Filter().Stride, pixels-1+layer.Filter().Pad) + dilatedBorder(layer) + 1
	}
	r := layer.Responses()
	return ops.Image(r.Channels(), side(r.Height(), layer.In.Height()), side(r.Width(), layer.In.Width()))
}

func dilatedBorder(layer *plan.Layer) int { return max(0, layer.Filter().Size-1-layer.Filter().Pad) }

// The two frames, and the names of the arrays that have them.
func borderFrame(layer *plan.Layer) frame { return inside(bordered(layer), layer.Filter().Pad, 1) }

func dilationFrame(layer *plan.Layer) frame {
	return inside(dilated(layer), dilatedBorder(layer), layer.Filter().Stride)
}

const (
	borderedInput = "bordered"
	dilatedDelta  = "dilated"
)

// framesFit is false for padding or strides so large that an example's frames would not fit in a chunk.
func framesFit(layer *plan.Layer) bool {
	return plan.Is[ops.Dense](layer) || bordered(layer).Size()+dilated(layer).Size() <= chunkValues
}

// view is a layer's input or δ as a matrix, with a line for each example and position. A dense layer has one position.
// Value k of a line is at base[example·step + corners[position] + taps[k]].
type view struct {
	base          cu.DevicePtr
	step          int
	corners, taps []int32
	aligned       bool // every four taps lie side by side, at a multiple of 16 bytes
}

func (b *builder) inputs(layer *plan.Layer) view {
	x := b.buffers[layer.Input()]
	if plan.Is[ops.Dense](layer) {
		return view{x, layer.FanIn(), lattice(0), lattice(0, layer.FanIn(), 1), layer.FanIn()%4 == 0}
	}
	shape, filter := bordered(layer), layer.Filter()
	if filter.Pad > 0 {
		framed, isFirst := b.chunkArray(scratchKey{borderedInput, layer}, shape.Size())
		if isFirst {
			b.copyInto(x, layer.In, borderFrame(layer), framed)
		}
		x = framed
	}
	taps := lattice(0, filter.Size, shape.Width()*shape.Channels(), filter.Size*shape.Channels(), 1)
	return view{x, shape.Size(), inside(shape, 0, filter.Stride).pixels(layer.Responses()), taps,
		shape.Channels()%4 == 0}
}

// deltas is δ before the pool. It has no gaps, unless it is to be [dilated].
func (b *builder) deltas(layer *plan.Layer, buffer plan.Buffer, isDilated bool) view {
	delta, units := b.buffers[buffer], layer.Out.Channels()
	if plan.Is[ops.Dense](layer) {
		return view{delta, units, lattice(0), lattice(0, units, 1), units%4 == 0}
	}
	name, f := "unpooled", compact(layer.Responses())
	if isDilated {
		name, f = dilatedDelta, dilationFrame(layer)
	}
	if isDilated || layer.MaxPools() {
		unpooled, isFirst := b.deltaArray(scratchKey{name, layer}, int(f.exampleStep))
		if isFirst && layer.MaxPools() {
			b.unpool(layer, delta, null, f, unpooled)
		} else if isFirst {
			b.copyInto(delta, layer.Out, f, unpooled)
		}
		delta = unpooled
	}
	return view{delta, int(f.exampleStep), f.pixels(layer.Responses()), lattice(0, units, 1), units%4 == 0}
}

// anyDeltas is δ in a form that the backward pass has already made, if it has made one.
func (b *builder) anyDeltas(pair plan.WeightGradient) view {
	return b.deltas(pair.Layer, pair.Delta, b.made[scratchKey{dilatedDelta, pair.Layer}])
}

// paddedDelta is room for a dense layer's δ, with zeros up to a multiple of 4.
func (b *builder) paddedDelta(layer *plan.Layer) (address cu.DevicePtr, isFirst bool) {
	return b.deltaArray(scratchKey{"padded", layer}, roundUp(layer.Out.Size(), 4))
}

// align pads a dense layer's δ, so that ten classes do not slow all the products down that share their launch.
func (b *builder) align(layer *plan.Layer, delta view) view {
	if delta.aligned || !plan.Is[ops.Dense](layer) {
		return delta
	}
	padded, isFirst := b.paddedDelta(layer)
	step := roundUp(delta.step, 4)
	if isFirst {
		b.copyInto(delta.base, layer.Out, frame{exampleStep: int32(step)}, padded)
	}
	return view{padded, step, delta.corners, delta.taps, true}
}

// patchValues caps the matrices of patches of all layers together, at 512 MiB.
var patchValues = 1 << 27

// strip is the examples of a chunk whose patches, or own gradients, are in memory at once.
type strip struct{ first, rows int }

func (b *builder) allRows() strip { return strip{0, b.Rows} }

func patchSize(layer *plan.Layer) int { return layer.Responses().Positions() * layer.FanIn() }

func (b *builder) strips(layer *plan.Layer) (strips []strip) {
	matrices := 1 // the patches' gradient, which the layers share
	for _, other := range b.plan.Forward {
		if plan.Is[ops.Conv](other) {
			matrices++
		}
	}
	most := max(1, patchValues/matrices/patchSize(layer))
	rows := ceilDiv(b.Rows, ceilDiv(b.Rows, most))
	for first := 0; first < b.Rows; first += rows {
		strips = append(strips, strip{first, min(rows, b.Rows-first)})
	}
	return strips
}

// foldPatches is a convolution's backward pass through the gradient of its patches, which multiply must write.
func (b *builder) foldPatches(pullback plan.Pullback, multiply func(s strip, into cu.DevicePtr)) {
	layer, o := pullback.Layer, b.backwardOutlet(pullback)
	for _, s := range b.strips(layer) {
		patches := b.scratch(scratchKey{name: "patches' gradient"}, s.rows*patchSize(layer))
		multiply(s, patches)
		b.launch("fold_patches", pixelThreads(s.rows, layer.In), patches,
			delivery{outlet: o.from(s.first, layer.In), slide: newSlide(s.rows, layer.In, layer.Filter(),
				layer.Responses())})
	}
}
