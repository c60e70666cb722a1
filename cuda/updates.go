//go:build gpu

package cuda

import (
	"slices"

	"genbound/internal/plan"
)

// The calls that work on whole vectors.

// fusedUpdate is the update that directly follows the pass, if there is one and the pass has norms. An update that
// comes before ‖ḡ‖² is known needs those to tell whether it may run.
func (b *builder) fusedUpdate() *plan.Update {
	next := 1 + slices.Index(b.script.Actions, plan.Action(b.Pass))
	if next == 0 || next == len(b.script.Actions) || !b.Norms {
		return nil
	}
	update, _ := b.script.Actions[next].(*plan.Update)
	if update != nil && update.Drift != 0 && (update.Drift != b.Gradient || update.Slot != b.Slot) {
		return nil // it measures another pass
	}
	return update
}

func (b *builder) Conclude(chunk plan.Chunk) {
	if b.fusedUpdate() == nil {
		b.conclude(chunk.Pass)
	}
}

func (b *builder) Update(update *plan.Update) {
	if b.fusedUpdate() == update {
		b.finish(update)
		b.conclude(update)
		return
	}
	b.launchFinish(finishArguments{update: b.describeUpdate(update)})
	if update.Drift != 0 {
		b.launch("conclude_drift", blocks(1), b.clock.device, b.passStats(update.Slot), b.script.Passes(),
			b.driftSums(), b.vectorBlocks())
	}
}

func (b *builder) Normalize(normalize *plan.Normalize) {
	b.launch("normalize", threads(b.plan.Size), b.clock.device, b.passStats(normalize.Slot), b.script.Passes(),
		b.plan.Size, b.vectors[normalize.Gradient])
}

func (b *builder) Adam(adam *plan.Adam) {
	b.launch("adam", threads(b.plan.Size), b.clock.device, b.halted, after(b.scalars.device, adam.Scalar),
		b.script.Scalars, adam.Epsilon, b.plan.Size, b.vectors[adam.Target], b.vectors[adam.First],
		b.vectors[adam.Second],
		b.vectors[adam.Source])
}

func (b *builder) Average(average *plan.Average) {
	b.launch("average", threads(b.plan.Size), b.clock.device, b.halted, b.scalars.device, b.script.Scalars,
		average.Scalar,
		b.plan.Size, b.vectors[average.Target], b.vectors[average.Residue], b.vectors[average.Source])
}
