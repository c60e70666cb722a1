//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The twins of the structs in kernels/loss.cu and kernels/head.cu.
type (
	scoring struct {
		examples, labels, cleanLabels, scores, clock, shifts cu.DevicePtr
		scalarsPerStep, kind, rows, outputs                  int32
	}
	headArguments struct {
		scoring                                                 scoring
		x, weights, bias, logits, delta, paddedDelta, xGradient cu.DevicePtr
		inputs, masked, width, team                             int32
	}
)

// scaledLoss is the kind of loss that follows those of [plan.Loss]. The exponential one is the next.
const scaledLoss = 3

// headWay stands for the kernel that does the last layer, the loss and their gradients at once.
type headWay struct{ plainWay }

func (headWay) String() string { return "fused" }

func (b *builder) takesLossGradient() bool { return b.Pass.Backward() && !b.GivenDelta }

// lastPullback is the last layer's, if the pass goes through it from the loss.
func (b *builder) lastPullback() (pullback plan.Pullback, taken bool) {
	if pullbacks := b.plan.Pullbacks(b.Pass); b.takesLossGradient() && len(pullbacks) > 0 {
		return pullbacks[0], true
	}
	return pullback, false
}

func (b *builder) fusesHead() bool {
	// While its trial is pending it counts as fused, so that the last layer has trials of its own only if it loses.
	return !b.SkipForward && b.Blurred == nil && plan.Is[ops.Dense](b.plan.Head()) && !b.plan.Head().ReLU &&
		b.plan.Outputs() <= warpThreads && b.choose(b.headTask()) != plainWay{}
}

func (b *builder) describeScoring() scoring {
	examples := b.sets[b.Set]
	s := scoring{
		examples: b.examples, labels: examples.labels, cleanLabels: examples.cleanLabels, scores: b.scores,
		clock:          b.clock.device,
		scalarsPerStep: int32(b.script.Scalars), kind: int32(b.plan.Loss), rows: int32(b.Rows),
		outputs: int32(b.plan.Outputs()),
	}
	if b.Scaled != nil {
		s.kind, s.shifts = scaledLoss+flag(b.Scaled.Exponential), after(b.scalars.device, b.Scaled.Shift)
	}
	return s
}

func (b *builder) score() {
	deltas := null
	if b.takesLossGradient() {
		deltas = b.buffers[b.plan.LogitGrad]
	}
	if b.Blurred != nil {
		b.blurredScore(deltas)
		return
	}
	b.launch("score", warps(b.Rows), b.buffers[b.plan.Logits], deltas, b.describeScoring())
}

func (b *builder) head() {
	layer := b.plan.Head()
	operations, _ := layer.Operations()
	h := headArguments{
		scoring: b.describeScoring(), x: b.buffers[layer.Input()], weights: b.parameter(layer, layer.Weight),
		bias:   b.parameter(layer, layer.Bias),
		logits: b.buffers[layer.Output], inputs: int32(layer.FanIn()),
		width: int32(packWidth(layer.FanIn(), layer.Weight)),
		team:  blockWarps,
	}
	for h.team > 1 && b.Rows*int(h.team) > 32*b.device.multiprocessors { // more warps than are resident at once
		h.team /= 2
	}
	if b.takesLossGradient() {
		h.delta = b.buffers[b.plan.LogitGrad]
		if layer.Out.Size()%4 != 0 {
			h.paddedDelta, _ = b.paddedDelta(layer)
		}
	}
	if pullback, taken := b.lastPullback(); taken {
		h.xGradient, h.masked, operations = b.buffers[pullback.Result], flag(pullback.Masked), 2*operations
	}
	b.rename("head", layer.Name, operations)
	b.launch("head", warps(b.Rows*int(h.team)), h)
}
