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

// parameter points into the pass's weights. It is null for [plan.NoBias].
func (b *builder) parameter(offset int) cu.DevicePtr {
	if offset == plan.NoBias {
		return null
	}
	return after(b.vectors[b.Weights], offset)
}

// mask is the activation whose sign masks a pullback's result, or null.
func (b *builder) mask(pullback plan.Pullback) cu.DevicePtr {
	if !pullback.Masked {
		return null
	}
	return b.buffers[pullback.Layer.Input]
}

func (b *builder) Gather(chunk plan.Chunk) {
	b.begin(chunk)
	size, indices, first := b.imageShape().Size(), null, chunk.First
	if chunk.Drawn {
		indices, first = b.indices.device, chunk.IndexOffset+chunk.First
	}
	if shape := b.imageShape(); chunk.Fill != nil {
		b.launch("gather_views", threads(chunk.Rows*size), b.clock.device, b.indices.device, b.script.Indices(), chunk.Drawn,
			first, chunk.IndexOffset+chunk.FirstView()+chunk.First, b.sets[chunk.Set].images, upload(&b.scope, chunk.Fill),
			b.buffers[b.plan.Input], b.examples, newSlide(b.Rows, shape, plan.NoPool, shape))
		return
	}
	b.launch("gather", threads(chunk.Rows*size/packWidth(size)), b.clock.device, indices, b.script.Indices(), first,
		b.replayCounter(), b.sets[chunk.Set].images, chunk.Rows, size, packWidth(size), b.buffers[b.plan.Input], b.examples)
}

func (b *builder) Forward(layer *plan.Layer, _ plan.Chunk) {
	switch {
	case b.absorbed[layer]:
	case layer.Kind == plan.Pool:
		b.pool(layer, b.buffers[layer.Input])
	case layer.Kind == plan.Activation:
		b.elementwise(layer.Function+"_forward", layer.Input, layer.Output)
	case layer.Kind == plan.Add:
		b.addBranches(layer.Input, b.forwardOutlet(layer))
	case layer.Kind == plan.MeanPool:
		b.launch("mean_pool", pixelThreads(b.Rows, layer.Out), b.buffers[layer.Input], layer.Divisor,
			b.buffers[layer.Output], newSlide(b.Rows, layer.In, layer.Pool, layer.Out))
	case layer.Kind == plan.Norm:
		b.normForward(layer)
	case layer != b.lastLayer() || !b.fusesHead():
		b.choose(b.forwardTask(layer)).forward(b, layer)
	}
}

// elementwise launches a kernel over buffers of one shape.
func (b *builder) elementwise(kernel string, buffers ...plan.Buffer) {
	size := b.Rows * b.plan.Buffers[buffers[0]].Size()
	arguments := []any{size}
	for _, buffer := range buffers {
		arguments = append(arguments, b.buffers[buffer])
	}
	b.launch(kernel, threads(size), arguments...)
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

func (b *builder) Backward(pullback plan.Pullback, _ plan.Chunk) {
	switch layer := pullback.Layer; {
	case b.absorbed[layer]:
	case layer.Kind == plan.Pool:
		b.unpool(layer, b.buffers[pullback.Delta], b.mask(pullback), compact(layer.In), b.buffers[pullback.Result])
	case layer.Kind == plan.Activation:
		b.elementwise(layer.Function+"_backward", layer.Input, pullback.Delta, pullback.Result)
	case layer.Kind == plan.Add:
		b.addBranches(pullback.Delta, b.backwardOutlet(pullback))
	case layer.Kind == plan.MeanPool:
		b.launch("mean_pool_backward", pixelThreads(b.Rows, layer.In), b.buffers[pullback.Delta], layer.Divisor,
			b.mask(pullback), b.buffers[pullback.Result], newSlide(b.Rows, layer.In, layer.Pool, layer.Out))
	case layer.Kind == plan.Norm:
		b.normBackward(pullback)
	case layer != b.lastLayer() || !b.fusesHead() || !b.takesLossGradient():
		b.choose(b.backwardTask(pullback)).backward(b, pullback)
	}
}

func (b *builder) AddNorms(pair plan.WeightGradient, _ plan.Chunk) {
	if pair.Layer.Kind == plan.Norm {
		b.addSquares(b.normSums(pair.Layer, pair.Delta))
		return
	}
	// branches may share it
	if delta := whole(b.buffers[pair.Delta], pair.Layer.Out.Size()); !slices.Contains(b.scaled, delta) {
		b.scaled = append(b.scaled, delta)
	}
	if isGrouped(pair.Layer) {
		b.addOuterProductNorms(pair)
	} else {
		b.choose(b.weightsTask(pair)).norms(b, pair)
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

func (b *builder) AddGradient(pair plan.WeightGradient, _ plan.Chunk) {
	switch layer := pair.Layer; {
	case layer.Kind == plan.Norm:
		b.sumOwnGradients(layer, b.normSums(layer, pair.Delta))
	case isGrouped(layer):
		b.grouped = append(b.grouped, pair)
	default:
		b.choose(b.weightsTask(pair)).gradients(b, pair)
	}
	if pair != b.plan.Weights[len(b.plan.Weights)-1] {
		return
	}
	if b.grouped != nil {
		operations := 0.0
		for _, member := range b.grouped {
			_, own := member.Layer.Operations()
			operations += own
		}
		b.rename("gradient", "grouped", operations)
		b.choose(b.groupTask(b.grouped)).gradients(b, b.grouped...)
	}
	b.launchQueued()
	b.endChunk()
}

// endChunk leaves a pass's last chunk to the update that follows it, where that can take it over.
func (b *builder) endChunk() {
	if b.First+b.Rows < b.Count || b.fusedUpdate() == nil {
		b.finish(nil)
	}
}

// fusedUpdate is the update that directly follows the pass, if there is one and the pass has norms. An update that
// comes before ‖ḡ‖² is known needs those to tell whether it may run.
func (b *builder) fusedUpdate() *plan.Update {
	next := 1 + slices.Index(b.script.Actions, plan.Action(b.Pass))
	if next == 0 || next == len(b.script.Actions) || !b.Norms {
		return nil
	}
	update, _ := b.script.Actions[next].(*plan.Update)
	if update != nil && update.Drift != 0 && (update.Drift != b.Gradient || update.Slot != b.Slot) {
		return nil // it measures another pass
	}
	return update
}

func (b *builder) Conclude(chunk plan.Chunk) {
	if b.fusedUpdate() == nil {
		b.conclude(chunk.Pass)
	}
}

func (b *builder) Update(update *plan.Update) {
	if b.fusedUpdate() == update {
		b.finish(update)
		b.conclude(update)
		return
	}
	b.launchFinish(finishArguments{update: b.describeUpdate(update)})
	if update.Drift != 0 {
		b.launch("conclude_drift", blocks(1), b.clock.device, b.passStats(update.Slot), b.script.Passes(),
			b.driftSums(), b.vectorBlocks())
	}
}

func (b *builder) Normalize(normalize *plan.Normalize) {
	b.launch("normalize", threads(b.plan.Size), b.clock.device, b.passStats(normalize.Slot), b.script.Passes(),
		b.plan.Size, b.vectors[normalize.Gradient])
}

func (b *builder) Adam(adam *plan.Adam) {
	b.launch("adam", threads(b.plan.Size), b.clock.device, b.halted, after(b.scalars.device, adam.Scalar), b.script.Scalars,
		adam.Epsilon, b.plan.Size, b.vectors[adam.Target], b.vectors[adam.First], b.vectors[adam.Second],
		b.vectors[adam.Source])
}

func (b *builder) Average(average *plan.Average) {
	b.launch("average", threads(b.plan.Size), b.clock.device, b.halted, b.scalars.device, b.script.Scalars,
		average.Scalar,
		b.plan.Size, b.vectors[average.Target], b.vectors[average.Residue], b.vectors[average.Source])
}

func (b *builder) advance() {
	if !b.advanced {
		b.launch("advance", blocks(1), b.clock.device)
	}
}
