//go:build gpu

package cuda

import (
	"time"
	"unsafe"

	"genbound/cuda/internal/driver"
	"genbound/internal/plan"
)

// longBlock is the number of steps from which the host sleeps while it waits for the card.
const longBlock = 16

// program is one step, captured as a CUDA graph.
type program struct {
	*engine
	script *plan.Script
	graphs []driver.Graph // one, or for a profile one for each stage

	clock    mirror[int64] // Clock in kernels/step.cu
	scalars  mirror[float32]
	indices  mirror[int32]
	stats    mirror[plan.Stats]
	reported mirror[float64]
}

func (e *engine) Compile(script *plan.Script) (plan.Program, error) {
	var p *program
	err := e.doAlone(func() {
		p = e.newProgram(script)
		e.programs = append(e.programs, p)
		e.compile(p)
	})
	return p, err
}

func (e *engine) newProgram(script *plan.Script) *program {
	s, steps := &e.scope, script.MaxSteps
	return &program{
		engine: e, script: script,
		clock: newMirror[int64](s, 2), scalars: newMirror[float32](s, steps*script.Scalars),
		indices: newMirror[int32](s, steps*script.Indices()),
		stats:   newMirror[plan.Stats](s, steps*script.Passes()), reported: newMirror[float64](s, steps*script.Reported()),
	}
}

// compile builds each program's launches, which may allocate and time, and then captures them, which may not.
func (e *engine) compile(programs ...*program) {
	for _, p := range programs {
		stages := build(p)
		e.endTrials()
		e.wait("preparing a step")
		var calls []plan.Call
		var launches []func()
		p.graphs = nil
		for _, stage := range stages {
			calls, launches = append(calls, stage.Call), append(launches, stage.launches...)
			if p.script.Profile != nil {
				p.graphs = append(p.graphs, e.capture(stage.launches))
			}
		}
		if p.script.Profile == nil {
			p.graphs = []driver.Graph{e.capture(launches)}
		}
		p.script.Profile.Start(calls)
	}
}

// step waits for nothing, unless it is profiled.
func (p *program) step() {
	profile := p.script.Profile
	for i, graph := range p.graphs {
		started := time.Now()
		p.try("running a step", func() error { return graph.Launch(p.stream) })
		if profile != nil {
			p.wait("timing a kernel")
			profile.Times[i] += time.Since(started)
		}
	}
	if profile != nil {
		profile.Steps++
	}
}

// Run replays the graph for each step, and waits once, at the end of the block.
func (p *program) Run(block *plan.Block) error {
	c, records, await := p.gpuContext, block.Steps*p.script.Passes(), p.wait
	if block.Steps >= longBlock {
		await = p.sleep
	}
	return c.do(func() {
		p.clock.send(c, block.FirstStep, 0)
		p.scalars.send(c, block.Scalars[:block.Steps*p.script.Scalars]...)
		p.indices.send(c, block.Indices[:block.Steps*p.script.Indices()]...)
		c.fill(p.stats.device, 0, records*statsBytes/valueBytes)
		for range block.Steps {
			p.step()
		}
		stats, norms := p.stats.fetch(c, records), p.reported.fetch(c, block.Steps*p.script.Reported())
		await("running a block of steps")
		copy(block.Stats, stats)
		copy(block.Norms, norms)
	})
}

const statsBytes = int(unsafe.Sizeof(plan.Stats{}))
