package cpu

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// placing is the kernel of every [ops.Placer].
type placing struct {
	*plan.Layer
	whole  ops.Shape
	places []ops.Place
}

func init() {
	for _, op := range []ops.Op{ops.Concat{}, ops.Pad{}} {
		operations.Add(op, func(e *engine, layer *plan.Layer) kernel {
			whole, places := e.plan.Places(layer)
			return placing{layer, whole, places}
		})
	}
}

// eachPixel visits those of the k-th input, each with the output's values that it stands for.
func (l placing) eachPixel(k int, part, whole []float32, visit func(ofPart, ofWhole []float32)) {
	place, at := l.places[k], 0
	channels := place.Image.Channels()
	for y := range place.Image.Height() {
		to := ((place.Top+y)*l.whole.Width()+place.Left)*l.whole.Channels() + place.Channel
		for range place.Image.Width() {
			visit(part[at:][:channels], whole[to:][:channels])
			at, to = at+channels, to+l.whole.Channels()
		}
	}
}

func (l placing) forward(p *program, chunk plan.Chunk) {
	p.addExamples(chunk.Rows, func(row int) {
		out := p.buffers[l.Output].row(row)
		if plan.Is[ops.Pad](l.Layer) {
			clear(out)
		}
		for k, input := range l.Inputs {
			l.eachPixel(k, p.buffers[input].row(row), out, func(in, out []float32) { copy(out, in) })
		}
	})
}

func (l placing) backward(p *program, pullback plan.Pullback, chunk plan.Chunk) {
	p.addExamples(chunk.Rows, func(row int) {
		gradient, delta := p.buffers[pullback.Result].row(row), p.buffers[pullback.Delta].row(row)
		l.eachPixel(pullback.Operand, gradient, delta, func(gradient, delta []float32) { copy(gradient, delta) })
		for at, x := range p.buffers[pullback.X()].row(row) {
			if pullback.Masked && !(x > 0) {
				gradient[at] = 0
			}
		}
	})
}
