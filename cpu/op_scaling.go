package cpu

// #include "jobs.h"
import "C"

import (
	"unsafe"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// scaling is the kernel of every [ops.Scaler].
type scaling struct {
	ownGradients
	job C.scaling_job
}

func init() {
	for _, op := range []ops.Op{ops.BatchNorm{}, ops.Affine{}, ops.Constant{}} {
		operations.Add(op, func(e *engine, layer *plan.Layer) kernel {
			s := &scaling{e.newOwnGradients(layer, layer.ParameterCount()),
				newScalingJob(layer, layer.Op.(ops.Scaler).Scaling(layer.In).Period)}
			s.form = s.formGradients
			return s
		})
	}
}

// newScalingJob is for factors with so many entries.
func newScalingJob(layer *plan.Layer, period int) C.scaling_job {
	size := layer.In.Size()
	return C.scaling_job{positions: long(size / period), channels: long(period), row: long(rowStride(size))}
}

// addScaling appends a job that goes from one buffer to another.
func (p *program) addScaling(job C.scaling_job, chunk plan.Chunk, from, to plan.Buffer) {
	job.x, job.out = p.buffer(from), p.buffer(to)
	p.addKernel(C.SCALE, unsafe.Pointer(&job), chunk.Rows, 0)
}

func (p *program) addScalingSums(job C.scaling_job, chunk plan.Chunk, x, delta plan.Buffer) {
	job.x, job.delta = p.buffer(x), p.buffer(delta)
	p.addKernel(C.SCALING_SUMS, unsafe.Pointer(&job), chunk.Rows, 5*int(job.channels))
}

func (s *scaling) forward(p *program, chunk plan.Chunk) {
	job := s.job
	scale, shift := s.ScaleAndShift()
	job.times, job.plus = p.parameter(fixedVector, s.Times), p.parameter(fixedVector, s.Plus)
	job.scale, job.shift, job.relu = p.parameter(chunk.Weights, scale), p.parameter(chunk.Weights, shift), flag(s.ReLU)
	p.addScaling(job, chunk, s.Input(), s.Output)
}

func (s *scaling) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	job := s.job
	scale, _ := s.ScaleAndShift()
	job.times = p.parameter(fixedVector, s.Times)
	job.scale = p.parameter(chunk.Weights, scale)
	job.mask = p.mask(pullback)
	p.addScaling(job, chunk, pullback.Delta, pullback.Result)
}

func (s *scaling) formGradients(p *program, delta plan.Buffer, chunk plan.Chunk) {
	job := s.job
	job.times, job.plus = p.parameter(fixedVector, s.Times), p.parameter(fixedVector, s.Plus)
	job.sums_row, p.formed[s.Layer] = long(s.stride), true
	scale, shift := s.ScaleAndShift()
	if scale != plan.Absent {
		job.out = floats(s.values)
	}
	if shift != plan.Absent {
		job.shift_sums = floats(s.values[shift-s.Weight:])
	}
	p.addScalingSums(job, chunk, s.Input(), delta)
}
