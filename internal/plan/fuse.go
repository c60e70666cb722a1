package plan

import "slices"

// Fuse merges kernels where that saves a trip through memory, and changes no result but by rounding:
//
//	a product, norm or sum, a ReLU  the ReLU joins the layer before it
//	a convolution, then a pool      the pool joins it too, and its δ stays pooled
//	a pullback, then a ReLU's       the ReLU's becomes a mask on the first one's result
func (p *Plan) Fuse() {
	for _, layer := range slices.Clone(p.Forward) {
		maker := slices.IndexFunc(p.Forward, func(l *Layer) bool { return l.Output == layer.Input })
		if maker < 0 || !p.hasOneReader(layer.Input) || !p.Forward[maker].takesReLU() {
			continue
		}
		switch before := p.Forward[maker]; {
		case layer.Function == ReLU && !before.ReLU:
			before.ReLU = true
			p.absorb(before, layer)
		case layer.Kind == Pool && before.Kind == Conv:
			p.absorbPool(before, layer)
		}
	}
	for _, pullbacks := range []*[]Pullback{&p.Backward, &p.ToInput} {
		for i := len(*pullbacks) - 1; i > 0; i-- {
			relu, before := (*pullbacks)[i], &(*pullbacks)[i-1]
			if relu.Layer.Function == ReLU && before.Result == relu.Delta && before.Layer.Input == relu.Layer.Output &&
				before.Layer.Kind != Activation {
				before.Masked = true
				p.skip(relu.Layer)
			}
		}
	}
	p.dropUnusedBuffers()
}

// takesReLU tells a layer whose kernel can end with one.
func (l *Layer) takesReLU() bool {
	return l.IsProduct() && l.Pool == NoPool || l.Kind == Norm || l.Kind == Add
}

func (p *Plan) hasOneReader(b Buffer) bool {
	readers := 0
	for _, layer := range p.Forward {
		if layer.Input == b || layer.Kind == Add && layer.Other == b {
			readers++
		}
	}
	return readers == 1
}

// absorb lets a layer's kernel write the next one's output. A ReLU's pullback may then read that in place of its
// input: it has the same sign.
func (p *Plan) absorb(layer, next *Layer) {
	p.Forward = slices.DeleteFunc(p.Forward, func(l *Layer) bool { return l == next })
	p.replace(layer.Output, next.Output)
	next.Input, layer.Out = next.Output, next.Out
}

// absorbPool moves any ReLU of the convolution behind the pool, with which it commutes.
func (p *Plan) absorbPool(conv, pool *Layer) {
	for _, pullback := range slices.Concat(p.Backward, p.ToInput) {
		if relu := pullback.Layer; relu.Function == ReLU && relu.Output == conv.Output {
			relu.In, relu.Out, p.Buffers[pullback.Result] = pool.Out, pool.Out, pool.Out
		}
	}
	conv.Pool = pool.Pool
	p.absorb(conv, pool)
	p.skip(pool)
}

// skip removes a layer's pullback, so that those who read its result read its δ.
func (p *Plan) skip(layer *Layer) {
	for _, pullbacks := range []*[]Pullback{&p.Backward, &p.ToInput} {
		if i := slices.IndexFunc(*pullbacks, func(pullback Pullback) bool { return pullback.Layer == layer }); i >= 0 {
			skipped := (*pullbacks)[i]
			*pullbacks = slices.Delete(*pullbacks, i, i+1)
			p.replace(skipped.Result, skipped.Delta)
		}
	}
}

func (p *Plan) replace(old, with Buffer) {
	for b := range p.references() {
		if *b == old {
			*b = with
		}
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
		*b = Buffer(slices.Index(kept, *b))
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
	for _, layer := range p.Forward {
		add(&layer.Input, &layer.Other, &layer.Output)
	}
	for _, pullbacks := range [][]Pullback{p.Backward, p.ToInput} {
		for i, pullback := range pullbacks {
			add(&pullbacks[i].Delta, &pullbacks[i].Other, &pullbacks[i].Result, &pullback.Layer.Input, &pullback.Layer.Output)
		}
	}
	for i := range p.Weights {
		add(&p.Weights[i].Delta, &p.Weights[i].X)
	}
	return all
}
