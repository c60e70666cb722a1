package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"genbound/internal/ops"
)

// Arithmetic with a constant or a parameter, where it is no part of a layer.

// settled makes a node of the factor that a value was keeping in case it became part of a GELU.
func (r *reader) settled(x value) value {
	if x.gelu == nil || x.gelu.hasErf {
		return x
	}
	return r.scaled(value{item: x.item, dims: x.dims}, float32(x.gelu.scale))
}

func (r *reader) scaled(x value, factor float32) value {
	return r.push(x, item{op: ops.Constant{Times: ops.NewNumbers([]float32{factor}), Plus: "0"}}, x.dims...)
}

// withConstant takes x + c, x − c, x·c or x/c, or else c − x.
func (r *reader) withConstant(n node, x value, c *constant, isReversed bool) (value, error) {
	entries, err := r.entriesOf(x, c)
	switch {
	case err != nil:
		return x, err
	case r.owned[c.name]:
		return r.withParameter(n, x, c, entries)
	case len(entries.values) > ops.MaxNumbers:
		return x, fmt.Errorf("its constant has more than the limit of %d values", ops.MaxNumbers)
	}
	if len(r.owned) == 0 && (c.isComputed || r.isOwn(c)) { // it may have been a parameter
		r.Constants = append(r.Constants, cmp.Or(c.name, "the one in "+n.Name))
	}
	times, plus := slices.Repeat([]float32{1}, len(entries.values)), make([]float32, len(entries.values))
	for i, number := range entries.values {
		switch {
		case n.OpType == "Mul":
			times[i] = number
		case n.OpType == "Div":
			times[i] = 1 / number
		case n.OpType == "Add":
			plus[i] = number
		case isReversed:
			times[i], plus[i] = -1, number
		default:
			plus[i] = -number
		}
	}
	return r.fit(ops.Constant{Times: ops.NewNumbers(times), Plus: ops.NewNumbers(plus)}, x.dims, x)
}

// entriesOf is a constant with one entry, one for each of x's channels, or one for each of its values.
func (r *reader) entriesOf(x value, c *constant) (*constant, error) {
	example := append([]int{1}, x.dims[1:]...)
	if dims, err := broadcast(example, c.dims); err != nil || !slices.Equal(dims, example) || len(c.values) == 0 {
		return nil, fmt.Errorf("its constant of shape %v is not one for each example of %v", c.dims, x.dims)
	}
	ofChannels := len(c.dims) - (len(x.dims) - 1)
	if len(c.values) == 1 || len(x.dims) == 4 && ofChannels >= 0 && c.dims[ofChannels] == len(c.values) &&
		r.isAsItWasMade(x) {
		return c, nil
	}
	return r.generate(c, example, c.at)
}

func (r *reader) withParameter(n node, x value, c, entries *constant) (value, error) {
	if n.OpType != "Mul" && n.OpType != "Add" || len(entries.values) != len(c.values) || len(c.dims) == 0 {
		return x, fmt.Errorf("the parameter %.80q can only be added or multiplied by, with one value for each channel "+
			"or for each value", c.name)
	}
	op := ops.Affine{Dims: ops.NewShape(c.dims...), Scale: n.OpType == "Mul", Shift: n.OpType == "Add"}
	return r.push(x, item{op: op, weight: c, weightName: c.name}, x.dims...), nil
}
