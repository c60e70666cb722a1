//go:build gpu

package cuda

import (
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

const (
	chunkRows = 16384
	// chunkValues caps a chunk's arrays at 1 GiB, which also keeps their indices within 32 bits.
	chunkValues = 1 << 28
	// copiedValues is how many pixels the host lays out anew at a time.
	copiedValues = 1 << 22
)

// set is examples on the card. Its images have their channels innermost, as activations do.
type set struct {
	images, labels, cleanLabels cu.DevicePtr
	count                       int
}

type engine struct {
	scope
	*chooser
	neighbours
	plan  *plan.Plan
	chunk int
	// It serves another engine's self-check.
	isSpare bool

	buffers []cu.DevicePtr
	winners map[*plan.Layer]cu.DevicePtr
	// For each row of the chunk.
	examples, scores, norms cu.DevicePtr
	halted, replayed        cu.DevicePtr // an int each
	// What the ways that were chosen need.
	scratches map[scratchKey]scratch
	tables    map[tableKey]cu.DevicePtr

	fixedValues cu.DevicePtr
	vectors     []cu.DevicePtr
	sets        []set
	attacks     map[*plan.Attack]attackArguments
	programs    []*program
}

// exampleValues is the most memory that an example needs in a chunk, whichever ways are chosen. Patches have a limit of
// their own.
func exampleValues(p *plan.Plan) int {
	total, responses := p.ActivationSize(), 0
	for _, layer := range p.Forward {
		if layer.MaxPools() || plan.Is[ops.Conv](layer) {
			total += layer.Out.Size() // the winners
		}
		if _, scales := layer.Op.(ops.Scaler); layer.Trains() && (scales || plan.Is[ops.GroupedConv](layer)) {
			total += layer.ParameterCount() // its own gradient
		}
		if plan.Is[ops.Dropout](layer) {
			total += layer.Out.Size() // its mask
		}
		if !plan.Is[ops.Conv](layer) {
			continue
		}
		responses = max(responses, layer.Responses().Size())
		total += layer.Responses().Size()
		if framesFit(layer) {
			total += bordered(layer).Size() + dilated(layer).Size()
		}
		if size := layer.ParameterCount(); !layer.Frozen && (size <= maxSparseParameters || hasManyPositions(layer)) {
			total += size
		}
	}
	return total + responses
}

func (d *device) Load(p *plan.Plan, maxChunk int) (plan.Engine, error) {
	if failure := d.failure.Load(); failure != nil {
		return nil, *failure
	}
	if err := operations.Check(p, d.name); err != nil {
		return nil, err
	}
	var e *engine
	c, chunk := newContext(d), max(1, min(maxChunk, chunkRows, chunkValues/exampleValues(p)))
	if err := c.do(func() { e = newEngine(c, newChooser(d, chunk), p, chunk) }); err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

func newEngine(c *gpuContext, choices *chooser, p *plan.Plan, chunk int) *engine {
	e := &engine{
		scope: scope{gpuContext: c}, chooser: choices, neighbours: findNeighbours(p), plan: p, chunk: chunk,
		winners: map[*plan.Layer]cu.DevicePtr{}, scratches: map[scratchKey]scratch{},
		tables:  map[tableKey]cu.DevicePtr{},
		attacks: map[*plan.Attack]attackArguments{},
		vectors: []cu.DevicePtr{null}, // vector 0 is none
	}
	for _, shape := range p.Buffers {
		e.buffers = append(e.buffers, e.allocate(chunk*shape.Size()*valueBytes))
	}
	for _, layer := range p.Forward {
		if layer.MaxPools() {
			e.winners[layer] = e.allocate(chunk * layer.Out.Size() * valueBytes)
		}
	}
	e.examples, e.scores, e.norms = e.allocate(chunk*valueBytes), e.allocate(chunk*scoreBytes),
		e.allocate(chunk*doubleBytes)
	e.fixedValues = upload(&e.scope, p.Fixed)
	e.halted, e.replayed = upload(&e.scope, []int32{0}), upload(&e.scope, []int32{0})
	return e
}

func (e *engine) Chunk() int { return e.chunk }

func (e *engine) Upload(examples plan.Examples) (plan.Set, error) {
	err := e.do(func() {
		images := examples.Images.Float32s()
		s := set{e.allocate(len(images) * valueBytes), upload(&e.scope, examples.Labels),
			upload(&e.scope, examples.Clean()), len(examples.Labels)}
		e.writeImages(s, images)
		e.sets = append(e.sets, s)
	})
	return plan.Set(len(e.sets) - 1), err
}

func (e *engine) writeImages(s set, images []float32) {
	to, stored := s.images, make([]float32, min(len(images), roundUp(copiedValues, e.plan.InputShape().Size())))
	for part := range slices.Chunk(images, max(1, len(stored))) {
		plan.ChannelsLast(stored, part, e.plan.InputShape())
		write(e.gpuContext, to, stored[:len(part)])
		to = after(to, len(part))
	}
}

func (e *engine) WriteExamples(s plan.Set, images []float32, labels []int32) error {
	return e.do(func() {
		e.writeImages(e.sets[s], images)
		write(e.gpuContext, e.sets[s].labels, labels)
	})
}

func (e *engine) ReadImages(s plan.Set, into []float32) error {
	stored := make([]float32, len(into))
	err := e.do(func() { read(e.gpuContext, stored, e.sets[s].images) })
	plan.ChannelsFirst(into, stored, e.plan.InputShape())
	return err
}

func (e *engine) NewVector(values []float32) (plan.Vector, error) {
	if values == nil {
		values = make([]float32, e.plan.Size)
	}
	err := e.do(func() { e.vectors = append(e.vectors, upload(&e.scope, values)) })
	return plan.Vector(len(e.vectors) - 1), err
}

func (e *engine) ReadVector(v plan.Vector, into []float32) error {
	return e.do(func() { read(e.gpuContext, into, e.vectors[v]) })
}

func (e *engine) WriteVector(v plan.Vector, from []float32) error {
	return e.do(func() {
		write(e.gpuContext, e.vectors[v], from)
		write(e.gpuContext, e.halted, []int32{0})
	})
}

func (e *engine) ReadBuffer(b plan.Buffer, into []float32) error {
	return e.do(func() { read(e.gpuContext, into, e.buffers[b]) })
}

func (e *engine) WriteBuffer(b plan.Buffer, from []float32) error {
	return e.do(func() { write(e.gpuContext, e.buffers[b], from) })
}

func (e *engine) ReadWinners(layer *plan.Layer, into []int32) error {
	return e.do(func() { read(e.gpuContext, into, e.winners[layer]) })
}

func (e *engine) Follow(earlier *plan.Choices) error {
	if !e.adopt(earlier) {
		return nil
	}
	for _, p := range e.programs {
		if err := e.doAlone(p.compile); err != nil {
			return err
		}
		if err := e.selfCheck(p.script); err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) Close() error {
	e.own.cleanups = append(e.own.cleanups, e.release)
	return e.close()
}
