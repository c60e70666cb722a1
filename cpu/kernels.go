package cpu

import "genbound/internal/plan"

// kernel runs one layer. Each method appends stages to the program that is being compiled.
type kernel interface {
	forward(p *program, chunk plan.Chunk)
	backward(p *program, pullback plan.Pullback, chunk plan.Chunk)
}

// weightKernel is the kernel of a layer with parameters. delta is the gradient of the layer's output.
type weightKernel interface {
	// norms adds the layer's part to each example's ‖g_i‖².
	norms(p *program, delta plan.Buffer, chunk plan.Chunk)
	// gradient adds Σ share_i·g_i to the layer's part of ḡ.
	gradient(p *program, delta plan.Buffer, chunk plan.Chunk)
	// pairs adds the layer's part to the pairs' products. The chunk's weights are the direction.
	pairs(p *program, delta plan.Buffer, chunk plan.Chunk)
}

// operations has a function for each operation, which allocates what a layer needs and returns its kernel. Each
// op_*.go file adds its own.
var operations = plan.Table[func(*engine, *plan.Layer) kernel]{}

// fixedVector holds [plan.Plan.Fixed]. It takes the place of the vector that is none.
const fixedVector plan.Vector = 0

// seenBy is a chunk as a layer takes it. A frozen one has its own weights, and nothing is wanted of them.
func seenBy(layer *plan.Layer, chunk plan.Chunk) plan.Chunk {
	if layer.Frozen {
		chunk.Pass = &plan.Pass{Weights: fixedVector, Batch: chunk.Batch}
	}
	return chunk
}

func (p *program) Forward(layer *plan.Layer, chunk plan.Chunk) {
	p.layers[layer].forward(p, seenBy(layer, chunk))
	if watch := p.afterLayer; watch != nil {
		p.addSerial(func() { watch(layer) })
	}
}

func (p *program) Backward(pullback plan.Pullback, chunk plan.Chunk) {
	p.layers[pullback.Layer].backward(p, pullback, seenBy(pullback.Layer, chunk))
}

func (p *program) AddNorms(pair plan.WeightGradient, chunk plan.Chunk) {
	p.layers[pair.Layer].(weightKernel).norms(p, pair.Delta, chunk)
}

func (p *program) AddGradient(pair plan.WeightGradient, chunk plan.Chunk) {
	p.layers[pair.Layer].(weightKernel).gradient(p, pair.Delta, chunk)
}
