package cpu

// #include "jobs.h"
import "C"

import (
	"cmp"
	"math/bits"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

const (
	// chunkRows is a multiple of the products' tile that holds the usual batches of 500 and 512 whole.
	chunkRows = 576
	// chunkValues caps a chunk's activations, for models with large ones.
	chunkValues = 32 << 20
)

type engine struct {
	*device
	arena
	plan  *plan.Plan
	chunk int

	buffers []matrix
	layers  map[*plan.Layer]kernel
	makers  map[plan.Buffer]*plan.Layer // of the layers' outputs
	winners map[*plan.Layer][]int32

	widestDense int
	transposed  []float32 // a dense layer's δ
	marks       []uint64  // where a ReLU's output or δ is not zero
	norms       []float64 // ‖g_i‖²
	shares      []float32
	scores      []score

	vectors [][]float32
	sets    []plan.Examples
	attacks map[*plan.Attack][]target
	halted  bool

	afterLayer func(*plan.Layer)
}

// chunkSize depends on the plan alone, since the order of the sums follows from it.
func chunkSize(p *plan.Plan) int {
	values, goesByExamples := p.ActivationSize(), false
	for _, layer := range p.Forward {
		if convolvesDirectly(layer) || plan.Is[ops.GroupedConv](layer) {
			if goesByExamples = true; layer.Trains() {
				values += layer.ParameterCount()
			}
		}
	}
	rows := min(chunkRows, chunkValues/values)
	if goesByExamples { // their tasks are whole examples, and a power of 2 divides evenly among threads and batches
		return max(2, 1<<bits.Len(uint(rows))/2)
	}
	return max(1, rows)
}

func (d *device) Load(p *plan.Plan, maxChunk int) (plan.Engine, error) {
	if err := operations.Check(p, "the CPU"); err != nil {
		return nil, err
	}
	e := &engine{
		device: d, plan: p,
		chunk:   min(max(1, maxChunk), chunkSize(p)),
		layers:  map[*plan.Layer]kernel{},
		makers:  map[plan.Buffer]*plan.Layer{},
		winners: map[*plan.Layer][]int32{},
		attacks: map[*plan.Attack][]target{},
	}
	e.vectors = [][]float32{fixedVector: allocateCopy(&e.arena, p.Fixed)}
	if e.err != nil {
		return nil, e.err
	}
	for _, shape := range p.Buffers {
		e.buffers = append(e.buffers, newMatrix(&e.arena, e.chunk, shape.Size()))
	}
	for _, layer := range p.Forward {
		e.makers[layer.Output] = layer
	}
	for _, layer := range p.Layers() {
		e.layers[layer] = operations.Of(layer)(e, layer)
	}
	widest := e.widestDense
	e.transposed = allocate[float32](&e.arena, rowStride(widest)*rowStride(e.chunk))
	e.marks = allocate[uint64](&e.arena, ceilDiv(widest, C.MARKS)*ceilDiv(e.chunk, C.MARKS)*C.MARKS)
	e.norms, e.shares = allocate[float64](&e.arena, e.chunk), allocate[float32](&e.arena, e.chunk)
	e.scores = make([]score, e.chunk)
	if e.err != nil {
		_ = e.free()
		return nil, e.err
	}
	return e, nil
}

func (e *engine) Chunk() int { return e.chunk }

func (e *engine) Upload(examples plan.Examples) (plan.Set, error) {
	e.sets = append(e.sets, examples)
	return plan.Set(len(e.sets) - 1), nil
}

func (e *engine) NewVector(values []float32) (plan.Vector, error) {
	vector := allocate[float32](&e.arena, cmp.Or(len(values), e.plan.Size))
	copy(vector, values)
	e.vectors = append(e.vectors, vector)
	return plan.Vector(len(e.vectors) - 1), e.err
}

func (e *engine) ReadVector(v plan.Vector, into []float32) error {
	copy(into, e.vectors[v])
	return nil
}

func (e *engine) WriteVector(v plan.Vector, from []float32) error {
	copy(e.vectors[v], from)
	e.halted = false
	return nil
}

func (e *engine) WriteExamples(s plan.Set, images []float32, labels []int32) error {
	copy(e.sets[s].Images.Float32s(), images)
	copy(e.sets[s].Labels, labels)
	return nil
}

func (e *engine) ReadImages(s plan.Set, into []float32) error {
	copy(into, e.sets[s].Images.Float32s())
	return nil
}

func (e *engine) ReadBuffer(b plan.Buffer, into []float32) error {
	m := e.buffers[b]
	for i := range len(into) / m.width {
		copy(into[i*m.width:], m.row(i))
	}
	return nil
}

func (e *engine) WriteBuffer(b plan.Buffer, from []float32) error {
	m := e.buffers[b]
	for i := range len(from) / m.width {
		copy(m.row(i), from[i*m.width:])
	}
	return nil
}

// AfterEachLayer has the programs that are compiled from now on call watch as soon as a layer's output is written. A
// GPU's self-check puts the card's output in its place.
func (e *engine) AfterEachLayer(watch func(*plan.Layer)) { e.afterLayer = watch }

// The CPU has one way for each task.
func (e *engine) Choices() *plan.Choices     { return nil }
func (e *engine) Follow(*plan.Choices) error { return nil }

func (e *engine) Close() error { return e.free() }
