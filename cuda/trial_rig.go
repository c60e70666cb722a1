//go:build gpu

package cuda

import (
	"math"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/plan"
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
		sums:    own.allocate(2 * compareBlocks * doubleBytes), start: own.newEvent(cu.DefaultEvent),
		end: own.newEvent(cu.DefaultEvent),
	}
	r.vectors = append(r.vectors, r.allocate(e.plan.Size*valueBytes), r.allocate(e.plan.Size*valueBytes))
	r.sets = []set{{labels: r.examples, cleanLabels: r.examples}} // every row is example 0, of class 0
	r.fill(r.examples, 0, rows)
	r.fill(r.clock.device, 0, 4)
	for _, pair := range e.plan.Weights {
		r.fillRandom(after(r.vectors[trialWeights], pair.Layer.Weight), pair.Layer.ParameterCount(),
			1/math.Sqrt(float64(pair.Layer.FanIn())))
	}
	return r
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

// runOnce does a task in one way. What an earlier way left behind is overwritten first, so that it cannot pass for a
// result.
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
	if r.element == doubleElements {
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
		if result.element == winnerElements {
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
