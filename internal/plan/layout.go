package plan

import (
	"slices"

	"gorgonia.org/tensor"
)

// Parameter is one named tensor inside the parameter vector.
type Parameter struct {
	Name   string
	Dims   []int // as in PyTorch
	Offset int
	FanIn  int // of its layer
	// Row is the shape of one unit's weights, which the vector holds with channels innermost.
	// A bias has rows of one value.
	Row Shape
	// IsScale tells the factors of a Norm, which start as 1, and IsShift its biases, which start as 0.
	IsScale, IsShift bool
}

// Size is the number of values.
func (p Parameter) Size() int { return p.Dims[0] * p.Row.Size() }

// IsBias tells a bias from a weight.
func (p Parameter) IsBias() bool { return len(p.Dims) == 1 && !p.IsScale }

// AddParameter appends a layer's weight or bias to the parameter vector, and returns its offset.
func (p *Plan) AddParameter(name string, dims []int, layer *Layer) int {
	parameter := Parameter{Name: name, Dims: slices.Clone(dims), Offset: p.Size, FanIn: layer.FanIn(), Row: layer.In}
	switch {
	case layer.Kind == Norm:
		parameter.Row, parameter.IsScale, parameter.IsShift = Shape{1, 1, 1}, layer.Weight == NoBias, layer.Weight != NoBias
	case parameter.IsBias():
		parameter.Row = Shape{1, 1, 1}
	case layer.Kind == Conv:
		parameter.Row.Height, parameter.Row.Width = layer.Filter.Size, layer.Filter.Size
	}
	p.Parameters, p.Size = append(p.Parameters, parameter), p.Size+parameter.Size()
	return parameter.Offset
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

// ChannelsLast copies images of the given shape from [C][H][W] order to [H][W][C].
func ChannelsLast(dst, src []float32, shape Shape) {
	transposeEach(dst, src, shape.Channels, shape.Positions())
}

// ChannelsFirst undoes [ChannelsLast].
func ChannelsFirst(dst, src []float32, shape Shape) {
	transposeEach(dst, src, shape.Positions(), shape.Channels)
}

func transposeEach(dst, src []float32, rows, columns int) {
	if rows == 1 || columns == 1 {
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
