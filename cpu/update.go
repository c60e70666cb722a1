package cpu

// #include "jobs.h"
import "C"

import (
	"math"
	"unsafe"

	"genbound/internal/plan"
)

// vectorBlock is the number of coordinates in a task of a kernel over a parameter vector.
const vectorBlock = 128 * C.NOISE_GROUP

func (p *program) Update(update *plan.Update) {
	job := &C.update_job{
		size: long(p.plan.Size), block: vectorBlock, terms: long(len(update.Terms)),
		replace: flag(update.Replace), laplace: flag(p.script.Laplace),
		seed: C.uint64_t(p.script.Seed), state: p.state, target: p.parameter(update.Target, 0),
	}
	for k, term := range update.Terms {
		job.vectors[k], job.scalars[k] = p.parameter(term.Vector, 0), floats(p.scalars[term.Scalar:])
	}
	if update.Noise != plan.NoNoise {
		job.deviation = floats(p.scalars[update.Noise:])
	}
	tasks := ceilDiv(p.plan.Size, vectorBlock)
	p.addKernel(C.UPDATE, unsafe.Pointer(job), tasks, 0)
	if update.Drift == 0 {
		return
	}
	sums := allocate[float64](&p.arena, 2*tasks)
	job.drift, job.drift_sums = p.parameter(update.Drift, 0), doubles(sums)
	p.addSerial(func() {
		for task := range tasks {
			p.stats[update.Slot].SquaredDrift += sums[2*task]
			p.stats[update.Slot].DriftDotNoise += sums[2*task+1]
		}
		clear(sums)
	})
}

func (p *program) Adam(adam *plan.Adam) {
	p.addKernel(C.ADAM, unsafe.Pointer(&C.adam_job{
		size: long(p.plan.Size), block: vectorBlock, epsilon: C.float(adam.Epsilon), state: p.state,
		scalars: floats(p.scalars[adam.Scalar:]), source: p.parameter(adam.Source, 0),
		target: p.parameter(adam.Target, 0),
		first:  p.parameter(adam.First, 0), second: p.parameter(adam.Second, 0),
	}), ceilDiv(p.plan.Size, vectorBlock), 0)
}

// addBlocks appends a stage that visits each block of a vector's coordinates, unless the run has halted.
func (p *program) addBlocks(visit func(from, to int)) {
	p.stages = append(p.stages, newStage(ceilDiv(p.plan.Size, vectorBlock), func(task, _ int) {
		if !p.halted {
			visit(task*vectorBlock, min((task+1)*vectorBlock, p.plan.Size))
		}
	}))
}

func (p *program) Normalize(normalize *plan.Normalize) {
	gradient := p.vectors[normalize.Gradient]
	p.addBlocks(func(from, to int) {
		factor := 0.0
		if squared := p.stats[normalize.Slot].SquaredMean; squared > 0 {
			factor = 1 / math.Sqrt(squared)
		}
		for i := from; i < to; i++ {
			gradient[i] = float32(factor * float64(gradient[i]))
		}
	})
}

func (p *program) Average(average *plan.Average) {
	target, residue, source := p.vectors[average.Target], p.vectors[average.Residue], p.vectors[average.Source]
	p.addBlocks(func(from, to int) {
		weight := float64(p.scalars[average.Scalar])
		for i := from; i < to; i++ {
			mean := (1-weight)*(float64(target[i])+float64(residue[i])) + weight*float64(source[i])
			target[i] = float32(mean)
			residue[i] = float32(mean - float64(target[i]))
		}
	})
}
