package cpu

// #include "jobs.h"
import "C"

import (
	"math"
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// example is the index in its set of a chunk's row, at the current step.
func (p *program) example(chunk plan.Chunk, row int) int {
	if chunk.Drawn {
		return int(p.indices[chunk.IndexOffset+chunk.First+row])
	}
	return chunk.First + row
}

func (p *program) Gather(chunk plan.Chunk) {
	input, shape := p.buffers[p.plan.Input], p.plan.Buffers[p.plan.Input]
	pixels := p.sets[chunk.Set].Images.Float32s()
	p.addRows(chunk.Rows, func(row int) {
		image := pixels[p.example(chunk, row)*input.width:][:input.width]
		if p.norms[row] = 0; chunk.Fill == nil {
			plan.ChannelsLast(input.row(row), image, shape)
			return
		}
		view := plan.View(p.indices[chunk.IndexOffset+chunk.FirstView()+chunk.First+row])
		gatherView(input.row(row), image, shape, view, chunk.Fill)
	})
}

// gatherView is [plan.ChannelsLast] through a view.
func gatherView(into, image []float32, shape ops.Shape, view plan.View, fill []float32) {
	down, right, mirrored := view.Unpack()
	channels, height, width := shape.Channels(), shape.Height(), shape.Width()
	for position := range shape.Positions() {
		y, x, pixel := position/width+down, position%width, into[position*channels:][:channels]
		if mirrored {
			x = width - 1 - x
		}
		if x += right; y < 0 || y >= height || x < 0 || x >= width {
			copy(pixel, fill)
			continue
		}
		for channel := range pixel {
			pixel[channel] = image[(channel*height+y)*width+x]
		}
	}
}

func (p *program) Report(offset int, chunk plan.Chunk) {
	p.addSerial(func() { copy(p.reported[offset:], p.norms[:chunk.Rows]) })
}

func (p *program) Tally(chunk plan.Chunk) {
	p.addSerial(func() {
		stats := &p.stats[chunk.Slot]
		for row, score := range p.scores[:chunk.Rows] {
			stats.Loss += score.loss
			stats.Correct += float64(flag(score.correct))
			stats.CorrectClean += float64(flag(score.correctClean))
			squared, factor := p.norms[row], 1.0
			stats.MaxSquaredNorm = max(stats.MaxSquaredNorm, squared)
			if norm := math.Sqrt(squared); chunk.Clip > 0 && norm > chunk.Clip {
				squared, factor = chunk.Clip*chunk.Clip, chunk.Clip/norm
				stats.Clipped++
			}
			stats.SquaredNorm += squared
			p.shares[row] = float32(factor / float64(chunk.Count))
		}
	})
}

func (p *program) Conclude(chunk plan.Chunk) {
	var sums []float64
	if chunk.Gradient != 0 {
		sums = allocate[float64](&p.arena, ceilDiv(p.plan.Size, vectorBlock))
		p.addKernel(C.SQUARES, unsafe.Pointer(&C.squares_job{
			size: long(p.plan.Size), block: vectorBlock, x: p.parameter(chunk.Gradient, 0), sums: doubles(sums),
		}), len(sums), 0)
	}
	p.addSerial(func() {
		stats := &p.stats[chunk.Slot]
		for _, sum := range sums {
			stats.SquaredMean += sum
		}
		// The maximum is taken before clipping, which would turn an infinite gradient into zero.
		if total := stats.Loss + stats.MaxSquaredNorm + stats.SquaredMean; chunk.Backward() && total-total != 0 {
			p.halted = true
		}
		p.state.halted = flag(p.halted)
		stats.Halted = float64(p.state.halted)
	})
}
