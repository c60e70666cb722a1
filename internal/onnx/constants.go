package onnx

import (
	"errors"
	"fmt"
	"slices"
)

// constant is a weight, or a part of the arithmetic on shapes that the exporters leave in a graph.
type constant struct {
	dims   []int
	values []float32
	name   string // of the tensor that it is a rearrangement of
	// isStored says that this tensor is one of the file's initializers, and isComputed that it was worked out from
	// such.
	isStored, isComputed bool
	isWhole              bool   // its type is one of whole numbers, or of truth values
	copyOf               string // the initializer that the older exporter found to have the same values
}

func vector(list []int) *constant {
	c := &constant{dims: []int{len(list)}, isWhole: true}
	for _, number := range list {
		c.values = append(c.values, float32(number))
	}
	return c
}

// shaped is the constant with other dims.
func (c *constant) shaped(dims ...int) *constant {
	shaped := *c
	shaped.dims = dims
	return &shaped
}

func (c *constant) flat() *constant { return c.shaped(len(c.values)) }

// wholes are the values of a list of sizes or axes. A longer list is cut to a length that still fits no shape.
func (c *constant) wholes() (list []int) {
	for _, number := range c.values[:min(len(c.values), 2*maxRank+1)] {
		list = append(list, asWhole(number))
	}
	return list
}

func asWhole(number float32) int {
	if number != number {
		return 0
	}
	return int(max(-maxSize, min(number, maxSize)))
}

func (c *constant) isAll(number float32) bool {
	return !slices.ContainsFunc(c.values, func(v float32) bool { return v != number })
}

func (c *constant) isUniform() bool { return len(c.values) == 0 || c.isAll(c.values[0]) }

// generate makes a constant like c, with a value for each index into the given dims.
func (r *reader) generate(c *constant, dims []int, value func(index []int) float32) (*constant, error) {
	count, err := r.claim(dims, freeValues+valuesPerStored*r.held)
	if err != nil {
		return nil, err
	}
	made, index := c.shaped(dims...), make([]int, len(dims))
	made.values = make([]float32, count)
	for i := range made.values {
		made.values[i] = value(index)
		for axis := len(dims) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < dims[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return made, nil
}

// at is the value at an index, which may have more axes than the constant. As in NumPy, the last axes go together, and
// one of length 1 serves every place.
func (c *constant) at(index []int) float32 {
	offset := 0
	for axis, dim := range c.dims {
		offset = offset*dim + min(index[len(index)-len(c.dims)+axis], dim-1)
	}
	return c.values[offset]
}

// broadcast is the shape of arithmetic on arrays of the given shapes.
func broadcast(shapes ...[]int) (dims []int, err error) {
	for _, shape := range shapes {
		dims = append(slices.Repeat([]int{1}, max(0, len(shape)-len(dims))), dims...)
		for axis, dim := range shape {
			switch own := &dims[len(dims)-len(shape)+axis]; {
			case *own == 1:
				*own = dim
			case dim != 1 && dim != *own:
				return nil, fmt.Errorf("the shapes %.80s do not go together", fmt.Sprint(shapes))
			}
		}
	}
	return dims, nil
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
	case n.attribute("value_int") != nil:
		return vector([]int{n.whole("value_int", 0)}).shaped(), nil
	case n.OpType == "Constant" && n.attribute("value_float") == nil:
		return nil, errors.New("only a constant of numbers, stored densely, is supported")
	}
	return &constant{values: []float32{n.real("value_float", 0)}}, nil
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
