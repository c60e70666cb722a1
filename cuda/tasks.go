//go:build gpu

package cuda

import (
	"cmp"
	"fmt"

	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// task is a part of a step for which one way is chosen.
type task struct {
	name   string        // in records; it has all that the choice depends on, beside the model
	layers []*plan.Layer // whose inputs, δ and winners it reads
	// run adds the task's launches, and results lists what they write.
	run     func(b *builder, w way)
	results func(b *builder) []result

	other       way      // that serves beside the plain way and the tiles; may be nil
	extents     []extent // of its products. Without any, no tile serves
	maxSlices   int
	slicingCost float64 // in microseconds, where slices need a kernel of their own to sum them
	isGradient  bool    // needs one of the larger tiles
	withNorms   bool    // needs a tile whose warps all see the whole depth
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
const maxSliceValues = 1 << 25

// timedRows is the size of the chunks for which the pass's ways are chosen. A last, smaller chunk uses the same ways.
func (b *builder) timedRows() int { return min(cmp.Or(b.UsualCount, b.Count), b.chunk) }

func (b *builder) newTask(name string, layers ...*plan.Layer) task {
	return task{name: fmt.Sprintf("%s of %d", name, b.timedRows()), layers: layers, maxSlices: 1}
}

func (b *builder) buffer(buffer plan.Buffer) result {
	return result{b.buffers[buffer], b.Rows * b.plan.Buffers[buffer].Size(), floatElements}
}

func (b *builder) forwardTask(layer *plan.Layer) task {
	t, rows := b.newTask(layer.Name+" forward", layer), b.timedRows()*lineCount(layer)
	t.run = func(b *builder, w way) { w.forward(b, layer) }
	t.results = func(b *builder) []result {
		if layer.Kind == plan.Dense {
			return []result{b.buffer(layer.Output)}
		}
		return []result{b.buffer(layer.Output), {b.winners[layer], b.Rows * layer.Out.Size(), winnerElements}}
	}
	if framesFit(layer) {
		t.extents = []extent{{rows, layer.Out.Channels, layer.FanIn()}}
	}
	if layer.Kind == plan.Dense {
		t.maxSlices, t.slicingCost = max(1, maxSliceValues/(rows*layer.Out.Size())), 4
	}
	return t
}

func (b *builder) backwardTask(pullback plan.Pullback) task {
	layer, rows := pullback.Layer, b.timedRows()
	t := b.newTask(layer.Name+" backward", layer)
	t.run = func(b *builder, w way) { w.backward(b, pullback) }
	t.results = func(b *builder) []result { return []result{b.buffer(pullback.Result)} }
	switch {
	case !framesFit(layer):
	case flipsFilters(layer):
		t.extents = []extent{{rows * layer.In.Positions(), layer.In.Channels,
			layer.Filter.Size * layer.Filter.Size * layer.Out.Channels}}
	default:
		t.extents = []extent{{rows * lineCount(layer), layer.FanIn(), layer.Out.Channels}}
	}
	return t
}

// headTask sets the fused head against the plain last layer and a separate loss.
func (b *builder) headTask() task {
	layer, name := b.lastLayer(), "head"
	if b.takesLossGradient() {
		name = "head with its gradient"
	}
	t := b.newTask(name, layer)
	t.other = headWay{}
	t.run = func(b *builder, w way) {
		if w == t.other {
			b.head()
			return
		}
		plainWay{}.forward(b, layer)
		b.score()
		if pullback, taken := b.lastPullback(); taken {
			plainWay{}.backward(b, pullback)
		}
	}
	t.results = func(b *builder) []result {
		results := []result{b.buffer(layer.Output)}
		if b.takesLossGradient() {
			results = append(results, b.buffer(b.plan.LogitGrad))
		}
		if pullback, taken := b.lastPullback(); taken {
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
	case b.Norms && b.Gradient == 0:
		name = "norms"
	case b.Norms && b.Clip == 0:
		name = "gradient and norms"
	case b.Norms:
		name = "clipped gradient and norms"
	}
	t := b.gradientsTask(pair.Layer.Name+" "+name, []plan.WeightGradient{pair}, b.Norms)
	if b.device.servesSparsely(pair.Layer) {
		t.other = sparseWay{}
	}
	return t
}

func (b *builder) groupTask(pairs []plan.WeightGradient) task {
	return b.gradientsTask("grouped gradients", pairs, false)
}

func (b *builder) gradientsTask(name string, pairs []plan.WeightGradient, withNorms bool) task {
	t, size := b.newTask(name), 0
	for _, pair := range pairs {
		layer := pair.Layer
		t.layers, size = append(t.layers, layer), size+layer.ParameterCount()
		if framesFit(layer) {
			t.extents = append(t.extents, extent{layer.Out.Channels, layer.ParameterCount() / layer.Out.Channels,
				b.timedRows() * lineCount(layer)})
		}
	}
	t.isGradient, t.withNorms, t.maxSlices = true, withNorms, max(1, maxSliceValues/size)
	t.run = func(b *builder, w way) {
		if withNorms {
			w.norms(b, pairs[0])
			b.totalNorms()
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
