package cpu

import (
	"math"

	"genbound/internal/plan"
)

// activations are the functions of ops.Functions, and their slopes. NaN goes through each, so that divergence shows.
var activations = map[string]struct{ value, slope func(z float32) float32 }{
	plan.ReLU: {func(z float32) float32 { return max(z, 0) }, func(z float32) float32 { return float32(flag(z > 0)) }},
	"tanh": { // 1 − tanh² would lose the slope's digits where it saturates
		func(z float32) float32 { return float32(math.Tanh(float64(z))) },
		func(z float32) float32 { cosh := math.Cosh(float64(z)); return float32(1 / (cosh * cosh)) },
	},
}

// addElementwise appends a stage that sets out = f(a, b), value by value.
func (p *program) addElementwise(chunk plan.Chunk, out, a, b plan.Buffer, f func(a, b float32) float32) {
	p.addRows(chunk.Rows, func(row int) {
		first, second, result := p.buffers[a].row(row), p.buffers[b].row(row), p.buffers[out].row(row)
		for i := range result {
			result[i] = f(first[i], second[i])
		}
	})
}

func (p *program) activationForward(layer *plan.Layer, chunk plan.Chunk) {
	value := activations[layer.Function].value
	p.addElementwise(chunk, layer.Output, layer.Input, layer.Input, func(z, _ float32) float32 { return value(z) })
}

func (p *program) activationBackward(pullback plan.Pullback, chunk plan.Chunk) {
	slope := activations[pullback.Layer.Function].slope
	p.addElementwise(chunk, pullback.Result, pullback.Layer.Input, pullback.Delta,
		func(z, dy float32) float32 { return slope(z) * dy })
}

func sum(a, b float32) float32 { return a + b }
