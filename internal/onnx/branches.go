package onnx

import (
	"errors"
	"fmt"
	"slices"

	"genbound/internal/ops"
)

// Nodes in which branches meet.

// isAsItWasMade tells a value that no view has given another shape, but for axes of length 1.
func (r *reader) isAsItWasMade(x value) bool {
	return shapeOf(x.dims).AsImage() == r.items[x.item].shape.AsImage()
}

func (r *reader) meet(n node, x, y value) (value, error) {
	switch n.OpType {
	case "Mul":
		return r.multiply(x, y)
	case "Sub":
		y = r.scaled(y, -1)
	case "Div":
		return x, errors.New("it divides one branch by another, which is not supported")
	}
	if !slices.Equal(x.dims, y.dims) || !x.isWhole() || !y.isWhole() {
		return x, fmt.Errorf("it adds %v to %v, and branches must have one shape", y.dims, x.dims)
	}
	return r.fit(ops.Add{}, x.dims, x, y)
}

func (r *reader) multiply(x, y value) (value, error) {
	if slices.Equal(x.dims, y.dims) && x.isWhole() && y.isWhole() {
		for _, pair := range [][2]value{{x, y}, {y, x}} {
			if gate := r.items[pair[1].item]; gated[gate.op] != "" && gate.inputs[0] == pair[0].item {
				return r.activate(pair[0], gated[gate.op]), nil
			}
		}
		if r.items[x.item].shape.IsStoredLike(r.items[y.item].shape) {
			return r.fit(ops.Mul{}, x.dims, x, y)
		}
	}
	if product(x.dims) < product(y.dims) {
		x, y = y, x
	}
	if len(x.dims) != 4 || !slices.Equal(y.dims, []int{x.dims[0], x.dims[1], 1, 1}) || !x.isWhole() ||
		!r.isAsItWasMade(x) {
		return x, fmt.Errorf("it multiplies %v by %v, which must have the same shape or one value for each channel",
			x.dims, y.dims)
	}
	return r.fit(ops.Mul{}, x.dims, x, y)
}

// concatenate joins two branches at a time. A DenseNet joins ever longer lists of the same ones, so each pair is joined
// once.
func (r *reader) concatenate(n node) (x value, err error) {
	for i, next := range n.inputs {
		axis, _ := axisOf(n.whole("axis", 0), len(next.dims))
		if !next.isWhole() || axis != 1 || len(next.dims) != 2 && (len(next.dims) != 4 || !r.isAsItWasMade(next)) ||
			i > 0 && !slices.Equal(next.dims[2:], x.dims[2:]) {
			return x, errors.New("only branches can be joined, and along their channels")
		}
		if i == 0 {
			x = next
			continue
		}
		pair, dims := [2]int{x.item, next.item}, slices.Clone(x.dims)
		if dims[1] += next.dims[1]; r.joined[pair] == 0 {
			if x, err = r.fit(ops.Concat{}, dims, x, next); err != nil {
				return x, err
			}
			r.joined[pair] = x.item
		}
		x = value{item: r.joined[pair], dims: dims}
	}
	return x, nil
}
