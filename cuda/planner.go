//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// The twins of the structs in kernels/planner.cu.
type (
	moved            struct{ value, first, second cu.DevicePtr }
	plannerArguments struct {
		clock, halted, scalars, gradient   cu.DevicePtr
		path, deviation, trial, trialNoise cu.DevicePtr
		plan, logShare                     moved
		seed                               uint64
		size, hidden, examples, _          int32
	}
	blurArguments struct {
		scoring                                     scoring
		h, deviation, biasDeviation, scalars, pulls cu.DevicePtr
		temperature                                 float64
		width, _                                    int32
	}
)

func (b *builder) moved(m plan.Moved) moved {
	return moved{b.vectors[m.Value], b.vectors[m.First], b.vectors[m.Second]}
}

func (b *builder) describePlanner(p *plan.Planner) plannerArguments {
	return plannerArguments{
		clock: b.clock.device, halted: b.halted, scalars: b.scalars.device, gradient: b.vectors[p.Gradient],
		path: b.vectors[p.Path], deviation: b.vectors[p.Deviation], trial: b.vectors[p.Trial],
		trialNoise: b.vectors[p.TrialNoise], plan: b.moved(p.Plan), logShare: b.moved(p.LogShare), seed: b.script.Seed,
		size: int32(b.plan.Size), hidden: int32(p.Hidden), examples: int32(p.Examples),
	}
}

func (b *builder) DrawTrial(draw *plan.DrawTrial) {
	b.launch("draw_trial", blocks(b.vectorBlocks()), b.describePlanner(draw.Planner))
}

func (b *builder) Replan(replan *plan.Replan) {
	sums := b.scratch(scratchKey{name: "replan's sums"}, 3*b.vectorBlocks()*doubleBytes/valueBytes)
	b.launch("replan", blocks(b.vectorBlocks()), sums, b.describePlanner(replan.Planner))
	b.advanced = plan.Action(replan) == b.script.Actions[len(b.script.Actions)-1]
	b.launch("conclude_replan", blocks(1), b.clock.device, b.passStats(0), b.script.Passes(), sums, b.vectorBlocks(),
		b.advanced)
}

func (b *builder) Rescale(rescale *plan.Rescale) {
	logs := b.moved(rescale.Logs)
	b.launch("rescale", blocks(len(rescale.Scales)), upload(&b.scope, rescale.Scales), b.vectors[rescale.Slopes],
		logs.value, logs.first, logs.second, b.describePlanner(rescale.Planner))
}

func (b *builder) describeBlur() blurArguments {
	head, deviation := b.plan.Head(), b.Blurred.Deviation
	return blurArguments{
		scoring: b.describeScoring(), h: b.buffers[head.Input()], deviation: b.within(deviation, head.Weight),
		biasDeviation: b.within(deviation, head.Bias), scalars: b.scalars.device,
		pulls:       b.scratch(scratchKey{name: "pulls"}, b.chunk),
		temperature: b.Blurred.Temperature, width: int32(head.FanIn()),
	}
}

func (b *builder) blurredScore(deltas cu.DevicePtr) {
	b.launch("blurred_score", warps(b.Rows), b.buffers[b.plan.Logits], deltas, b.describeBlur())
	if head, slopes := b.plan.Head(), b.Blurred.Slopes; slopes != 0 {
		b.launch("blur_columns", blocks(head.FanIn()/warpThreads+1), b.within(slopes, head.Weight),
			b.within(slopes, head.Bias), b.Count, b.First > 0, b.describeBlur())
	}
}

func (b *builder) Blur(pullback plan.Pullback, _ plan.Chunk) {
	b.launch("blur_backward", threads(b.Rows*pullback.Layer.FanIn()), b.buffers[pullback.Result], b.describeBlur())
}
