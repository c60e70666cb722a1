package onnx

import (
	"errors"
	"math"
	"slices"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
)

// Nodes whose inputs are all constants are worked out while the file is read.

var errComputed = errors.New("it computes on weights, or on shapes in a way that is not supported; " +
	"a layer must use its parameters as they are, so take out any pruning or weight norm")

func truth(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// formulas go value by value. Each has so many inputs.
var formulas = map[string]struct {
	inputs int
	of     func(x []float64) float64
}{
	"Neg":        {1, func(x []float64) float64 { return -x[0] }},
	"Sqrt":       {1, func(x []float64) float64 { return math.Sqrt(x[0]) }},
	"Reciprocal": {1, func(x []float64) float64 { return 1 / x[0] }},
	"Floor":      {1, func(x []float64) float64 { return math.Floor(x[0]) }},
	"Ceil":       {1, func(x []float64) float64 { return math.Ceil(x[0]) }},
	"Abs":        {1, func(x []float64) float64 { return math.Abs(x[0]) }},
	"Add":        {2, func(x []float64) float64 { return x[0] + x[1] }},
	"Sub":        {2, func(x []float64) float64 { return x[0] - x[1] }},
	"Mul":        {2, func(x []float64) float64 { return x[0] * x[1] }},
	"Div":        {2, func(x []float64) float64 { return x[0] / x[1] }},
	"Mod":        {2, func(x []float64) float64 { return x[0] - x[1]*math.Floor(x[0]/x[1]) }},
	"Pow":        {2, func(x []float64) float64 { return math.Pow(x[0], x[1]) }},
	"Max":        {2, slices.Max[[]float64]},
	"Min":        {2, slices.Min[[]float64]},
	"Equal":      {2, func(x []float64) float64 { return truth(x[0] == x[1]) }},
	"Where":      {3, func(x []float64) float64 { return x[2-int(truth(x[0] != 0))] }},
}

// fold works out such a node.
func (r *reader) fold(n node) (_ *constant, err error) {
	c, other := n.input(0).constant, n.input(1).constant
	switch n.OpType {
	case "Constant":
		return r.literal(n)
	case "Shape", "Size":
		dims := n.inputs[0].dims
		if c != nil {
			dims = c.dims
		}
		if n.OpType == "Size" {
			return vector([]int{product(dims)}).shaped(), nil
		}
		return vector(cut(dims, n.whole("start", 0), n.whole("end", maxRank))), nil
	case "Identity": // which is how the older exporter gives a second tensor of the same values
		same := *c
		same.name, same.copyOf = n.Output[0], c.name
		return &same, nil
	case "Cast":
		return r.cast(c, !isReal(n.whole("to", 0)))
	case "CastLike":
		return r.cast(c, other != nil && other.isWhole)
	case "Reshape", "Squeeze", "Unsqueeze", "Flatten":
		dims, err := n.reshape(c.dims)
		return c.shaped(dims...), err
	case "ConstantOfShape":
		if other, err = r.literal(n); err == nil && len(other.values) == 1 {
			return r.generate(other, c.wholes(), func([]int) float32 { return other.values[0] })
		}
	case "ReduceProd":
		if len(c.dims) == 1 && c.isWhole && isModest(c.wholes()) {
			return vector([]int{product(c.wholes())}).shaped([]int{1}[:min(max(n.whole("keepdims", 1), 0), 1)]...), nil
		}
	case "Range":
		return r.count(n)
	case "Expand", "Transpose", "Concat", "Gather", "Slice":
		return r.rearrange(n)
	}
	return r.calculate(n)
}

// isReal tells a type that has fractions.
func isReal(kind int) bool {
	return slices.Contains([]pb.TensorProto_DataType{pb.TensorProto_FLOAT, pb.TensorProto_DOUBLE,
		pb.TensorProto_FLOAT16, pb.TensorProto_BFLOAT16}, pb.TensorProto_DataType(kind))
}

func (r *reader) cast(c *constant, toWhole bool) (cast *constant, err error) {
	if cast = c.shaped(c.dims...); toWhole && !c.isWhole {
		cast, err = r.generate(c, c.dims, func(index []int) float32 { return float32(asWhole(c.at(index))) })
	}
	if err == nil {
		cast.isWhole = toWhole
	}
	return cast, err
}

// constants are a node's inputs, unless one is left out.
func (n node) constants() (all []*constant) {
	for _, input := range n.inputs {
		if input.constant == nil {
			return nil
		}
		all = append(all, input.constant)
	}
	return all
}

// madeFrom is the kind of a constant that is worked out from others. The last gives its type.
func madeFrom(inputs ...*constant) *constant {
	return &constant{isWhole: inputs[len(inputs)-1].isWhole, isComputed: slices.ContainsFunc(inputs,
		func(c *constant) bool { return c.isComputed || c.isStored && !c.isWhole })}
}

func (r *reader) calculate(n node) (*constant, error) {
	formula, inputs := formulas[n.OpType], n.constants()
	if formula.of == nil || len(inputs) != formula.inputs {
		return nil, errComputed
	}
	var shapes [][]int
	for _, input := range inputs {
		shapes = append(shapes, input.dims)
	}
	dims, err := broadcast(shapes...)
	if err != nil {
		return nil, err
	}
	kind, x := madeFrom(inputs...), make([]float64, len(inputs))
	kind.isWhole = kind.isWhole && inputs[0].isWhole
	return r.generate(kind, dims, func(index []int) float32 {
		for i, input := range inputs {
			x[i] = float64(input.at(index))
		}
		if kind.isWhole {
			return float32(math.Trunc(formula.of(x)))
		}
		return float32(formula.of(x))
	})
}

func (r *reader) count(n node) (*constant, error) {
	inputs := n.constants()
	if len(inputs) != 3 || slices.ContainsFunc(inputs, func(c *constant) bool { return len(c.values) != 1 }) {
		return nil, errComputed
	}
	start, step := inputs[0].values[0], inputs[2].values[0]
	length := asWhole(float32(math.Ceil(float64((inputs[1].values[0] - start) / step))))
	return r.generate(madeFrom(inputs...), []int{max(0, length)},
		func(index []int) float32 { return start + step*float32(index[0]) })
}
