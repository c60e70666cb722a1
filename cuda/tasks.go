//go:build gpu

package cuda

import (
	"fmt"
	"strings"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// task is a part of a step for which one way is chosen.
type task struct {
	name   string        // in a run's record
	shape  string        // all that the choice depends on, beside the card. Layers of one shape share their trial
	layers []*plan.Layer // whose inputs, δ and winners it reads
	// run adds the task's launches, and results lists what they write.
	run     func(b *builder, w way)
	results func(b *builder) []result

	other       way      // that serves beside the plain way and the tiles; may be nil
	otherCost   float64  // its estimate, in microseconds
	extents     []extent // of its products. Without any, no tile serves
	maxSlices   int
	slicingCost float64 // in microseconds, where slices need a kernel of their own to sum them
	isGradient  bool
	wholeDepth  bool // needs a tile whose warps all see the whole depth
}

// result is an array that a task writes.
type result struct {
	address cu.DevicePtr
	count   int
	element element
}

// element is Element in kernels/trial.cu.
type element int

const (
	floatElements element = iota
	doubleElements
	winnerElements
)

// maxSliceValues caps the partial sums of a task, at 128 MiB.
var maxSliceValues = 1 << 25

func (b *builder) timedRows() int { return b.rowsFor(b.Pass) }

// newTask is some work on layers. Its owner is the layer that names it, if one does.
func (b *builder) newTask(owner, work string, layers ...*plan.Layer) task {
	work = fmt.Sprintf("%s of %d", work, b.timedRows())
	t := task{name: strings.TrimSpace(owner + " " + work), shape: work, layers: layers, maxSlices: 1}
	for _, l := range layers {
		t.shape += fmt.Sprintf(", %v to %v by %v and pool %v, relu: %t, bias: %t, aligned: %t",
			l.In, l.Out, l.Op, l.Pool(), l.ReLU, l.HasBias(), l.Weight%4 == 0)
	}
	return t
}

func (b *builder) buffer(buffer plan.Buffer) result {
	return result{b.buffers[buffer], b.Rows * b.plan.Buffers[buffer].Size(), floatElements}
}

func (b *builder) forwardTask(layer *plan.Layer) task {
	t, rows := b.newTask(layer.Name, "forward", layer), b.timedRows()*lineCount(layer)
	t.run = func(b *builder, w way) { w.forward(b, layer) }
	t.results = func(b *builder) []result {
		if !layer.MaxPools() {
			return []result{b.buffer(layer.Output)}
		}
		return []result{b.buffer(layer.Output), {b.winners[layer], b.Rows * layer.Out.Size(), winnerElements}}
	}
	if framesFit(layer) {
		t.extents = []extent{{rows, layer.Out.Channels(), layer.FanIn(), 1}}
	}
	if plan.Is[ops.Dense](layer) {
		t.maxSlices, t.slicingCost = max(1, maxSliceValues/(rows*layer.Out.Size())), 4
	}
	return t
}

func (b *builder) backwardTask(pullback plan.Pullback) task {
	layer, rows := pullback.Layer, b.timedRows()
	t := b.newTask(layer.Name, "backward", layer)
	t.shape += fmt.Sprint(", masked: ", pullback.Masked)
	t.run = func(b *builder, w way) { w.backward(b, pullback) }
	t.results = func(b *builder) []result { return []result{b.buffer(pullback.Result)} }
	switch {
	case !framesFit(layer):
	case flipsFilters(layer):
		t.extents = []extent{{rows * layer.In.Positions(), layer.In.Channels(),
			layer.Filter().Size * layer.Filter().Size * layer.Out.Channels(), 1}}
	default:
		t.extents = []extent{{rows * lineCount(layer), layer.FanIn(), layer.Out.Channels(), 1}}
	}
	return t
}

// headTask sets the fused head against the plain last layer and a separate loss.
func (b *builder) headTask() task {
	layer, name := b.plan.Head(), "head"
	if b.takesLossGradient() {
		name = "head with its gradient"
	}
	t := b.newTask("", name, layer)
	pullback, taken := b.lastPullback()
	t.other, t.shape = headWay{}, fmt.Sprint(t.shape, ", pullback: ", taken, ", masked: ", pullback.Masked)
	t.run = func(b *builder, w way) {
		if w == t.other {
			b.head()
			return
		}
		plainWay{}.forward(b, layer)
		b.score()
		if taken {
			plainWay{}.backward(b, pullback)
		}
	}
	t.results = func(b *builder) []result {
		results := []result{b.buffer(layer.Output)}
		if b.takesLossGradient() {
			results = append(results, b.buffer(b.plan.LogitGrad))
		}
		if taken {
			results = append(results, b.buffer(pullback.Result))
		}
		return results
	}
	return t
}

// weightsTask is whatever the pass wants of a convolution's norms and gradient.
func (b *builder) weightsTask(pair plan.WeightGradient) task {
	name := "gradient"
	switch {
	case b.Direction != 0:
		name = "norms and pairs"
	case b.Norms && b.Gradient == 0:
		name = "norms"
	case b.Norms && b.Clip == 0:
		name = "gradient and norms"
	case b.Norms:
		name = "clipped gradient and norms"
	}
	layer := pair.Layer
	t := b.gradientsTask(layer.Name, name, []plan.WeightGradient{pair}, b.Norms)
	if b.device.servesSparsely(layer) {
		t.other, t.otherCost = sparseWay{}, sparseWay{}.estimate(layer, b.timedRows(), b.device.multiprocessors)
	}
	if t.wholeDepth = b.Norms && !hasManyPositions(layer); b.Norms && !t.wholeDepth && t.extents != nil {
		t.extents[0].depth, t.extents[0].copies, t.maxSlices = lineCount(layer), b.timedRows(), 1
	}
	return t
}

func (b *builder) groupTask(pairs []plan.WeightGradient) task {
	return b.gradientsTask("", "grouped gradients", pairs, false)
}

func (b *builder) gradientsTask(owner, work string, pairs []plan.WeightGradient, withNorms bool) task {
	var layers []*plan.Layer
	for _, pair := range pairs {
		layers = append(layers, pair.Layer)
	}
	t, size := b.newTask(owner, work, layers...), 0
	for _, layer := range layers {
		size += layer.ParameterCount()
		if framesFit(layer) {
			t.extents = append(t.extents, extent{layer.Out.Channels(), layer.ParameterCount() / layer.Out.Channels(),
				b.timedRows() * lineCount(layer), 1})
		}
	}
	t.isGradient, t.maxSlices = true, max(1, maxSliceValues/size)
	t.run = func(b *builder, w way) {
		if withNorms {
			w.norms(b, pairs[0])
			b.totalNorms()
		}
		if b.Direction != 0 {
			b.products = b.reported.device
			w.pairs(b, pairs[0])
		}
		if b.Gradient != 0 {
			w.gradients(b, pairs...)
			b.finish(nil)
		}
	}
	t.results = func(b *builder) (results []result) {
		if withNorms {
			results = append(results, result{b.norms, b.Rows, doubleElements})
		}
		if b.Direction != 0 {
			results = append(results, result{b.reported.device, b.Reported(), doubleElements})
		}
		for _, layer := range t.layers {
			if b.Gradient != 0 {
				results = append(results, result{after(b.vectors[b.Gradient], layer.Weight), layer.ParameterCount(),
					floatElements})
			}
		}
		return results
	}
	return t
}
