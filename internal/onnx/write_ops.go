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
			values := param.Frozen
			if values == nil {
				values = weights[param.Name].Float32s()
			}
			n.others = append(n.others, w.Named("/"+param.Name, values, param.Dims...))
		}
		n.shapes = g.Shapes(node.Inputs)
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
	shapes []ops.Shape // of all its inputs
	others []Value     // its further inputs, and then its parameters
}

// write returns nothing for an operation that it does not know.
func (n writtenNode) write(op ops.Op) Value {
	with := func(first Value) []Value { return append([]Value{first}, n.others...) }
	switch op := op.(type) {
	case ops.Dense:
		return n.Node("Gemm", Attributes{"transB": 1}, with(n.Reshape(n.x, n.in.Size()))...)
	case ops.Conv:
		return n.Node("Conv", windowAttributes(op.Window), with(n.x)...)
	case ops.GroupedConv:
		attributes := windowAttributes(op.Conv.Window)
		attributes["group"] = op.Groups
		return n.Node("Conv", attributes, with(n.x)...)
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
	case ops.Mul:
		return n.Op("Mul", n.x, n.Reshape(n.others[0], n.entryDims(n.shapes[1].Size())...))
	case ops.Concat:
		whole, places := op.Places(n.shapes)
		joined := n.Node("Concat", Attributes{"axis": 1}, n.Reshape(n.x, places[0].Image.Dims()...),
			n.Reshape(n.others[0], places[1].Image.Dims()...))
		if out, _, _ := op.Fit(n.shapes); out != whole {
			return n.Reshape(joined, out.Dims()...)
		}
		return joined
	case ops.Pad:
		return n.Op("Pad", n.x, n.Ints(0, 0, op.Top, op.Left, 0, 0, op.Bottom, op.Right))
	case ops.Dropout:
		return n.x
	case ops.Scaler:
		return n.scaling(op.Scaling(n.in))
	case ops.Activation:
		return n.activation(op)
	case ops.GroupNorm:
		return n.norm(op.Groups, op.Epsilon, n.entryDims(n.in.Channels()))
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

// entryDims are those of a tensor with so many entries: one for each value, one for each channel, or one.
func (n writtenNode) entryDims(entries int) []int {
	if entries == n.in.Size() {
		return n.in.Dims()
	}
	return append([]int{entries}, slices.Repeat([]int{1}, len(n.in.Dims())-1)...)
}

func (n writtenNode) scaling(s ops.Scaling) Value {
	y, dims, kinds := n.x, n.entryDims(s.Period), []string{"Mul", "Add"}
	if s.Times != nil {
		y = n.Op("Add", n.Op("Mul", y, n.Floats(s.Times, dims...)), n.Floats(s.Plus, dims...))
	}
	if !s.Scale {
		kinds = kinds[1:]
	}
	for i, param := range n.others {
		y = n.Op(kinds[i], y, n.Op("Reshape", param, n.Ints(dims...)))
	}
	return y
}

func (n writtenNode) activation(op ops.Activation) Value {
	switch op.Function {
	case "gelu": // x·½·(erf(x/√2) + 1)
		erf := n.Op("Erf", n.Op("Div", n.x, n.Scalar(math.Sqrt2)))
		return n.Op("Mul", n.Op("Mul", n.x, n.Op("Add", erf, n.Scalar(1))), n.Scalar(0.5))
	case "silu":
		return n.Op("Mul", n.x, n.Op("Sigmoid", n.x))
	case "relu6":
		return n.Op("Clip", n.x, n.Scalar(0), n.Scalar(6))
	case "hardsigmoid":
		return n.Node("HardSigmoid", Attributes{"alpha": 1. / 6}, n.x)
	}
	for kind, function := range functions {
		if function == op.Function && op.Alpha > 0 {
			return n.Node(kind, Attributes{"alpha": op.Alpha}, n.x)
		} else if function == op.Function {
			return n.Op(kind, n.x)
		}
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
