//go:build gpu

package cuda

import (
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
	"genbound/internal/plan"
)

// longBlock is the time from which the host sleeps while it waits for the card. Waking takes some tens of microseconds.
const longBlock = time.Millisecond

// program is one step, captured as CUDA graphs.
type program struct {
	*engine
	script   *plan.Script
	segments []segment
	stepTime time.Duration // in the last block

	clock    mirror[int64] // Clock in kernels/step.cu
	scalars  mirror[float32]
	indices  mirror[int32]
	stats    mirror[plan.Stats]
	reported mirror[float64]
}

// segment is a graph, and how often in a row it runs. A training step is one segment, and a profile has one for each
// stage.
type segment struct {
	graph   driver.Graph
	replays int
}

func (e *engine) Compile(script *plan.Script) (plan.Program, error) {
	var p *program
	if err := e.doAlone(func() {
		p = e.newProgram(script)
		e.programs = append(e.programs, p)
		p.compile()
	}); err != nil {
		return nil, err
	}
	return p, e.selfCheck(script)
}

func (e *engine) newProgram(script *plan.Script) *program {
	s, steps := &e.scope, script.MaxSteps
	return &program{
		engine: e, script: script,
		clock: newMirror[int64](s, 2), scalars: newMirror[float32](s, steps*script.Scalars),
		indices:  newMirror[int32](s, steps*script.Indices()),
		stats:    newMirror[plan.Stats](s, steps*script.Passes()),
		reported: newMirror[float64](s, steps*script.Reported()),
	}
}

// compile builds the launches, which may allocate and time, and then captures them, which may not.
func (p *program) compile() {
	b := build(p)
	for ; b.undecided != nil && p.err == nil; b = build(p) { // one task's way can bring up other tasks
		p.holdTrials(b.undecided)
	}
	p.wait("preparing a step")
	var calls []plan.Call
	first, stages := 0, b.stages
	p.segments = nil
	for i, s := range stages {
		calls = append(calls, s.Call)
		if i+1 == len(stages) || p.script.Profile != nil || !p.shareGraph(s.Chunk, stages[i+1].Chunk) {
			p.segments = append(p.segments, segment{p.capture(launchesOf(stages[first : i+1])), p.replays(s.Chunk)})
			first = i + 1
		}
	}
	p.script.Profile.Start(calls)
}

// replays is the number of chunks that one graph serves in turn: all the whole chunks of an evaluation. Without that,
// a ResNet's graph would have 30,000 kernels for 60,000 images.
func (p *program) replays(chunk plan.Chunk) int {
	if chunk.Pass == nil || chunk.Backward() || chunk.Drawn || chunk.Fill != nil || chunk.Masked ||
		chunk.Rows < p.chunk || p.script.Profile != nil {
		return 1
	}
	return chunk.Count / p.chunk
}

func (p *program) shareGraph(one, next plan.Chunk) bool {
	return p.replays(one) == p.replays(next) && (p.replays(one) == 1 || one == next)
}

// replayCounter holds the examples that the chunk's graph has done so far. It is null unless that graph is replayed.
func (b *builder) replayCounter() cu.DevicePtr {
	if b.replays(b.Chunk) == 1 {
		return null
	}
	return b.replayed
}

// step waits for nothing, unless it is profiled.
func (p *program) step() {
	profile := p.script.Profile
	for i, s := range p.segments {
		started := time.Now()
		for range s.replays {
			p.try("running a step", func() error { return s.graph.Launch(p.stream) })
		}
		if profile != nil {
			p.wait("timing a kernel")
			profile.Times[i] += time.Since(started)
		}
	}
	if profile != nil {
		profile.Steps++
	}
}

// Run replays the graphs for each step, and waits once, at the end of the block.
func (p *program) Run(block *plan.Block) error {
	c, records, await := p.gpuContext, block.Steps*p.script.Passes(), p.sleep
	if expected := time.Duration(block.Steps) * p.stepTime; expected > 0 && expected < longBlock {
		await = p.wait
	}
	return c.do(func() {
		started := time.Now()
		p.clock.send(c, block.FirstStep, 0)
		p.scalars.send(c, block.Scalars[:block.Steps*p.script.Scalars]...)
		p.indices.send(c, block.Indices[:block.Steps*p.script.Indices()]...)
		c.fill(p.stats.device, 0, records*statsBytes/valueBytes)
		for range block.Steps {
			p.step()
		}
		stats, norms := p.stats.fetch(c, records), p.reported.fetch(c, block.Steps*p.script.Reported())
		await("running a block of steps")
		p.stepTime = time.Since(started) / time.Duration(max(1, block.Steps))
		copy(block.Stats, stats)
		copy(block.Norms, norms)
	})
}

const statsBytes = int(unsafe.Sizeof(plan.Stats{}))
