//go:build gpu

package cuda

import (
	"fmt"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// The twins of the structs in kernels/update.cu and kernels/tally.cu.
type (
	part struct {
		slices                    cu.DevicePtr
		start, end, count, stride int32
	}
	meanArguments struct {
		parts                           [maxParts]part
		gradient, squares               cu.DevicePtr
		partCount, examples, accumulate int32
	}
	tallyArguments struct {
		stats, scores, norms, replayed cu.DevicePtr
		clip                           float64
		passes, rows, allReplayed, _   int32
	}
	updateArguments struct {
		target                                  cu.DevicePtr
		vectors                                 [plan.MaxTerms]cu.DevicePtr
		scalars, halted, drift, driftSums       cu.DevicePtr
		seed                                    uint64
		factors                                 [plan.MaxTerms]int32
		scalarsPerStep, noise, laplace, replace int32
	}
	finishArguments struct {
		tally  tallyArguments
		mean   meanArguments
		update updateArguments
	}
)

const maxParts = 16

// addPart notes that the size coordinates of the gradient from start on are the sum of count slices.
func (b *builder) addPart(start, size int, slices cu.DevicePtr, count, stride int) {
	b.parts = append(b.parts, part{slices, int32(start), int32(start + size), int32(count), int32(stride)})
}

// vectorBlocks is the blocks that have a thread for each four coordinates of a vector.
func (b *builder) vectorBlocks() int { return ceilDiv(b.plan.Size, 4*blockThreads) }

func (b *builder) squares() cu.DevicePtr {
	return b.scratch(scratchKey{name: "squares"}, b.vectorBlocks()*doubleBytes/valueBytes)
}

func (b *builder) driftSums() cu.DevicePtr {
	return b.scratch(scratchKey{name: "drift"}, 2*b.vectorBlocks()*doubleBytes/valueBytes)
}

// passStats is a pass's record for the block's first step.
func (b *builder) passStats(slot int) cu.DevicePtr {
	return b.stats.device + cu.DevicePtr(slot*statsBytes)
}

// finish tallies the chunk, adds its parts to ḡ, and does the update if there is one.
func (b *builder) finish(update *plan.Update) {
	b.launchQueued()
	b.sumLines()
	var f finishArguments
	slices.SortFunc(b.parts, func(x, y part) int { return int(x.start - y.start) })
	for parts := range slices.Chunk(b.parts, maxParts) {
		if f.mean.gradient != null { // a deep model's earlier parts have a launch of their own
			b.launchFinish(f)
		}
		f.mean = meanArguments{gradient: b.vectors[b.Gradient], squares: b.squares(), examples: int32(b.Count),
			accumulate: flag(b.First > 0)}
		f.mean.partCount = int32(copy(f.mean.parts[:], parts))
	}
	f.tally = tallyArguments{
		stats: b.passStats(b.Slot), scores: b.scores, replayed: b.replayCounter(), clip: b.Clip,
		passes: int32(b.script.Passes()), rows: int32(b.Rows), allReplayed: int32(b.replays(b.Chunk) * b.Rows),
	}
	if b.Norms {
		f.tally.norms = b.norms
	}
	if update != nil {
		f.update = b.describeUpdate(update)
	}
	b.launchFinish(f)
}

func (b *builder) launchFinish(f finishArguments) {
	count := 1
	if f.mean.gradient != null || f.update.target != null {
		count += b.vectorBlocks()
	}
	b.launch("finish", blocks(count), b.clock.device, b.plan.Size, f)
}

func (b *builder) describeUpdate(update *plan.Update) updateArguments {
	u := updateArguments{
		target: b.vectors[update.Target], scalars: b.scalars.device, halted: b.halted, seed: b.script.Seed,
		scalarsPerStep: int32(b.script.Scalars), noise: int32(update.Noise), laplace: flag(b.script.Laplace),
		replace: flag(update.Replace),
	}
	if update.Drift != 0 {
		u.drift, u.driftSums = b.vectors[update.Drift], b.driftSums()
	}
	if len(update.Terms) > plan.MaxTerms {
		b.err = fmt.Errorf("an update has %d terms, and the kernel takes %d", len(update.Terms), plan.MaxTerms)
		return u
	}
	for i, term := range update.Terms {
		u.vectors[i], u.factors[i] = b.vectors[term.Vector], int32(term.Scalar)
	}
	return u
}

// conclude ends the pass, once the given action is done.
func (b *builder) conclude(done plan.Action) {
	squares, count := null, 0
	if b.Gradient != 0 {
		squares, count = b.squares(), b.vectorBlocks()
	}
	drift := null
	if update, isUpdate := done.(*plan.Update); isUpdate && update.Drift != 0 {
		drift = b.driftSums()
	}
	b.advanced = done == b.script.Actions[len(b.script.Actions)-1]
	b.launch("conclude", blocks(1), b.clock.device, b.passStats(b.Slot), b.script.Passes(), squares, count,
		b.Pass.Backward(),
		b.halted, b.advanced, drift)
	b.Pass = nil
}
