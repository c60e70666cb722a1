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
	own.neighbours = neighbours{}
	largest := &plan.Pass{
		Batch:  plan.Batch{Count: rows},
		Wanted: plan.Wanted{Direction: trialWeights},
	}
	r := &trialRig{
		program: own.newProgram(&plan.Script{MaxSteps: 1, Actions: []plan.Action{largest}}),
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
	deltas := map[*plan.Layer]plan.Buffer{} // a model that only goes forward has none
	for _, pullback := range slices.Concat(r.plan.Backward, r.plan.ToInput) {
		deltas[pullback.Layer] = pullback.Delta
	}
	for _, layer := range t.layers {
		r.fillRandom(r.buffers[layer.Input()], chunk.Rows*layer.In.Size(), 1)
		if delta, hasDelta := deltas[layer]; hasDelta {
			r.fillRandom(r.buffers[delta], chunk.Rows*layer.Out.Size(), 1)
		}
		if layer.MaxPools() {
			b := r.newBuilder(chunk)
			r.fillRandom(b.responses(layer), chunk.Rows*layer.Responses().Size(), 1)
			b.pool(layer, b.responses(layer))
			b.run()
		}
	}
}

func (r *trialRig) newBuilder(chunk plan.Chunk) *builder {
	b := &builder{program: r.program, stages: []stage{{}}}
	b.begin(chunk)
	return b
}

func (b *builder) run() {
	for _, launch := range launchesOf(b.stages) {
		launch()
	}
}

// runOnce does a task in one way, and returns the launches to time. What an earlier way left behind is overwritten
// first, so that it cannot pass for a result.
func (r *trialRig) runOnce(t task, chunk plan.Chunk, w way) ([]func(), []result) {
	b := r.newBuilder(chunk)
	t.run(b, w)
	results := t.results(b)
	for key, s := range r.scratches {
		switch {
		case key.layer != nil && !slices.Contains(t.layers, key.layer):
		case s.zeroed:
			r.fill(s.address, 0, s.values)
		default:
			r.fill(s.address, nanWord, s.values)
		}
	}
	for _, result := range results {
		r.fill(result.address, nanWord, result.words())
	}
	b.run()

	timed := r.newBuilder(chunk)
	for key := range b.made { // in a step, the kernel before fills these frames
		timed.made[key] = key.name == borderedInput || key.name == dilatedDelta && !key.layer.MaxPools()
	}
	t.run(timed, w)
	return launchesOf(timed.stages), results
}

func (r result) words() int {
	if r.element == doubleElements {
		return r.count * doubleBytes / valueBytes
	}
	return r.count
}

// keep copies results.
func keep(s *scope, results []result) (copies []cu.DevicePtr) {
	for _, result := range results {
		copies = append(copies, s.allocate(result.words()*valueBytes))
		s.try("keeping a result", func() error {
			return cu.MemcpyDtoDAsync(copies[len(copies)-1], result.address, int64(result.words()*valueBytes), s.stream)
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

// time is the microseconds that launches take inside a graph. It spends little on those far from the best so far.
func (r *trialRig) time(launches []func(), best float64) float64 {
	const graphMicroseconds, maxRepeats = 200, 16
	r.wait("trying a kernel")
	own := scope{gpuContext: r.gpuContext}
	defer func() { _ = own.release() }()
	timed := func(repeats, tries int) float64 {
		graph, least := own.capture(slices.Repeat(launches, repeats)), math.Inf(1)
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
