package ops

// Placer is an operation whose output is its inputs, each at its place, and zeros elsewhere. [Concat] and [Pad] are
// such, and share their kernels.
type Placer interface {
	// Places has one for each input. The output's shape is an image, as in a [Place].
	Places(inputs []Shape) (out Shape, places []Place)
}

// Place is where an input's first value goes. Its Image is one that devices store as they do the input.
type Place struct {
	Image              Shape
	Channel, Top, Left int
}

// eachPlaced visits every value of the k-th input, with its index in the output.
func eachPlaced(op Placer, k int, o Operands, visit func(out, in int)) {
	out, places := op.Places(o.In)
	p := places[k]
	for in := range p.Image.Size() {
		channel, y, x := in/p.Image.Positions(), in/p.Image.Width()%p.Image.Height(), in%p.Image.Width()
		visit(((p.Channel+channel)*out.Height()+p.Top+y)*out.Width()+p.Left+x, in)
	}
}

func placeForward(op Placer, o Operands, y []float64) {
	for k := range o.In {
		eachPlaced(op, k, o, func(out, in int) { y[out] = o.Values[k][in] })
	}
}

func placeBackward(op Placer, k int, o Operands, delta, gradient []float64) {
	eachPlaced(op, k, o, func(out, in int) { gradient[in] = delta[out] })
}
