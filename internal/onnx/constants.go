package onnx

import (
	"errors"
	"fmt"
	"slices"
)

// constant is a weight, or a part of the arithmetic on shapes that the exporters leave in a graph.
type constant struct {
	dims     []int
	values   []float32
	name     string // of the tensor that it is a rearrangement of
	isStored bool   // that tensor is one of the file's initializers
}

func vector(list []int) *constant {
	c := &constant{dims: []int{len(list)}}
	for _, number := range list {
		c.values = append(c.values, float32(number))
	}
	return c
}

// wholes are the values of a list of sizes or axes. A longer list is cut to a length that still fits no shape.
func (c *constant) wholes() (list []int) {
	for _, number := range c.values[:min(len(c.values), 2*maxRank+1)] {
		list = append(list, int(max(-maxSize, min(number, maxSize))))
	}
	return list
}

func (c *constant) isAll(number float32) bool {
	return !slices.ContainsFunc(c.values, func(v float32) bool { return v != number })
}

func (c *constant) isUniform() bool { return len(c.values) == 0 || c.isAll(c.values[0]) }

func (r *reader) transposed(c *constant) (*constant, error) {
	if _, err := r.claim(c.dims); err != nil {
		return nil, err
	}
	t := &constant{[]int{c.dims[1], c.dims[0]}, make([]float32, len(c.values)), c.name, c.isStored}
	for i, number := range c.values {
		t.values[i%c.dims[1]*c.dims[0]+i/c.dims[1]] = number
	}
	return t, nil
}

func (r *reader) filled(dims []int, number float32) (*constant, error) {
	count, err := r.claim(dims)
	return &constant{dims: dims, values: slices.Repeat([]float32{number}, count)}, err
}

var errComputed = errors.New("it computes on weights, or on shapes in a way that is not supported; " +
	"a layer must use its parameters as they are")

// fold works out a node whose inputs are constants.
func (r *reader) fold(n node) (_ *constant, err error) {
	c, other := n.input(0).constant, n.input(1).constant
	switch n.OpType {
	case "Constant":
		return r.literal(n)
	case "Shape":
		dims := n.inputs[0].dims
		if c != nil {
			dims = c.dims
		}
		return vector(cut(dims, n.whole("start", 0), n.whole("end", maxRank))), nil
	case "Identity": // which is how the older exporter gives a second tensor of the same values
		return &constant{c.dims, c.values, n.Output[0], c.isStored}, nil
	case "Cast", "CastLike":
		return c, nil
	case "Reshape", "Squeeze", "Unsqueeze", "Flatten":
		reshaped := *c
		reshaped.dims, err = n.reshape(c.dims)
		return &reshaped, err
	case "Transpose":
		if order := n.wholes("perm", noInput); len(c.dims) == 2 && !slices.Equal(order, []int{0, 1}) {
			return r.transposed(c)
		}
	case "ConstantOfShape":
		if other, err = r.literal(n); err == nil && len(other.values) == 1 {
			return r.filled(c.wholes(), other.values[0])
		}
	case "Expand":
		if other != nil && len(c.values) == 1 {
			return r.filled(other.wholes(), c.values[0])
		}
	}
	if list, known := n.foldList(); known {
		return list, nil
	}
	return nil, errComputed
}

func (r *reader) literal(n node) (*constant, error) {
	switch {
	case n.attribute("value") != nil:
		return r.decode(n.attribute("value").GetT())
	case n.attribute("value_ints") != nil:
		return vector(n.wholes("value_ints", noInput)), nil
	case n.attribute("value_floats") != nil:
		list := n.attribute("value_floats").Floats
		return &constant{dims: []int{len(list)}, values: list}, nil
	case n.OpType == "Constant" && n.attribute("value_float") == nil && n.attribute("value_int") == nil:
		return nil, errors.New("only a constant of numbers, stored densely, is supported")
	}
	return &constant{values: []float32{n.real("value_float", float32(n.whole("value_int", 0)))}}, nil
}

// foldList works on the short lists of whole numbers that shapes are made from.
func (n node) foldList() (_ *constant, known bool) {
	var lists [][]int
	for _, input := range n.inputs {
		c := input.constant
		if c == nil || len(c.dims) > 1 || len(c.values) > maxRank || slices.ContainsFunc(c.values, isFraction) {
			return nil, false
		}
		lists = append(lists, c.wholes())
	}
	if n.OpType == "Concat" {
		return vector(slices.Concat(lists...)), true
	}
	if len(lists) < 2 || slices.ContainsFunc(lists[1:], func(list []int) bool { return len(list) != 1 }) {
		return nil, false
	}
	first, second := lists[0], lists[1][0]
	switch {
	case n.OpType == "Gather" && second >= -len(first) && second < len(first):
		return &constant{dims: n.inputs[1].constant.dims,
			values: []float32{float32(first[(second+len(first))%len(first)])}}, true
	case n.OpType == "Slice" && len(lists) > 2 && (len(lists) < 5 || lists[4][0] == 1):
		return vector(cut(first, second, lists[2][0])), true
	case len(first) != 1:
	case n.OpType == "Range" && len(lists) == 3 && lists[2][0] == 1 && second-first[0] <= maxRank:
		var counted []int
		for i := first[0]; i < second; i++ {
			counted = append(counted, i)
		}
		return vector(counted), true
	case n.OpType == "Add" || n.OpType == "Sub" || n.OpType == "Mul":
		number := map[string]int{"Add": first[0] + second, "Sub": first[0] - second, "Mul": first[0] * second}[n.OpType]
		return &constant{dims: n.inputs[0].constant.dims, values: []float32{float32(number)}}, true
	}
	return nil, false
}

func isFraction(number float32) bool {
	return number > -maxSize && number < maxSize && number != float32(int(number))
}

// cut is list[start:end] as in Python.
func cut(list []int, start, end int) []int {
	place := func(i int) int {
		if i < 0 {
			i += len(list)
		}
		return max(0, min(i, len(list)))
	}
	return list[place(start):max(place(start), place(end))]
}

// reshape gives the shape after a node that moves no value.
func (n node) reshape(dims []int) (result []int, err error) {
	axes := n.wholes("axes", 1)
	isListed := func(axis, rank int) bool { return slices.Contains(axes, axis) || slices.Contains(axes, axis-rank) }
	switch n.OpType {
	case "Flatten":
		result = []int{product(cut(dims, 0, n.whole("axis", 1))), product(cut(dims, n.whole("axis", 1), maxRank))}
	case "Squeeze":
		for axis, dim := range dims {
			if dim != 1 || axes != nil && !isListed(axis, len(dims)) {
				result = append(result, dim)
			}
		}
	case "Unsqueeze":
		for rest, rank := dims, len(dims)+len(axes); len(result) < rank; {
			if isListed(len(result), rank) || len(rest) == 0 {
				result = append(result, 1)
			} else {
				result, rest = append(result, rest[0]), rest[1:]
			}
		}
	default:
		result = n.wholes("shape", 1)
		for axis, dim := range result {
			if dim == 0 && axis < len(dims) && n.whole("allowzero", 0) == 0 {
				result[axis] = dims[axis]
			}
		}
		if free := slices.Index(result, -1); free >= 0 && isModest(result) && product(result) < 0 {
			result[free] = product(dims) / -product(result)
		}
	}
	if len(result) > maxRank || slices.Min(append(result, 0)) < 0 || !isModest(result) ||
		product(result) != product(dims) {
		return nil, fmt.Errorf("it cannot make the shape %.60s from %v", fmt.Sprint(result), dims)
	}
	return result, nil
}
