package cpu

// #include "jobs.h"
import "C"

import (
	"time"
	"unsafe"

	"genbound/internal/plan"
)

// program is a script as a list of stages. It implements [plan.Kernels] to build that list.
type program struct {
	*engine
	script *plan.Script
	calls  [][]*stage
	call   *plan.Call // the one that is being made
	stages []*stage   // of that call
	crew   crew
	pairs  pairRoom
	blur   blurRoom
	formed map[*plan.Layer]bool // the layers whose own gradients are those of the current chunk

	scratchFloats int
	scratch       [][]float32 // for each worker

	// The current step.
	state    *C.step_state
	scalars  []float32
	indices  []int32
	stats    []plan.Stats
	reported []float64
}

func (e *engine) Compile(script *plan.Script) (plan.Program, error) {
	state := allocate[C.step_state](&e.arena, 1)
	p := &program{engine: e, script: script, scalars: allocate[float32](&e.arena, script.Scalars)}
	if e.err != nil {
		return nil, e.err
	}
	p.state = &state[0]
	calls := script.Calls(e.plan, e.chunk)
	script.Profile.Start(calls)
	for i := range calls {
		p.call, p.stages = &calls[i], nil
		p.call.Make(p)
		p.calls = append(p.calls, p.stages)
	}
	for range e.threads {
		p.scratch = append(p.scratch, allocate[float32](&e.arena, p.scratchFloats))
	}
	return p, e.err
}

func (p *program) Run(block *plan.Block) error {
	p.crew.assemble(p.threads)
	defer p.crew.dismiss()
	indices, passes, reported := p.script.Indices(), p.script.Passes(), p.script.Reported()
	for i := range block.Steps {
		p.state.step, p.state.halted = C.int64_t(block.FirstStep)+C.int64_t(i), flag(p.halted)
		copy(p.scalars, block.Scalars[i*len(p.scalars):])
		p.indices = block.Indices[i*indices:]
		p.stats = block.Stats[i*passes:][:passes]
		p.reported = block.Norms[i*reported:]
		clear(p.stats)
		p.step()
	}
	return nil
}

func (p *program) step() {
	var started time.Time
	profile := p.script.Profile
	if profile != nil {
		profile.Steps++
		started = time.Now()
	}
	for call, stages := range p.calls {
		for _, s := range stages {
			p.crew.run(s)
		}
		if profile != nil {
			took := time.Since(started)
			profile.Times[call], started = profile.Times[call]+took, started.Add(took)
		}
	}
}

// addKernel appends a stage of C tasks, each of which may use scratchFloats of its worker's scratch.
func (p *program) addKernel(kernel C.kernel, job unsafe.Pointer, tasks, scratchFloats int) {
	p.scratchFloats = max(p.scratchFloats, scratchFloats)
	set := p.kernels.code
	p.stages = append(p.stages, newStage(tasks, func(task, worker int) {
		C.run_task(set, kernel, job, C.int64_t(task), unsafe.Pointer(unsafe.SliceData(p.scratch[worker])))
	}))
}

// addRows appends a stage that calls visit for each row of a chunk.
func (p *program) addRows(rows int, visit func(row int)) {
	block := p.blockSize(rows, 1, 16)
	p.stages = append(p.stages, newStage(ceilDiv(rows, block), func(task, _ int) {
		for row := task * block; row < min((task+1)*block, rows); row++ {
			visit(row)
		}
	}))
}

// addExamples is addRows for rows so large that each is worth a task.
func (p *program) addExamples(rows int, visit func(row int)) {
	p.stages = append(p.stages, newStage(rows, func(row, _ int) { visit(row) }))
}

func (p *program) addSerial(run func()) {
	p.stages = append(p.stages, newStage(1, func(int, int) { run() }))
}

// blockSize cuts count items into blocks of at least the given size, so that with `across` tasks
// for each block every thread gets several tasks, and all get the same number if that can be.
func (p *program) blockSize(count, across, least int) int {
	if p.threads == 1 {
		return count
	}
	blocks := ceilDiv(4*p.threads, across)
	if across*blocks%p.threads != 0 && across*(blocks+1)%p.threads == 0 {
		blocks++
	}
	size := max(least, ceilDiv(count, blocks))
	if size > least && across*ceilDiv(count, size)%p.threads != 0 && across*ceilDiv(count, size-1)%p.threads == 0 {
		size--
	}
	return size
}
