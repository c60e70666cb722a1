//go:build gpu

package cuda

import (
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The twins of the structs in kernels/outlet.cu and kernels/slide.cu.
type (
	outlet struct {
		out, addend, mask, framed, pixels cu.DevicePtr
		hasReLU, _                        int32
	}
	delivery struct {
		outlet outlet
		slide  slide
		_      int32
	}
)

// from is the outlet for the examples from the given one on.
func (o outlet) from(example int, image ops.Shape) outlet {
	for _, array := range []*cu.DevicePtr{&o.out, &o.addend, &o.mask} {
		if *array != null {
			*array = after(*array, example*image.Size())
		}
	}
	if o.framed != null {
		o.pixels = after(o.pixels, example*image.Positions())
	}
	return o
}

// neighbours say what a kernel can do for the layers that follow it. The zero value has each kernel do its own work.
type neighbours struct {
	// The sums of branches that the layer or pullback before them does, by that one's layer.
	forwardSum  map[*plan.Layer]*plan.Layer
	backwardSum map[*plan.Layer]plan.Pullback
	absorbed    map[*plan.Layer]bool // the layers of those sums
	// The convolutions that would read a buffer through a frame, if a tile ran them.
	bordering map[plan.Buffer][]*plan.Layer
	dilating  map[plan.Buffer][]plan.Pullback
	toInput   map[*plan.Layer]bool // the pullbacks that only a pass with ToInput takes
}

func findNeighbours(p *plan.Plan) neighbours {
	n := neighbours{
		map[*plan.Layer]*plan.Layer{}, map[*plan.Layer]plan.Pullback{}, map[*plan.Layer]bool{},
		map[plan.Buffer][]*plan.Layer{}, map[plan.Buffer][]plan.Pullback{}, map[*plan.Layer]bool{},
	}
	readers := countReaders(p)
	// A sum can take over a result that nothing else reads, so that it need never be written.
	feeds := func(layer *plan.Layer, result plan.Buffer, sum *plan.Layer, branches ...plan.Buffer) bool {
		_, usesOutlets := operations.Of(layer).(outletKernel)
		return usesOutlets && plan.Is[ops.Add](sum) && slices.Contains(branches, result) && readers[result] == 1
	}
	for i, layer := range p.Forward {
		if plan.Is[ops.Conv](layer) && layer.Filter().Pad > 0 {
			n.bordering[layer.Input()] = append(n.bordering[layer.Input()], layer)
		}
		if before := p.Forward[max(0, i-1)]; !before.ReLU && feeds(before, before.Output, layer, layer.Inputs...) {
			n.forwardSum[before], n.absorbed[layer] = layer, true
		}
	}
	for list, pullbacks := range [][]plan.Pullback{p.Backward, p.ToInput} {
		for i, own := range pullbacks {
			n.toInput[own.Layer] = list == 1
			if own.Layer.Pool() == plan.NoPool && flipsFilters(own.Layer) {
				n.dilating[own.Delta] = append(n.dilating[own.Delta], own)
			}
			before := pullbacks[max(0, i-1)]
			if !before.Masked && feeds(before.Layer, before.Result, own.Layer, own.Delta, own.Other) {
				n.backwardSum[before.Layer], n.absorbed[own.Layer] = own, true
			}
		}
	}
	return n
}

func countReaders(p *plan.Plan) map[plan.Buffer]int {
	readers := map[plan.Buffer]int{p.Logits: 1, p.InputGradient: 1}
	for _, layer := range p.Forward {
		for _, input := range layer.Inputs {
			readers[input]++
		}
	}
	for _, pullback := range p.Pullbacks(&plan.Pass{Wanted: plan.Wanted{ToInput: true}}) {
		if readers[pullback.Delta]++; plan.Is[ops.Add](pullback.Layer) {
			readers[pullback.Other]++
		}
	}
	for _, pair := range p.Weights {
		readers[pair.Delta]++
	}
	return readers
}

// otherBranch is the one of a sum's two buffers that is not the given one.
func otherBranch(own, first, second plan.Buffer) plan.Buffer {
	if own == first {
		return second
	}
	return first
}

// forwardOutlet takes a layer's output. The caller must deliver to it, since a later layer may now count on its frame.
func (b *builder) forwardOutlet(layer *plan.Layer) (o outlet) {
	if sum := b.forwardSum[layer]; sum != nil {
		o.addend, layer = b.buffers[otherBranch(layer.Output, sum.Inputs[0], sum.Inputs[1])], sum
	} else if plan.Is[ops.Add](layer) {
		o.addend = b.buffers[layer.Inputs[1]]
	}
	o.out, o.hasReLU = b.buffers[layer.Output], flag(layer.ReLU)
	for _, next := range b.bordering[layer.Output] {
		if o.framed == null && isTile(b.choose(b.forwardTask(next))) {
			f := borderFrame(next)
			o.framed, _ = b.chunkArray(scratchKey{borderedInput, next}, int(f.exampleStep))
			o.pixels = b.table(f.pixels(next.In), int(f.exampleStep), b.Rows)
		}
	}
	return o
}

// backwardOutlet is forwardOutlet for a pullback's result.
func (b *builder) backwardOutlet(pullback plan.Pullback) (o outlet) {
	if sum, found := b.backwardSum[pullback.Layer]; found {
		o.addend, pullback = b.buffers[otherBranch(pullback.Result, sum.Delta, sum.Other)], sum
	} else if plan.Is[ops.Add](pullback.Layer) {
		o.addend = b.buffers[pullback.Other]
	}
	o.out, o.mask = b.buffers[pullback.Result], b.mask(pullback)
	for _, next := range b.dilating[pullback.Result] {
		if o.framed == null && (b.ToInput || !b.toInput[next.Layer]) && isTile(b.choose(b.backwardTask(next))) {
			f := dilationFrame(next.Layer)
			o.framed, _ = b.deltaArray(scratchKey{dilatedDelta, next.Layer}, int(f.exampleStep))
			o.pixels = b.table(f.pixels(next.Layer.Out), int(f.exampleStep), b.Rows)
		}
	}
	return o
}
