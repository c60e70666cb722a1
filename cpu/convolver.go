package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// convolver is one direction of a [directConv]: where its weights and patches lie.
type convolver struct {
	kernel   C.kernel // CONVOLVE or WINOGRAD
	job      C.convolve_job
	places   []int32 // of each packed weight among the layer's parameters, or −1 for a zero
	packed   []float32
	isPacked bool // for good, since the layer is frozen

	phases          []C.phase
	starts, targets []int32
}

// newFrame puts a border around an image: `before` pixels above it and to its left, in an image of the given size.
func newFrame(image ops.Shape, before, height, width int) C.frame {
	f := C.frame{lines: long(image.Height()), line: long(image.Width() * image.Channels()),
		pitch: long(width * image.Channels())}
	if height > image.Height() || width > image.Width() {
		f.corner, f.size = long(before*(width+1)*image.Channels()), long(height)*f.pitch
	}
	return f
}

// pairsTaps tells whether the outputs fill only one vector, and a patch's runs can be taken two values at a time.
func pairsTaps(k kernelSet, in, out ops.Shape) C.int64_t {
	return flag(out.Channels() <= k.lanes() && in.Channels()%2 == 0)
}

// addPhase begins a phase with the given rows of weights, and lists their places a panel of channels at a time.
func (c *convolver) addPhase(k kernelSet, segments, segment int, place func(row, channel int) int) *C.phase {
	c.phases = append(c.phases, C.phase{
		first: long(len(c.starts)), segments: long(segments), segment: long(segment), weights: long(len(c.places)),
	})
	channels := int(c.job.channels)
	for first := 0; first < channels; first += k.panel() {
		width := min(k.panel(), ceilDiv(channels-first, k.lanes())*k.lanes())
		for at := range (segments*segment + int(c.job.has_bias)) * width {
			row, channel := at/width, first+at%width
			if c.job.paired != 0 && row < segments*segment { // transpose each 2×2 block
				row, channel = row&^1|channel&1, channel&^1|row&1
			}
			if channel < channels {
				c.places = append(c.places, int32(place(row, channel)))
			} else {
				c.places = append(c.places, -1)
			}
		}
	}
	return &c.phases[len(c.phases)-1]
}

func (c *convolver) addPosition(phase *C.phase, start, target int) {
	c.starts, c.targets = append(c.starts, int32(start)), append(c.targets, int32(target))
	phase.positions++
}

func (c *convolver) load(a *arena, in, out ops.Shape) {
	packed := len(c.places)
	if c.kernel == C.WINOGRAD {
		packed = packed / 9 * 16
	}
	c.packed, c.places = allocate[float32](a, packed), allocateCopy(a, c.places)
	c.job.weights = floats(c.packed)
	c.job.in_row = long(rowStride(in.Size()))
	c.job.out_row = long(rowStride(out.Size()))
	c.job.phases, c.job.phase_count = unsafe.SliceData(allocateCopy(a, c.phases)), long(len(c.phases))
	c.job.starts, c.job.targets = integers(allocateCopy(a, c.starts)), integers(allocateCopy(a, c.targets))
}

func (e *engine) forwardConvolver(layer *plan.Layer) (c convolver) {
	if e.plan.Weights == nil && goesForwardByWinograd(e.kernels, layer) {
		return e.winogradConvolver(layer)
	}
	in, out, filter, depth := layer.In, layer.Out, layer.Filter(), layer.FanIn()
	c.kernel, c.job = C.CONVOLVE, C.convolve_job{
		channels: long(out.Channels()), has_bias: flag(layer.HasBias()), relu: flag(layer.ReLU),
		frame:  newFrame(in, filter.Pad, in.Height()+2*filter.Pad, in.Width()+2*filter.Pad),
		paired: pairsTaps(e.kernels, in, out),
	}
	pitch, segment := int(c.job.frame.pitch), filter.Size*in.Channels()
	phase := c.addPhase(e.kernels, filter.Size, segment, func(row, channel int) int {
		if row == depth {
			return out.Channels()*depth + channel
		}
		return channel*depth + row
	})
	for at := range out.Positions() {
		c.addPosition(phase, filter.Stride*(at/out.Width()*pitch+at%out.Width()*in.Channels()), at*out.Channels())
	}
	taps := make([]int32, depth)
	for k := range taps {
		taps[k] = int32(k/segment*pitch + k%segment)
	}
	c.job.taps = integers(allocateCopy(&e.arena, taps))
	c.load(&e.arena, in, out)
	return c
}

// backwardConvolver takes δ to ∂x. With stride s, the pixels whose padded y is r more than a multiple of s meet the
// filters' lines r, r + s, … and no others. The same goes for x, and each pair of remainders is a phase.
func (e *engine) backwardConvolver(layer *plan.Layer) (c convolver) {
	in, out, size, stride, pad := layer.In, layer.Out, layer.Filter().Size, layer.Filter().Stride, layer.Filter().Pad
	before := max(0, (size-1)/stride-pad/stride)
	side := func(pixels, outputs int) int { return before + max(outputs, (pixels-1+pad)/stride+1) }
	c.kernel, c.job = C.CONVOLVE, C.convolve_job{
		channels: long(in.Channels()), frame: newFrame(out, before, side(in.Height(), out.Height()),
			side(in.Width(), out.Width())),
		paired: pairsTaps(e.kernels, out, in),
	}
	apart := stride // of a phase's positions
	if suitsWinograd(e.kernels, layer) {
		c.kernel, apart, c.job.paired, c.job.out_line = C.WINOGRAD, 2, 0, long(in.Width()*in.Channels())
		c.job.out_lines = long(in.Height())
	}
	// taps is how many of a filter's lines a pixel meets, and the first line of the framed δ that they go with.
	taps := func(pixel int) (count, first int) {
		count = ceilDiv(size-(pixel+pad)%stride, stride)
		return count, before + (pixel+pad)/stride - max(0, count-1)
	}
	for top := range min(stride, in.Height()) {
		for left := range min(stride, in.Width()) {
			down, _ := taps(top)
			across, _ := taps(left)
			phase := c.addPhase(e.kernels, down, across*out.Channels(), func(row, channel int) int {
				filter, tap := row%out.Channels(), row/out.Channels()
				y, x := (top+pad)%stride+stride*(down-1-tap/across), (left+pad)%stride+stride*(across-1-tap%across)
				return ((filter*size+y)*size+x)*in.Channels() + channel
			})
			for y := top; y < in.Height(); y += apart {
				for x := left; x < in.Width(); x += apart {
					_, line := taps(y)
					_, column := taps(x)
					c.addPosition(phase, line*int(c.job.frame.pitch)+column*out.Channels(),
						(y*in.Width()+x)*in.Channels())
				}
			}
		}
	}
	c.load(&e.arena, out, in)
	return c
}
