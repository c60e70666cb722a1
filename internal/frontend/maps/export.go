package maps

import (
	"slices"

	"genbound/internal/onnx"
)

// Export adds the program to a file, and returns its vector.
func (p *Program) Export(w *onnx.Writer, images onnx.Value) onnx.Value {
	values := []onnx.Value{images}
	for _, s := range p.steps[1:] {
		values = append(values, p.exportStep(w, s, values[s.a], values[s.b]))
	}
	var groups []onnx.Value
	for _, group := range p.groups {
		groups = append(groups, w.Reshape(values[group], p.steps[group].Size()))
	}
	return w.Node("Concat", onnx.Attributes{"axis": 1}, groups...)
}

func (p *Program) exportStep(w *onnx.Writer, s step, a, b onnx.Value) onnx.Value {
	switch op := s.op.(type) {
	case filter:
		channels, bank, reach := p.steps[s.a].Channels(), op.bank, op.bank.Size/2
		framed := w.Node("Pad", onnx.Attributes{"mode": "edge"}, a, w.Ints(0, 0, reach, reach, 0, 0, reach, reach))
		filters := w.Floats(slices.Repeat(bank.Weights, channels), 2*bank.Wavelets*channels, 1, bank.Size, bank.Size)
		waves := w.Node("Conv", onnx.Attributes{"group": channels, "strides": []int{op.stride, op.stride}}, framed,
			filters)
		if !op.modulus {
			return waves
		}
		pairs := w.Reshape(waves, s.Channels(), 2, s.Positions())
		return w.Reshape(w.Op("Sqrt", w.Sum(w.Op("Mul", pairs, pairs), 2)), s.Dims()...)
	case resample:
		return Resampled(w, a, op.down, op.across)
	case mix:
		return w.Op("Conv", a, w.Floats(op.Values, op.Rows, op.Columns, 1, 1))
	case affine:
		return w.Op("Add", w.Op("Mul", a, w.Scalar(float64(op.factor))), w.Scalar(float64(op.shift)))
	}
	name := string(s.op.(arithmetic))
	if name == "Sqrt" || name == "Relu" {
		return w.Op(name, a)
	}
	return w.Op(name, a, b)
}

// Resampled is down·x·acrossᵀ in a file, over the last two axes.
func Resampled(w *onnx.Writer, x onnx.Value, down, across Matrix) onnx.Value {
	constant := func(m Matrix) onnx.Value { return w.Floats(m.Values, m.Rows, m.Columns) }
	return w.Op("MatMul", constant(down), w.Op("MatMul", x, w.Op("Transpose", constant(across))))
}
