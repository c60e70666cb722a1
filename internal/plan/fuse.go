package plan

import (
	"slices"

	"genbound/internal/ops"
)

// Fuse merges kernels where that saves a trip through memory, and changes no result but by rounding:
//
//	a layer, then a ReLU         the ReLU joins the layer, if its operation takes one
//	a convolution, then a pool   the pool joins it too, and its δ stays pooled
//	a pullback, then a ReLU's    the ReLU's becomes a mask on the first one's result
func (p *Plan) Fuse() {
	p.fuseForward()
	p.fuseBackward()
	p.dropUnusedBuffers()
}

// fusion gathers changes to a plan and makes them together, so that fusing takes time linear in the depth.
type fusion struct {
	*Plan
	renamed   map[Buffer]Buffer
	pullbacks map[*Layer]Pullback
	absorbed  map[*Layer]bool // by the layer before
	skipped   map[*Layer]bool // whose pullbacks go
}

func (p *Plan) newFusion() fusion {
	f := fusion{p, map[Buffer]Buffer{}, map[*Layer]Pullback{}, map[*Layer]bool{}, map[*Layer]bool{}}
	for _, pullback := range slices.Concat(p.Backward, p.ToInput) {
		f.pullbacks[pullback.Layer] = pullback
	}
	return f
}

func (p *Plan) fuseForward() {
	f, readers := p.newFusion(), map[Buffer]int{}
	for _, layer := range p.Forward {
		for _, input := range slices.Compact(slices.Sorted(slices.Values(layer.Inputs))) {
			readers[input]++
		}
	}
	makers, reluOf := map[Buffer]*Layer{}, map[*Layer]*Layer{}
	for _, layer := range p.Forward {
		switch before := makers[layer.Input()]; {
		case before == nil || readers[layer.Input()] != 1 || !before.takesReLU():
		case layer.Op == ops.ReLU && !before.ReLU:
			before.ReLU, reluOf[before] = true, layer
			f.absorb(before, layer)
			layer = before
		case Is[ops.MaxPool](layer) && Is[ops.Conv](before):
			f.absorbPool(before, reluOf[before], layer)
			layer = before
		}
		makers[f.resolve(layer.Output)] = layer
	}
	f.apply()
}

func (p *Plan) fuseBackward() {
	f := p.newFusion()
	for _, pullbacks := range [][]Pullback{p.Backward, p.ToInput} {
		for i := 1; i < len(pullbacks); i++ {
			relu, before := pullbacks[i], &pullbacks[i-1]
			if relu.Layer.Op == ops.ReLU && before.Result == relu.Delta && before.X() == relu.Layer.Output &&
				!Is[ops.Activation](before.Layer) {
				before.Masked = true
				f.skip(relu.Layer)
			}
		}
	}
	f.apply()
}

// takesReLU tells a layer whose kernel can end with one.
func (l *Layer) takesReLU() bool {
	return l.Op.Traits().TakesReLU && l.Pool() == NoPool
}

// absorb lets a layer's kernel write the next one's output. A ReLU's pullback may then read that in place of its
// input: it has the same sign.
func (f fusion) absorb(layer, next *Layer) {
	f.absorbed[next], f.renamed[next.Input()], layer.Out = true, next.Output, next.Out
}

// absorbPool moves the convolution's ReLU, if it has one, behind the pool, with which it commutes.
func (f fusion) absorbPool(conv, relu, pool *Layer) {
	if _, goesBackward := f.pullbacks[relu]; goesBackward {
		relu.In, relu.Out, f.Buffers[f.pullbacks[relu].Result] = pool.Out, pool.Out, pool.Out
	}
	conv.FusedPool = new(pool.Op.(ops.MaxPool))
	f.absorb(conv, pool)
	f.skip(pool)
}

// skip removes a layer's pullback, so that those who read its result read its δ.
func (f fusion) skip(layer *Layer) {
	if pullback, goesBackward := f.pullbacks[layer]; goesBackward {
		f.skipped[layer], f.renamed[pullback.Result] = true, pullback.Delta
	}
}

func (f fusion) resolve(b Buffer) Buffer {
	if next, isRenamed := f.renamed[b]; isRenamed {
		return f.resolve(next)
	}
	return b
}

func (f fusion) apply() {
	isSkipped := func(pullback Pullback) bool { return f.skipped[pullback.Layer] }
	f.Forward = slices.DeleteFunc(f.Forward, func(layer *Layer) bool { return f.absorbed[layer] })
	f.Backward, f.ToInput = slices.DeleteFunc(f.Backward, isSkipped), slices.DeleteFunc(f.ToInput, isSkipped)
	for b := range f.references() {
		*b = f.resolve(*b)
	}
}

func (p *Plan) dropUnusedBuffers() {
	var kept []Buffer
	references := p.references()
	for b := range references {
		kept = append(kept, *b)
	}
	slices.Sort(kept)
	kept = slices.Compact(kept)
	for b := range references {
		place, _ := slices.BinarySearch(kept, *b)
		*b = Buffer(place)
	}
	for i, b := range kept {
		p.Buffers[i] = p.Buffers[b]
	}
	p.Buffers = p.Buffers[:len(kept)]
}

// references are all the places in the plan that name a buffer.
func (p *Plan) references() map[*Buffer]bool {
	all := map[*Buffer]bool{}
	add := func(buffers ...*Buffer) {
		for _, b := range buffers {
			all[b] = true
		}
	}
	add(&p.Input, &p.Logits, &p.LogitGrad, &p.InputGradient)
	for _, layer := range p.Layers() {
		for i := range layer.Inputs {
			add(&layer.Inputs[i])
		}
		add(&layer.Output)
	}
	for _, pullbacks := range [][]Pullback{p.Backward, p.ToInput} {
		for i := range pullbacks {
			add(&pullbacks[i].Delta, &pullbacks[i].Other, &pullbacks[i].Result)
		}
	}
	for i := range p.Weights {
		add(&p.Weights[i].Delta)
	}
	return all
}
