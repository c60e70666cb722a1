package maps

/*
#cgo LDFLAGS: -lm
#include "jobs.h"

static void run(int lanes, const job *j, const float *weights, const float *a, const float *b, float *out,
	float *room) {
#ifdef __x86_64__
  if (lanes > 4) return (lanes == 16 ? maps_avx512 : maps_avx2)(j, weights, a, b, out, room);
#endif
  maps_portable(j, weights, a, b, out, room);
}
*/
import "C"

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"genbound/internal/ops"
)

// usableLanes are the numbers of floats in the vectors that this processor has, the most first.
func usableLanes() (lanes []int) {
	if cpu.X86.HasAVX512F && cpu.X86.HasFMA {
		lanes = append(lanes, 16)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		lanes = append(lanes, 8)
	}
	return append(lanes, 4)
}

// Runner has the memory to run a program. It serves one goroutine.
type Runner struct {
	*Program
	lanes            int
	jobs             []C.job
	weights, results [][]float32 // of each step
	scratch          []float32
}

// NewRunner takes the widest vectors that the processor has.
func (p *Program) NewRunner() *Runner { return p.newRunner(usableLanes()[0]) }

func (p *Program) newRunner(lanes int) *Runner {
	r, scratch := &Runner{Program: p, lanes: lanes}, 0
	for _, s := range p.steps {
		a := p.steps[s.a].Shape
		j := describe(s.op)
		j.a, j.b, j.out = shapeOf(a), shapeOf(p.steps[s.b].Shape), shapeOf(s.Shape)
		r.jobs, r.weights = append(r.jobs, j), append(r.weights, weightsOf(s.op))
		r.results = append(r.results, onCacheLine(s.Size()*lanes))
		if scratch = max(scratch, a.Width()); j.op == C.FILTER && s.op != nil {
			scratch = max(scratch, (a.Height()+int(j.size))*(a.Width()+int(j.size)))
		}
	}
	r.scratch = onCacheLine(scratch * lanes)
	return r
}

func onCacheLine(count int) []float32 {
	const line = 16
	values := make([]float32, count+line)
	return values[-uintptr(unsafe.Pointer(&values[0]))/4%line:][:count]
}

func shapeOf(s ops.Shape) C.shape {
	return C.shape{C.int(s.Channels()), C.int(s.Height()), C.int(s.Width())}
}

func describe(op any) (j C.job) {
	switch op := op.(type) {
	case filter:
		j = C.job{op: C.FILTER, wavelets: C.int(op.bank.Wavelets), size: C.int(op.bank.Size), stride: C.int(op.stride)}
		if op.modulus {
			j.modulus = 1
		}
	case resample:
		j.op = C.RESAMPLE
	case mix:
		j.op = C.MIX
	case affine:
		j = C.job{op: C.AFFINE, factor: C.float(op.factor), shift: C.float(op.shift)}
	case arithmetic:
		j.op = map[arithmetic]C.operation{"Sqrt": C.SQRT, "Relu": C.RELU, "Sub": C.SUB, "Mul": C.MUL, "Div": C.DIV}[op]
	}
	return j
}

// weightsOf lays an operation's weights out as its kernel reads them.
func weightsOf(op any) (weights []float32) {
	switch op := op.(type) {
	case filter:
		taps := op.bank.Size * op.bank.Size
		for four := range slices.Chunk(op.bank.Weights, 4*2*taps) {
			for tap := range taps/2 + 1 {
				for k := range 8 {
					weights = append(weights, four[(2*(k%4)+k/4)*taps+tap])
					if tap == taps/2 { // it is its own opposite
						weights[len(weights)-1] /= 2
					}
				}
			}
		}
	case resample:
		return slices.Concat(op.down.Values, op.across.Values)
	case mix:
		return op.Values
	}
	return weights
}

// Run takes images one after another, and writes their vectors one after another. An image's vector does not depend
// on which others come with it.
func (r *Runner) Run(vectors []float32, images []float64) {
	pixels, floats := r.steps[0].Size(), func(values []float32) *C.float { return (*C.float)(unsafe.SliceData(values)) }
	size := len(vectors) / (len(images) / pixels)
	for some := range slices.Chunk(images, r.lanes*pixels) {
		count := len(some) / pixels
		for lane := range count {
			for at, pixel := range some[lane*pixels:][:pixels] {
				r.results[0][at*r.lanes+lane] = float32(pixel)
			}
		}
		for i := 1; i < len(r.steps); i++ {
			C.run(C.int(r.lanes), &r.jobs[i], floats(r.weights[i]), floats(r.results[r.steps[i].a]),
				floats(r.results[r.steps[i].b]), floats(r.results[i]), floats(r.scratch))
		}
		for lane := range count {
			vector := vectors[lane*size:][:0]
			for _, group := range r.groups {
				for at := lane; at < len(r.results[group]); at += r.lanes {
					vector = append(vector, r.results[group][at])
				}
			}
		}
		vectors = vectors[count*size:]
	}
}
