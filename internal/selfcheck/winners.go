package selfcheck

import (
	"math"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// takeOverWinners gives the CPU the card's winners of a pool. Where they differ from its own, it must be a near tie.
func (c *passCheck) takeOverWinners(layer *plan.Layer) {
	onCPU, size := c.cpu.Engine.(follower), c.pass.Count*layer.Out.Size()
	got, want := make([]int32, size), make([]int32, size)
	c.card.do(func() error { return c.card.Engine.(Engine).ReadWinners(layer, got) })
	c.cpu.do(func() error { return onCPU.ReadWinners(layer, want) })
	inputs := c.readBuffer(c.cpu, layer.Input())
	_, norm, _ := relativeError(inputs, inputs, 0)
	typical := norm / math.Sqrt(float64(len(inputs)))
	for at := 0; at < size && c.mismatch == nil && c.err == nil; at++ {
		if got[at] == want[at] {
			continue
		}
		window, channel := at/layer.Out.Channels()%layer.Out.Positions(), at%layer.Out.Channels()
		if !covers(layer, window, int(got[at])) {
			c.mismatch = &MismatchError{"the position that won a window of " + layer.Name, float64(got[at]),
				float64(want[at]), math.Inf(1), c.limit}
			break
		}
		image := inputs[at/layer.Out.Size()*layer.In.Size():][:layer.In.Size()]
		chosen, scale := c.response(layer, image, int(got[at]), channel, typical)
		best, _ := c.response(layer, image, int(want[at]), channel, typical)
		if chosen != best {
			c.compareNumber("the response that won a window of "+layer.Name, chosen, best, scale)
		}
	}
	if c.mismatch == nil { // or they may point anywhere
		c.cpu.do(func() error { return onCPU.WriteWinners(layer, got) })
	}
}

func covers(layer *plan.Layer, window, position int) bool {
	responses := layer.Responses()
	top, bottom := layer.Pool().Span(window/layer.Out.Width(), responses.Height())
	left, right := layer.Pool().Span(window%layer.Out.Width(), responses.Width())
	y, x := position/responses.Width(), position%responses.Width()
	return top <= y && y < bottom && left <= x && x < right
}

// response is what a layer's pool sees at a position, less any bias. The scale is what the errors in it are relative
// to: the sum of its terms' sizes, with each input counted as typical at least.
func (c *passCheck) response(layer *plan.Layer, image []float32, position, channel int, typical float64) (value,
	scale float64) {
	in := layer.In
	if plan.Is[ops.MaxPool](layer) {
		value = float64(image[position*in.Channels()+channel])
		return value, 10 * max(math.Abs(value), typical) // the limit is for the mean error, and this is the worst
	}
	if layer.HasBias() {
		scale = math.Abs(float64(c.weights[layer.Bias+channel]))
	}
	filter, across := layer.Filter(), layer.Responses().Width()
	top, left := position/across*filter.Stride-filter.Pad, position%across*filter.Stride-filter.Pad
	for k, weight := range c.weights[layer.Weight+channel*layer.FanIn():][:layer.FanIn()] {
		y, x := top+k/in.Channels()/filter.Size, left+k/in.Channels()%filter.Size
		if y >= 0 && y < in.Height() && x >= 0 && x < in.Width() {
			input := float64(image[(y*in.Width()+x)*in.Channels()+k%in.Channels()])
			value, scale = value+input*float64(weight), scale+max(math.Abs(input), typical)*math.Abs(float64(weight))
		}
	}
	return value, scale
}
