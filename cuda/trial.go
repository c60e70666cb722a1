//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"genbound/cuda/internal/memo"
	"genbound/internal/plan"
)

var (
	// trialTime is how long an engine's trials may go on, once each task has tried its most promising way.
	trialTime           = 4 * time.Second
	warnings  io.Writer = os.Stderr
)

// A way's relative error against the plain way must stay under these. The first is the conformance suite's.
const (
	float32Tolerance = 1e-4
	tf32Tolerance    = 1e-2
)

// contest is a task's trial.
type contest struct {
	task
	chunk  plan.Chunk
	rivals []way // that are yet to be timed, the most promising first
	entry  memo.Entry
}

// await enters a task for the next trials, unless one of its shape is entered.
func (b *builder) await(t task) {
	if !slices.ContainsFunc(b.undecided, func(c *contest) bool { return c.shape == t.shape }) {
		b.undecided = append(b.undecided, &contest{t, b.trialChunk(), t.rivals(b.device),
			memo.Entry{Way: plainWay{}.String(), Microseconds: map[string]float64{}}})
	}
}

// holdTrials finds the fastest way for each task. Without the time or the memory to finish, it is the best so far.
func (e *engine) holdTrials(contests []*contest) {
	e.raceInRounds(contests)
	lack, lackedMemory := "time", errors.Is(e.err, plan.ErrMemory)
	if lackedMemory { // the run itself may still fit
		e.err, lack = nil, "memory"
	}
	for _, c := range contests {
		if e.err != nil {
			return
		}
		for _, w := range c.rivals {
			c.entry.Untried, c.entry.Fleeting = append(c.entry.Untried, w.String()), lackedMemory
		}
		if e.remember(c.task, c.entry); c.entry.Untried != nil && !e.hurried {
			e.hurried = true
			e.warn("there was too little %s to time every kernel, so this run may be slower than it could be", lack)
		}
	}
}

// raceInRounds gives every task its best rival before any gets a second, and then two more before any gets the rest.
func (e *engine) raceInRounds(contests []*contest) {
	rows := 0
	for _, c := range contests {
		if len(c.rivals) > 0 {
			rows = max(rows, c.chunk.Rows)
		}
	}
	if rows == 0 {
		return
	}
	rig := e.newRig(rows)
	defer e.free(&rig.scope)
	for round, count := range []int{1, 2, math.MaxInt} {
		for _, c := range contests {
			if len(c.rivals) > 0 && e.err == nil && (round == 0 || e.spent < trialTime) {
				e.race(rig, c, min(count, len(c.rivals)))
			}
		}
	}
}

// race times a task's next rivals on the pass's shapes, and drops those whose results differ from the plain way's.
func (e *engine) race(r *trialRig, c *contest, count int) {
	r.prepare(c.task, c.chunk)
	launches, results := r.runOnce(c.task, c.chunk, plainWay{})
	started := time.Now() // that was the host loading cuBLAS's kernels, which a slow disk must not turn into a slow run
	defer func() { e.spent += time.Since(started) }()
	copies := scope{gpuContext: e.gpuContext}
	defer e.free(&copies)
	wanted, times := keep(&copies, results), c.entry.Microseconds
	if len(times) == 0 {
		times[c.entry.Way] = r.time(launches, math.Inf(1))
	}
	for _, w := range c.rivals[:count] {
		launches, _ = r.runOnce(c.task, c.chunk, w)
		best, miss := times[c.entry.Way], r.worstError(results, wanted)
		switch took := r.time(launches, best); {
		case e.err != nil:
			return
		case !(miss < e.device.tolerance()):
			e.warn("the kernel %v disagrees with the plain way for %s (relative error %.2g), and is not used; please "+
				"report this, with the output of scripts/gpu-check", w, c.name, miss)
			c.entry.Wrong = append(c.entry.Wrong, w.String())
		case took < best:
			c.entry.Way = w.String()
			fallthrough
		default:
			times[w.String()] = took
		}
		if c.rivals = c.rivals[1:]; count > 1 && e.spent+time.Since(started) >= trialTime {
			return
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
	pass := &plan.Pass{
		Weights:   trialWeights,
		Batch:     plan.Batch{Count: b.timedRows()},
		Objective: plan.Objective{GivenDelta: b.GivenDelta},
		Wanted:    plan.Wanted{Norms: b.Norms, ToInput: b.ToInput},
	}
	if b.Gradient != 0 {
		pass.Gradient = trialGradient
	}
	if b.Direction != 0 {
		pass.Direction = trialWeights
	}
	if b.Clip > 0 {
		pass.Clip = math.MaxFloat32
	}
	return plan.Chunk{Pass: pass, Rows: pass.Count}
}
