package cpu

// #include "jobs.h"
import "C"

import "genbound/internal/plan"

// suitsWinograd tells whether a layer's ∂x can be formed by winograd.h. The forward pass is not, where a
// gradient follows: a patch of zeros would take rounding errors from its neighbours, and those would decide on which
// side of a ReLU it falls.
func suitsWinograd(k kernelSet, layer *plan.Layer) bool {
	in, out := layer.In, layer.Out
	return layer.Filter().Size == 3 && layer.Filter().Stride == 1 && in.Height()%2 == 0 && in.Width()%2 == 0 &&
		in.Channels()%k.lanes() == 0 && out.Channels()%k.lanes() == 0
}

// goesForwardByWinograd is for a model that only goes forward. A small image has too few blocks to fill the tiles.
func goesForwardByWinograd(k kernelSet, layer *plan.Layer) bool {
	in, out := layer.In, layer.Out
	return layer.Filter().Size == 3 && layer.Filter().Stride == 1 && out.Positions() >= 36 &&
		in.Channels()%k.lanes() == 0 && out.Channels()%k.lanes() == 0
}

// winogradConvolver takes a frozen layer's input to its output.
func (e *engine) winogradConvolver(layer *plan.Layer) (c convolver) {
	in, out, depth := layer.In, layer.Out, layer.FanIn()
	framed := func(outputs int) int { return 2*ceilDiv(outputs, 2) + 2 }
	c.kernel, c.job = C.WINOGRAD, C.convolve_job{
		channels: long(out.Channels()), relu: flag(layer.ReLU),
		frame:    newFrame(in, layer.Filter().Pad, framed(out.Height()), framed(out.Width())),
		out_line: long(out.Width() * out.Channels()), out_lines: long(out.Height()),
	}
	if layer.HasBias() {
		c.job.bias = floats(e.vectors[fixedVector][layer.Bias:])
	}
	phase := c.addPhase(e.kernels, 3, 3*in.Channels(), func(row, channel int) int { return channel*depth + row })
	for y := 0; y < out.Height(); y += 2 {
		for x := 0; x < out.Width(); x += 2 {
			c.addPosition(phase, y*int(c.job.frame.pitch)+x*in.Channels(), (y*out.Width()+x)*out.Channels())
		}
	}
	c.load(&e.arena, in, out)
	return c
}

// winogradPacking packs G g Gᵀ for each filter g, as [panel][16][δ's channel][the panel's width].
func (p *program) winogradPacking(c *convolver, weights []float32) (tasks int, run func(task, worker int)) {
	channels, panel := int(c.job.channels), p.kernels.panel()
	depth := len(c.places) / 9 / channels
	spread := func(a, b, c float32) (_, _, _, _ float32) { return a, (a + c + b) / 2, (a + c - b) / 2, c }
	return ceilDiv(channels, panel), func(task, _ int) {
		filters := depth * min(panel, channels-task*panel)
		places, packed := c.places[9*depth*task*panel:], c.packed[16*depth*task*panel:]
		for i := range filters {
			var t [4][3]float32
			for x := range 3 {
				at := x*filters + i
				t[0][x], t[1][x], t[2][x], t[3][x] = spread(weights[places[at]], weights[places[at+3*filters]],
					weights[places[at+6*filters]])
			}
			for y := range t {
				at := 4*y*filters + i
				packed[at], packed[at+filters], packed[at+2*filters], packed[at+3*filters] = spread(t[y][0], t[y][1],
					t[y][2])
			}
		}
	}
}
