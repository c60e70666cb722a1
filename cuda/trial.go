//go:build gpu

package cuda

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"gorgonia.org/cu"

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

const (
	compareBlocks = 256
	nanWord       = 0xffffffff // NaN as a float or as half a double, and no position
)

// trialRig is a second engine, full of random values, on which trials leave the run's own arrays untouched.
type trialRig struct {
	*program
	sums       cu.DevicePtr
	start, end cu.Event
	fills      uint64
}

// The rig's vectors.
const (
	trialWeights plan.Vector = iota + 1
	trialGradient
)

func (e *engine) newRig(rows int) *trialRig {
	own := newEngine(e.gpuContext, nil, e.plan, rows)
	r := &trialRig{
		program: own.newProgram(&plan.Script{MaxSteps: 1, Actions: []plan.Action{&plan.Pass{}}}),
		sums:    own.allocate(2 * compareBlocks * doubleBytes), start: own.newEvent(cu.DefaultEvent), end: own.newEvent(cu.DefaultEvent),
	}
	r.vectors = append(r.vectors, r.allocate(e.plan.Size*valueBytes), r.allocate(e.plan.Size*valueBytes))
	r.sets = []set{{labels: r.examples, cleanLabels: r.examples}} // every row is example 0, of class 0
	r.fill(r.examples, 0, rows)
	r.fill(r.clock.device, 0, 4)
	for _, pair := range e.plan.Weights {
		r.fillRandom(after(r.vectors[trialWeights], pair.Layer.Weight), parameterCount(pair.Layer), 1/math.Sqrt(float64(pair.Layer.FanIn())))
	}
	return r
}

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

// trial times each way that serves a task, on the pass's shapes, and drops those that differ from the plain way.
func (b *builder) trial(t task) memo.Entry {
	entry, rivals := memo.Entry{Way: plainWay{}.String(), Microseconds: map[string]float64{}}, t.rivals(b.device)
	if entry.Partial = b.spent > trialTime; entry.Partial || len(rivals) == 0 {
		return entry
	}
	if b.rig != nil && b.rig.chunk < b.timedRows() {
		b.endTrials()
	}
	started := time.Now()
	defer func() { b.spent += time.Since(started) }()
	if b.rig == nil {
		b.rig = b.newRig(b.timedRows())
	}
	r, chunk := b.rig, b.trialChunk()
	r.prepare(t, chunk)

	launches, results := r.runOnce(t, chunk, plainWay{})
	wanted := r.keep(results)
	entry.Microseconds[entry.Way] = r.time(launches, math.Inf(1))
	for _, w := range rivals {
		if entry.Partial = b.spent+time.Since(started) > trialTime; entry.Partial {
			break
		}
		launches, _ = r.runOnce(t, chunk, w)
		if miss := r.worstError(results, wanted); !(miss < b.device.tolerance()) && b.err == nil {
			_, _ = fmt.Fprintf(warnings, "warning: on %s the kernel %v is wrong for %s (relative error %.2g), and is not used; "+
				"please report this, with the output of scripts/gpu-check\n", b.device.name, w, t.name, miss)
			entry.Wrong, b.wrong[[2]string{t.name, w.String()}] = append(entry.Wrong, w.String()), true
			continue
		}
		best := entry.Microseconds[entry.Way]
		if entry.Microseconds[w.String()] = r.time(launches, best); entry.Microseconds[w.String()] < best {
			entry.Way = w.String()
		}
	}
	return entry
}

func (d *device) tolerance() float64 {
	if d.tf32 {
		return tf32Tolerance
	}
	return float32Tolerance
}

// trialChunk is like the builder's, but on the rig's vectors. Its clipping never bites, so δ stays as it is.
func (b *builder) trialChunk() plan.Chunk {
	pass := &plan.Pass{Weights: trialWeights, Count: b.timedRows(), Norms: b.Norms, ToInput: b.ToInput, GivenDelta: b.GivenDelta}
	if b.Gradient != 0 {
		pass.Gradient = trialGradient
	}
	if b.Clip > 0 {
		pass.Clip = math.MaxFloat32
	}
	return plan.Chunk{Pass: pass, Rows: pass.Count}
}

func (r *trialRig) fillRandom(values cu.DevicePtr, count int, deviation float64) {
	r.fills++
	r.enqueue("fill_random", threads(ceilDiv(count, 4)), values, count, r.fills, deviation)
}

// prepare gives a task's layers random inputs, δ and winners.
func (r *trialRig) prepare(t task, chunk plan.Chunk) {
	b := r.newBuilder(chunk)
	for _, pair := range r.plan.Weights {
		layer := pair.Layer
		if !slices.Contains(t.layers, layer) {
			continue
		}
		r.fillRandom(r.buffers[layer.Input], chunk.Rows*layer.In.Size(), 1)
		r.fillRandom(r.buffers[pair.Delta], chunk.Rows*layer.Out.Size(), 1)
		if layer.Kind == plan.Conv {
			r.fillRandom(b.responses(layer), chunk.Rows*layer.Responses().Size(), 1)
			b.pool(layer, b.responses(layer))
			b.stage.run()
			b.stage = stage{}
		}
	}
}

func (r *trialRig) newBuilder(chunk plan.Chunk) *builder {
	b := &builder{program: r.program}
	b.begin(chunk)
	return b
}

func (s stage) run() {
	for _, launch := range s.launches {
		launch()
	}
}

// runOnce does a task in one way. What an earlier way left behind is overwritten first, so that it cannot pass for a result.
func (r *trialRig) runOnce(t task, chunk plan.Chunk, w way) (stage, []result) {
	b := r.newBuilder(chunk)
	t.run(b, w)
	results := t.results(b)
	for _, s := range r.scratches {
		if !s.zeroed {
			r.fill(s.address, nanWord, s.values)
		}
	}
	for _, result := range results {
		r.fill(result.address, nanWord, result.words())
	}
	b.stage.run()
	return b.stage, results
}

func (r result) words() int {
	if r.element == doubles {
		return r.count * doubleBytes / valueBytes
	}
	return r.count
}

// keep copies results.
func (r *trialRig) keep(results []result) (copies []cu.DevicePtr) {
	for _, result := range results {
		copies = append(copies, r.allocate(result.words()*valueBytes))
		r.try("keeping a result", func() error {
			return cu.MemcpyDtoDAsync(copies[len(copies)-1], result.address, int64(result.words()*valueBytes), r.stream)
		})
	}
	return copies
}

// worstError is the largest relative L2 error among the results, or NaN. For winners it is the share that differ, but
// for one: a near tie may rightly go either way.
func (r *trialRig) worstError(results []result, wanted []cu.DevicePtr) (worst float64) {
	for i, result := range results {
		sums := make([][2]float64, min(compareBlocks, ceilDiv(result.count, 16*blockThreads)))
		r.enqueue("compare", blocks(len(sums)), result.address, wanted[i], result.count, int(result.element), r.sums)
		r.wait("trying a kernel")
		read(r.gpuContext, sums, r.sums)
		var misses, whole float64
		for _, sum := range sums {
			misses, whole = misses+sum[0], whole+sum[1]
		}
		if result.element == winners {
			worst = max(worst, (misses-1)/whole)
		} else if misses != 0 {
			worst = max(worst, math.Sqrt(misses/whole))
		}
	}
	return worst
}

// time is the microseconds that a stage takes inside a graph. It spends little on one that is far from the best so far.
func (r *trialRig) time(s stage, best float64) float64 {
	const graphMicroseconds, maxRepeats = 200, 16
	r.wait("trying a kernel")
	own := scope{gpuContext: r.gpuContext}
	defer func() { _ = own.release() }()
	timed := func(repeats, tries int) float64 {
		graph, least := own.capture(slices.Repeat(s.launches, repeats)), math.Inf(1)
		for range tries {
			var milliseconds float64
			r.try("timing a kernel", func() error { return r.start.Record(r.stream) })
			r.try("timing a kernel", func() error { return graph.Launch(r.stream) })
			r.try("timing a kernel", func() error { return r.end.Record(r.stream) })
			r.wait("timing a kernel")
			r.try("timing a kernel", func() (err error) { milliseconds, err = r.start.Elapsed(r.end); return err })
			least = min(least, 1000*milliseconds/float64(repeats))
		}
		return least
	}
	const launchMicroseconds = 20 // the most that starting a graph adds
	first := timed(1, 2)
	if first > 1.5*best+launchMicroseconds {
		return first
	}
	return timed(min(maxRepeats, 1+int(graphMicroseconds/max(first, 1))), 3)
}
