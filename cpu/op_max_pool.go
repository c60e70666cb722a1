package cpu

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// maxPool is a pool with no convolution to fuse into: on the image, or after another pool.
type maxPool struct {
	*plan.Layer
	winners []int32
}

func init() {
	operations.Add(ops.MaxPool{}, func(e *engine, layer *plan.Layer) kernel {
		return maxPool{layer, e.newWinners(layer)}
	})
}

func (m maxPool) forward(p *program, chunk plan.Chunk) {
	input, output, pool := p.buffers[m.Input()], p.buffers[m.Output], m.Pool()
	channels, height, width := m.In.Channels(), m.In.Height(), m.In.Width()
	positions, across := m.Out.Positions(), m.Out.Width()
	p.addRows(chunk.Rows, func(row int) {
		in, out, winners := input.row(row), output.row(row), m.winners[row*output.stride:]
		for q := range positions {
			top, bottom := pool.Span(q/across, height)
			left, right := pool.Span(q%across, width)
			for channel := range channels {
				best := (top*width+left)*channels + channel
				for y := top; y < bottom; y++ {
					for x := left; x < right; x++ {
						if at := (y*width+x)*channels + channel; in[at] > in[best] || in[at] != in[at] {
							best = at
						}
					}
				}
				out[q*channels+channel], winners[q*channels+channel] = in[best], int32(best/channels)
			}
		}
	})
}

func (m maxPool) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	input, delta, result := p.buffers[m.Input()], p.buffers[pullback.Delta], p.buffers[pullback.Result]
	channels := m.In.Channels()
	p.addRows(chunk.Rows, func(row int) {
		x, dx, winners := input.row(row), result.row(row), m.winners[row*delta.stride:]
		clear(dx)
		for out, dy := range delta.row(row) {
			if at := int(winners[out])*channels + out%channels; !pullback.Masked || x[at] > 0 {
				dx[at] += dy
			}
		}
	})
}
