//go:build gpu

package cuda

import (
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// stage is the launches of one of a script's calls. A fused kernel stands under the last call whose work it does.
type stage struct {
	plan.Call
	launches []func()
}

// builder turns a script's calls into launches. It implements [plan.Kernels].
type builder struct {
	*program
	stages    []stage    // the last is that of the call that is being made
	advanced  bool       // a kernel moves the clock on
	undecided []*contest // the tasks that have no way yet. With any, the launches are of no use

	chunkState
}

// chunkState is what the calls for one chunk hand to each other.
type chunkState struct {
	plan.Chunk
	made    map[scratchKey]bool // the arrays that hold this chunk's values
	terms   []term              // of the examples' norms
	scaled  []array             // δ, and all that was made from it: clipping scales these
	grouped []plan.WeightGradient
	parts   []part // of the gradient
	// Where the pairs' products go, and whether a layer has written its part there.
	products    cu.DevicePtr
	hasProducts bool
	// Work that waits for more of its kind, to share a launch.
	queued   []queuedProduct
	unsummed []lines
}

func build(p *program) *builder {
	b := &builder{program: p}
	for _, call := range append(p.script.Calls(p.plan, p.chunk),
		plan.Call{Name: "advance", Make: func(plan.Kernels) { b.advance() }}) {
		if call.Chunk.First == 0 || p.replays(call.Chunk) == 1 {
			b.stages = append(b.stages, stage{Call: call})
			call.Make(b)
		}
	}
	b.stages = slices.DeleteFunc(b.stages, func(s stage) bool { return s.launches == nil })
	return b
}

func (b *builder) stage() *stage { return &b.stages[len(b.stages)-1] }

func launchesOf(stages []stage) (launches []func()) {
	for _, s := range stages {
		launches = append(launches, s.launches...)
	}
	return launches
}

func (b *builder) add(launch func()) { b.stage().launches = append(b.stage().launches, launch) }

func (b *builder) launch(kernel string, g grid, arguments ...any) {
	b.add(func() { b.enqueue(kernel, g, arguments...) })
}

// rename says in a profile what a fused kernel does. Its operations are those of one example.
func (b *builder) rename(name, layer string, operations float64) {
	b.stage().Name, b.stage().Layer, b.stage().Operations = name, layer, operations*float64(b.Rows)
}

// aside gives some launches a stage of their own, in the middle of a call.
func (b *builder) aside(call plan.Call, launch func()) {
	resumed := b.stage().Call
	call.Chunk, resumed.Operations = resumed.Chunk, 0
	b.stages = append(b.stages, stage{Call: call})
	launch()
	b.stages = append(b.stages, stage{Call: resumed})
}

func (b *builder) begin(chunk plan.Chunk) {
	b.chunkState = chunkState{Chunk: chunk, made: map[scratchKey]bool{}}
}

// within points into a vector. It is null for [plan.Absent].
func (b *builder) within(v plan.Vector, offset int) cu.DevicePtr {
	if offset == plan.Absent {
		return null
	}
	return after(b.vectors[v], offset)
}

// fixed points into [plan.Plan.Fixed]. It is null for [plan.Absent].
func (b *builder) fixed(offset int) cu.DevicePtr {
	if offset == plan.Absent {
		return null
	}
	return after(b.fixedValues, offset)
}

// parameter points into the pass's weights or, for a frozen layer, into the fixed values.
func (b *builder) parameter(layer *plan.Layer, offset int) cu.DevicePtr {
	if layer.Frozen {
		return b.fixed(offset)
	}
	return b.within(b.Weights, offset)
}

// mask is the activation whose sign masks a pullback's result, or null.
func (b *builder) mask(pullback plan.Pullback) cu.DevicePtr {
	if !pullback.Masked {
		return null
	}
	return b.buffers[pullback.X()]
}

func (b *builder) Gather(chunk plan.Chunk) {
	b.begin(chunk)
	size, indices, first := b.plan.InputShape().Size(), null, chunk.First
	if chunk.Drawn {
		indices, first = b.indices.device, chunk.IndexOffset+chunk.First
	}
	if shape := b.plan.InputShape(); chunk.Fill != nil {
		b.launch("gather_views", threads(chunk.Rows*size), b.clock.device, b.indices.device, b.script.Indices(),
			chunk.Drawn, first, chunk.IndexOffset+chunk.FirstView()+chunk.First, b.sets[chunk.Set].images,
			upload(&b.scope, chunk.Fill),
			b.buffers[b.plan.Input], b.examples, newSlide(b.Rows, shape, plan.NoPool, shape))
		return
	}
	b.launch("gather", threads(chunk.Rows*size/packWidth(size)), b.clock.device, indices, b.script.Indices(), first,
		b.replayCounter(), b.sets[chunk.Set].images, chunk.Rows, size, packWidth(size), b.buffers[b.plan.Input],
		b.examples)
}

func (b *builder) Loss(chunk plan.Chunk) {
	if chunk.SkipForward {
		b.begin(chunk)
	}
	if b.fusesHead() {
		b.head()
	} else {
		b.score()
	}
}

func (b *builder) Report(offset int, _ plan.Chunk) { b.terms[len(b.terms)-1].report = int32(offset) }

func (b *builder) Tally(chunk plan.Chunk) {
	if chunk.Norms {
		b.rename(plan.NormsCall, "total", 0)
		b.totalNorms()
	}
	if chunk.Gradient == 0 {
		b.endChunk()
	}
}

// launchGrouped forms the gradients of the layers that share a launch.
func (b *builder) launchGrouped() {
	if b.grouped == nil {
		return
	}
	total := 0.0
	for _, member := range b.grouped {
		_, own := member.Layer.Operations()
		total += own
	}
	b.rename("gradient", "grouped", total)
	b.choose(b.groupTask(b.grouped)).gradients(b, b.grouped...)
}

// endChunk leaves a pass's last chunk to the update that follows it, where that can take it over.
func (b *builder) endChunk() {
	if b.First+b.Rows < b.Count || b.fusedUpdate() == nil {
		b.finish(nil)
	}
}

func (b *builder) advance() {
	if !b.advanced {
		b.launch("advance", blocks(1), b.clock.device)
	}
}
