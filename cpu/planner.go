package cpu

// #include "jobs.h"
import "C"

import (
	"math"
	"unsafe"

	"genbound/internal/plan"
)

// plannerBlock is smaller than other vectors' blocks, since these models are small and the work on each weight is more.
const plannerBlock = 24 * C.NOISE_GROUP

func (p *program) plannerJob(planner *plan.Planner) (job *C.planner_job, tasks int) {
	at := func(v plan.Vector) *C.float { return p.parameter(v, 0) }
	moved := func(m plan.Moved) C.moved { return C.moved{at(m.Value), at(m.First), at(m.Second)} }
	return &C.planner_job{
		size: long(p.plan.Size), block: plannerBlock, hidden: long(planner.Hidden), examples: long(planner.Examples),
		seed: C.uint64_t(p.script.Seed), state: p.state, scalars: floats(p.scalars),
		path: at(planner.Path), deviation: at(planner.Deviation), plan: moved(planner.Plan),
		log_share: moved(planner.LogShare), trial: at(planner.Trial), trial_noise: at(planner.TrialNoise),
		gradient: at(planner.Gradient),
	}, ceilDiv(p.plan.Size, plannerBlock)
}

func (p *program) DrawTrial(draw *plan.DrawTrial) {
	job, tasks := p.plannerJob(draw.Planner)
	p.addKernel(C.DRAW_TRIAL, unsafe.Pointer(job), tasks, 0)
}

func (p *program) Replan(replan *plan.Replan) {
	job, tasks := p.plannerJob(replan.Planner)
	sums := allocate[float64](&p.arena, 3*tasks)
	job.sums = doubles(sums)
	p.addKernel(C.REPLAN, unsafe.Pointer(job), tasks, 0)
	p.addSerial(func() {
		for task := range tasks {
			p.stats[0].SquaredDrift += sums[3*task]
			p.stats[0].DriftDotNoise += sums[3*task+1]
			p.stats[0].SquaredPlan += sums[3*task+2]
		}
		clear(sums)
	})
}

func (p *program) Rescale(r *plan.Rescale) {
	path, trial, gradient, slopes := p.vectors[r.Path], p.vectors[r.Trial], p.vectors[r.Gradient], p.vectors[r.Slopes]
	logs, first, second := p.vectors[r.Logs.Value], p.vectors[r.Logs.First], p.vectors[r.Logs.Second]
	p.stages = append(p.stages, newStage(len(r.Scales), func(k, _ int) {
		if p.halted {
			return
		}
		slope := 0.0
		for _, span := range r.Scales[k] {
			for from, to := range span.Runs {
				for i := from; i < to; i++ {
					slope += float64(gradient[i]*(trial[i]-path[i]) + slopes[i])
				}
			}
		}
		slope *= float64(r.Examples)
		first[k] = float32(plan.FirstDecay*float64(first[k]) + (1-plan.FirstDecay)*slope)
		second[k] = float32(plan.SecondDecay*float64(second[k]) + (1-plan.SecondDecay)*slope*slope)
		root := float32(math.Sqrt(float64(second[k])))
		logs[k] -= p.scalars[plan.ScaleRate] * first[k] / (p.scalars[plan.Correction]*root + plan.AdamEpsilon)
		for _, span := range r.Scales[k] {
			deviation := span.Unit * float32(math.Exp(float64(logs[k])))
			for from, to := range span.Runs {
				run := p.vectors[r.Deviation][from:to]
				for i := range run {
					run[i] = deviation
				}
			}
		}
	}))
}
