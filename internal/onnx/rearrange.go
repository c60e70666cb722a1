package onnx

import "slices"

// rearrange works out a node that moves a constant's values.
func (r *reader) rearrange(n node) (*constant, error) {
	c, other := n.inputs[0].constant, n.input(1).constant
	axis, isAxis := axisOf(n.whole("axis", 0), len(c.dims))
	switch {
	case n.OpType == "Transpose":
		return r.transpose(c, n.wholes("perm", noInput))
	case n.OpType == "Slice":
		return r.slice(n, c)
	case n.OpType == "Concat" && isAxis && n.constants() != nil:
		return r.join(n.constants(), axis)
	case n.OpType == "Gather" && isAxis && other != nil:
		return r.gather(c, other, axis)
	case n.OpType == "Expand" && other != nil:
		dims, err := broadcast(c.dims, other.wholes())
		if err != nil {
			return nil, err
		}
		return r.generate(&constant{isWhole: c.isWhole, isComputed: c.isComputed}, dims, c.at)
	}
	return nil, errComputed
}

// axisOf counts a negative axis from the end.
func axisOf(axis, rank int) (_ int, exists bool) {
	if axis < 0 {
		axis += rank
	}
	return axis, axis >= 0 && axis < rank
}

// transpose reverses the axes, unless it is given their order.
func (r *reader) transpose(c *constant, order []int) (*constant, error) {
	var axes, dims []int
	for axis := range c.dims {
		axes = append(axes, axis)
	}
	if order == nil {
		order = slices.Clone(axes)
		slices.Reverse(order)
	}
	if !slices.Equal(slices.Sorted(slices.Values(order)), axes) {
		return nil, errDamaged
	}
	for _, axis := range order {
		dims = append(dims, c.dims[axis])
	}
	return r.generate(c, dims, func(index []int) float32 {
		for i, axis := range order {
			axes[axis] = index[i]
		}
		return c.at(axes)
	})
}

func (r *reader) join(parts []*constant, axis int) (*constant, error) {
	dims, firsts := slices.Clone(parts[0].dims), make([]int, len(parts))
	dims[axis] = 0
	for i, part := range parts {
		if len(part.dims) != len(dims) || !slices.Equal(part.dims[:axis], dims[:axis]) ||
			!slices.Equal(part.dims[axis+1:], dims[axis+1:]) {
			return nil, errDamaged
		}
		firsts[i], dims[axis] = dims[axis], dims[axis]+part.dims[axis]
	}
	return r.generate(madeFrom(parts...), dims, func(index []int) float32 {
		next, _ := slices.BinarySearch(firsts, index[axis]+1)
		within := slices.Clone(index)
		within[axis] -= firsts[next-1]
		return parts[next-1].at(within)
	})
}

func (r *reader) gather(c, places *constant, axis int) (*constant, error) {
	for _, place := range places.values {
		if _, exists := axisOf(asWhole(place), c.dims[axis]); !exists {
			return nil, errDamaged
		}
	}
	dims, end := slices.Concat(c.dims[:axis], places.dims, c.dims[axis+1:]), axis+len(places.dims)
	return r.generate(madeFrom(c), dims, func(index []int) float32 {
		place, _ := axisOf(asWhole(places.at(index[axis:end])), c.dims[axis])
		return c.at(slices.Concat(index[:axis], []int{place}, index[end:]))
	})
}

func (r *reader) slice(n node, c *constant) (*constant, error) {
	starts, ends, axes, steps := n.wholes("starts", 1), n.wholes("ends", 2), n.wholes("axes", 3), n.wholes("steps", 4)
	if len(ends) != len(starts) || axes != nil && len(axes) != len(starts) || steps != nil &&
		len(steps) != len(starts) {
		return nil, errDamaged
	}
	dims, firsts, strides := slices.Clone(c.dims), make([]int, len(c.dims)), slices.Repeat([]int{1}, len(c.dims))
	for i := range starts {
		axis, step := i, 1
		if axes != nil {
			axis = axes[i]
		}
		if steps != nil {
			step = steps[i]
		}
		axis, exists := axisOf(axis, len(dims))
		if !exists || step == 0 {
			return nil, errDamaged
		}
		backward := int(truth(step < 0))
		place := func(at int) int { // as in Python
			if at < 0 {
				at += c.dims[axis]
			}
			return min(max(at, -backward), c.dims[axis]-backward)
		}
		firsts[axis], strides[axis] = place(starts[i]), step
		dims[axis] = max(0, (place(ends[i])-firsts[axis]+step-1+2*backward)/step)
	}
	within := make([]int, len(dims))
	return r.generate(madeFrom(c), dims, func(index []int) float32 {
		for axis := range index {
			within[axis] = firsts[axis] + strides[axis]*index[axis]
		}
		return c.at(within)
	})
}
