package onnx

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/ops"
)

// Network adds a model's nodes, and returns its outputs as a vector for each example.
func (w *Writer) Network(g *ops.Graph, weights map[string]*tensor.Dense, input Value) (Value, error) {
	values := []Value{w.Reshape(input, g.Input.Dims()...)}
	for _, node := range g.Nodes {
		n := writtenNode{Writer: w, x: values[node.Inputs[0]], in: g.Shape(node.Inputs[0])}
		for _, input := range node.Inputs[1:] {
			n.others = append(n.others, values[input])
		}
		for _, param := range node.Params {
			n.others = append(n.others, w.Named("/"+param.Name, weights[param.Name].Float32s(), param.Dims...))
		}
		output := n.write(node.Op)
		if output == "" {
			return "", fmt.Errorf("layer %s (%v) has no form in ONNX", node.Name, node.Op)
		}
		values = append(values, output)
	}
	return w.Reshape(values[g.Output()], g.Shape(g.Output()).Size()), nil
}

// writtenNode is a model's node on its way into a file.
type writtenNode struct {
	*Writer
	x      Value
	in     ops.Shape
	others []Value // its further inputs, and then its parameters
}

// write returns nothing for an operation that it does not know.
func (n writtenNode) write(op ops.Op) Value {
	with := func(first Value) []Value { return append([]Value{first}, n.others...) }
	switch op := op.(type) {
	case ops.Dense:
		return n.Node("Gemm", Attributes{"transB": 1}, with(n.Reshape(n.x, n.in.Size()))...)
	case ops.Conv:
		return n.Node("Conv", windowAttributes(op.Window), with(n.x)...)
	case ops.MaxPool:
		return n.Node("MaxPool", windowAttributes(op.Window), n.x)
	case ops.MeanPool:
		if op == (ops.MeanPool{}) {
			return n.Op("GlobalAveragePool", n.x)
		}
		attributes := windowAttributes(op.Window)
		if op.CountsPad {
			attributes["count_include_pad"] = 1
		}
		return n.Node("AveragePool", attributes, n.x)
	case ops.Add:
		return n.Op("Add", n.x, n.Reshape(n.others[0], n.in.Dims()...))
	case ops.Activation:
		return n.activation(op.Function)
	case ops.GroupNorm:
		byChannel := slices.Repeat([]int{1}, len(n.in.Dims()))
		byChannel[0] = n.in.Channels()
		return n.norm(op.Groups, op.Epsilon, byChannel)
	case ops.LayerNorm:
		return n.norm(1, op.Epsilon, n.in.Dims())
	}
	return ""
}

func windowAttributes(w ops.Window) Attributes {
	return Attributes{
		"kernel_shape": []int{w.Size, w.Size}, "strides": []int{w.Stride, w.Stride},
		"pads": slices.Repeat([]int{w.Pad}, 4),
	}
}

func (n writtenNode) activation(function string) Value {
	if function == "gelu" { // x·½·(erf(x/√2) + 1)
		erf := n.Op("Erf", n.Op("Div", n.x, n.Scalar(math.Sqrt2)))
		return n.Op("Mul", n.Op("Mul", n.x, n.Op("Add", erf, n.Scalar(1))), n.Scalar(0.5))
	}
	if kind, isKnown := map[string]string{"relu": "Relu", "tanh": "Tanh", "softplus": "Softplus"}[function]; isKnown {
		return n.Op(kind, n.x)
	}
	return ""
}

// norm normalises groups of equal length, and then applies any scale and shift in the given shape.
func (n writtenNode) norm(groups int, epsilon float64, paramDims []int) Value {
	ones, zeros := n.Floats(slices.Repeat([]float32{1}, groups), groups), n.Floats(make([]float32, groups), groups)
	y := n.Node("InstanceNormalization", Attributes{"epsilon": epsilon}, n.Reshape(n.x, groups, n.in.Size()/groups),
		ones, zeros)
	y = n.Reshape(y, n.in.Dims()...)
	for i, param := range n.others {
		y = n.Op([]string{"Mul", "Add"}[i], y, n.Op("Reshape", param, n.Ints(paramDims...)))
	}
	return y
}
