//go:build gpu

package cuda

import "genbound/internal/plan"

// kernel runs the layers of one operation. Each method adds launches to the builder.
type kernel interface {
	forward(b *builder, layer *plan.Layer)
	backward(b *builder, pullback plan.Pullback)
}

// weightKernel is the kernel of an operation with parameters.
type weightKernel interface {
	// norms adds a layer's terms to the examples' norms.
	norms(b *builder, pair plan.WeightGradient)
	// gradient adds a layer's parts of Σ g_i. Clipping has scaled δ by then.
	gradient(b *builder, pair plan.WeightGradient)
	// pairs adds a layer's part of the pairs' products.
	pairs(b *builder, pair plan.WeightGradient)
}

// outletKernel is a kernel that hands both of its results to outlets, so that it can do a sum that follows it.
type outletKernel interface{ usesOutlets() }

// operations has each operation's kernel. Each op_*.go file adds its own.
var operations = plan.Table[kernel]{}

func (b *builder) Forward(layer *plan.Layer, _ plan.Chunk) {
	if !b.absorbed[layer] {
		operations.Of(layer).forward(b, layer)
	}
}

func (b *builder) Backward(pullback plan.Pullback, _ plan.Chunk) {
	if !b.absorbed[pullback.Layer] {
		operations.Of(pullback.Layer).backward(b, pullback)
	}
}

func (b *builder) AddNorms(pair plan.WeightGradient, _ plan.Chunk) {
	operations.Of(pair.Layer).(weightKernel).norms(b, pair)
}

func (b *builder) AddGradient(pair plan.WeightGradient, _ plan.Chunk) {
	operations.Of(pair.Layer).(weightKernel).gradient(b, pair)
	if pair == b.plan.Weights[len(b.plan.Weights)-1] {
		b.launchGrouped()
		b.launchQueued()
		b.endChunk()
	}
}
