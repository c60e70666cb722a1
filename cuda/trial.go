//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"genbound/cuda/internal/memo"
	"genbound/internal/plan"
)

var (
	// trialTime is how long an engine's trials may go on. It leaves a second for the one that is under way.
	trialTime           = 4 * time.Second
	warnings  io.Writer = os.Stderr
)

// A way's relative error against the plain way must stay under these. The first is the conformance suite's.
const (
	float32Tolerance = 1e-4
	tf32Tolerance    = 1e-2
)

// endTrials frees the rig.
func (e *engine) endTrials() {
	if rig := e.rig; rig != nil {
		started := time.Now()
		e.wait("ending the trials")
		err := rig.release()
		e.try("ending the trials", func() error { return err })
		e.rig, e.spent = nil, e.spent+time.Since(started)
	}
}

// trial finds the fastest way for a task. Without the time or the memory to finish, it is the best so far.
func (b *builder) trial(t task) memo.Entry {
	entry, rivals := memo.Entry{Way: plainWay{}.String(), Microseconds: map[string]float64{}}, t.rivals(b.device)
	if len(rivals) == 0 {
		return entry
	}
	lack := "time"
	if entry.Partial = b.spent >= trialTime; !entry.Partial {
		b.race(t, rivals, &entry)
	}
	if errors.Is(b.err, plan.ErrMemory) { // the run itself may still fit
		b.err, entry.Partial, lack = nil, true, "memory"
		b.endTrials()
	}
	if entry.Partial && !b.hurried {
		b.hurried = true
		b.warn("there was too little %s to time every kernel, so this run may be slower than it could be", lack)
	}
	return entry
}

// race times the plain way and its rivals on the pass's shapes, and drops those whose results differ from the plain
// way's.
func (b *builder) race(t task, rivals []way, entry *memo.Entry) {
	if b.rig != nil && b.rig.chunk < b.timedRows() {
		b.endTrials()
	}
	last := time.Now()
	book := func() { b.spent, last = b.spent+time.Since(last), time.Now() }
	defer book()
	if b.rig == nil {
		b.rig = b.newRig(b.timedRows())
	}
	r, chunk := b.rig, b.trialChunk()
	r.prepare(t, chunk)
	book()
	launches, results := r.runOnce(t, chunk, plainWay{})
	last = time.Now() // that was the host loading cuBLAS's kernels, which a slow disk must not turn into a slow run
	wanted := r.keep(results)
	entry.Microseconds[entry.Way] = r.time(launches, math.Inf(1))

	for i, w := range rivals {
		// The last third of the time is for each task's two most promising rivals.
		book()
		if b.spent >= trialTime || b.spent >= trialTime/3*2 && i >= 2 {
			entry.Partial = true
			return
		}
		launches, _ = r.runOnce(t, chunk, w)
		best, miss := entry.Microseconds[entry.Way], r.worstError(results, wanted)
		switch took := r.time(launches, best); {
		case b.err != nil:
			return
		case !(miss < b.device.tolerance()):
			b.warn("the kernel %v is wrong for %s (relative error %.2g), and is not used; please report this, "+
				"with the output of scripts/gpu-check", w, t.name, miss)
			entry.Wrong = append(entry.Wrong, w.String())
		case took < best:
			entry.Way = w.String()
			fallthrough
		default:
			entry.Microseconds[w.String()] = took
		}
	}
}

func (c *gpuContext) warn(format string, values ...any) {
	_, _ = fmt.Fprintf(warnings, "warning: on %s %s\n", c.device.name, fmt.Sprintf(format, values...))
}

func (d *device) tolerance() float64 {
	if d.tf32 {
		return tf32Tolerance
	}
	return float32Tolerance
}

// trialChunk is like the builder's, but on the rig's vectors. Its clipping never bites, so δ stays as it is.
func (b *builder) trialChunk() plan.Chunk {
	pass := &plan.Pass{Weights: trialWeights, Count: b.timedRows(), Norms: b.Norms, ToInput: b.ToInput,
		GivenDelta: b.GivenDelta}
	if b.Gradient != 0 {
		pass.Gradient = trialGradient
	}
	if b.Clip > 0 {
		pass.Clip = math.MaxFloat32
	}
	return plan.Chunk{Pass: pass, Rows: pass.Count}
}
