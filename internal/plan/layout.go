package plan

import (
	"gorgonia.org/tensor"

	"genbound/internal/ops"
)

// Parameter is a tensor at its place in the parameter vector.
type Parameter struct {
	ops.Param
	Offset int
}

// AddParameters appends a layer's parameters to the parameter vector, and what is frozen or constant to [Plan.Fixed].
func (p *Plan) AddParameters(layer *Layer, params []ops.Param) {
	offsets := []int{Absent, Absent}
	for i, param := range params {
		if layer.Frozen = param.Frozen != nil; layer.Frozen {
			offsets[i] = p.addFixed(param.Frozen, param.Row)
			continue
		}
		offsets[i] = p.Size
		p.Parameters, p.Size = append(p.Parameters, Parameter{param, p.Size}), p.Size+param.Size()
	}
	layer.Params, layer.Weight, layer.Bias, layer.Times, layer.Plus = params, offsets[0], offsets[1], Absent, Absent
	if scaler, scales := layer.Op.(ops.Scaler); scales {
		if s := scaler.Scaling(layer.In); s.Times != nil {
			layer.Times, layer.Plus = p.addFixed(s.Times, s.Row(layer.In)), p.addFixed(s.Plus, s.Row(layer.In))
		}
	}
	p.Fixed = append(p.Fixed, make([]float32, -len(p.Fixed)&3)...) // so that a GPU can read four values at once
}

// addFixed returns the offset of some values.
func (p *Plan) addFixed(values []float32, row ops.Shape) int {
	offset := len(p.Fixed)
	p.Fixed = append(p.Fixed, values...)
	ChannelsLast(p.Fixed[offset:], values, row)
	return offset
}

// Flatten lays tensors that fit the model out as a parameter vector.
func (p *Plan) Flatten(tensors map[string]*tensor.Dense) []float32 {
	vector := make([]float32, p.Size)
	for _, parameter := range p.Parameters {
		ChannelsLast(vector[parameter.Offset:], tensors[parameter.Name].Float32s(), parameter.Row)
	}
	return vector
}

// Unflatten undoes [Plan.Flatten].
func (p *Plan) Unflatten(vector []float32) map[string]*tensor.Dense {
	tensors := map[string]*tensor.Dense{}
	for _, parameter := range p.Parameters {
		values := make([]float32, parameter.Size())
		ChannelsFirst(values, vector[parameter.Offset:][:len(values)], parameter.Row)
		tensors[parameter.Name] = tensor.New(tensor.WithShape(parameter.Dims...), tensor.WithBacking(values))
	}
	return tensors
}

// ChannelsLast copies examples of the given shape from PyTorch's order to the devices'. Only images differ: they go
// from [C][H][W] to [H][W][C].
func ChannelsLast(dst, src []float32, shape ops.Shape) {
	transposeEach(dst, src, shape, shape.Channels(), shape.Positions())
}

// ChannelsFirst undoes [ChannelsLast].
func ChannelsFirst(dst, src []float32, shape ops.Shape) {
	transposeEach(dst, src, shape, shape.Positions(), shape.Channels())
}

func transposeEach(dst, src []float32, shape ops.Shape, rows, columns int) {
	if !shape.IsImage() || rows == 1 || columns == 1 {
		copy(dst, src)
		return
	}
	for start := 0; start < len(src); start += rows * columns {
		for r := range rows {
			for c, value := range src[start+r*columns:][:columns] {
				dst[start+c*rows+r] = value
			}
		}
	}
}
