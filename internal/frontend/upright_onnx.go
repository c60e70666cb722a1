package frontend

import "genbound/internal/onnx"

// Export follows [straighten], in float32.
func (u upright) Export(w *onnx.Writer, images onnx.Value) onnx.Value {
	height, width := u.image.Height(), u.image.Width()
	fromMiddle := func(side int, dims ...int) onnx.Value {
		places := make([]float32, side)
		for i := range places {
			places[i] = float32(i) - float32(side-1)/2
		}
		return w.Floats(places, dims...)
	}
	op := func(kind string) func(a, b onnx.Value) onnx.Value {
		return func(a, b onnx.Value) onnx.Value { return w.Op(kind, a, b) }
	}
	add, sub, mul, div := op("Add"), op("Sub"), op("Mul"), op("Div")
	y, x := fromMiddle(height, height, 1), fromMiddle(width, 1, width)
	mass := w.Sum(images, 1, 2, 3)
	hasMass := w.Op("Greater", mass, w.Scalar(0))
	shares := div(images, w.Op("Where", hasMass, mass, w.Scalar(1)))
	mean := func(of onnx.Value) onnx.Value { return w.Sum(mul(shares, of), 1, 2, 3) }
	my, mx := mean(y), mean(x)
	dy, dx, own := sub(y, my), sub(x, mx), w.Scalar(ownVariance)
	yy, xx, xy := add(mean(mul(dy, dy)), own), add(mean(mul(dx, dx)), own), mean(mul(dy, dx))
	slant, one := div(xy, yy), w.Scalar(1)
	stepY := w.Op("Min", one, div(w.Op("Sqrt", yy), w.Scalar(spread*float64(height))))
	unslanted := w.Op("Sqrt", sub(xx, mul(slant, xy)))
	stepX := w.Op("Min", one, w.Op("Sqrt", div(mul(stepY, unslanted), w.Scalar(spread*float64(width)))))
	down := mul(stepY, y)
	across := add(mul(stepX, x), mul(slant, down))

	// The grid has a place from −1 to 1 across and one down, for each pixel.
	place := func(offset, centre onnx.Value, side int) onnx.Value {
		scaled := mul(add(offset, centre), w.Scalar(2/float64(max(1, side-1))))
		return w.Reshape(w.Op("Expand", scaled, w.Ints(1, 1, height, width)), height, width, 1)
	}
	grid := w.Node("Concat", onnx.Attributes{"axis": 3}, place(across, mx, width), place(down, my, height))
	straight := w.Node("GridSample", onnx.Attributes{"align_corners": 1, "padding_mode": "border"}, images, grid)
	return u.FrontEnd.Export(w, w.Op("Where", hasMass, straight, images))
}
