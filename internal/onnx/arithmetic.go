package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/ops"
)

// gelu is a part of x·½·(erf(x/√2) + 1), whose factors the exporters multiply in different orders:
//
//	scale · x, if hasX · (erf(x/√2) + shift), if hasErf
type gelu struct {
	scale, shift float64
	hasX, hasErf bool
}

func (v value) asGELU() gelu {
	if v.gelu != nil {
		return *v.gelu
	}
	return gelu{scale: 1, hasX: true}
}

func isNear(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

var errArithmetic = errors.New("it is no part of a GELU, softplus, GroupNorm, bias or sum of branches, and is not " +
	"supported")

// arithmetic takes the nodes that mean something only as a part of a pattern.
func (r *reader) arithmetic(n node) (value, error) {
	x, y := n.inputs[0], n.input(1)
	if x.constant != nil && (n.OpType == "Add" || n.OpType == "Mul") {
		x, y = y, x
	}
	switch last := n.input(2); {
	case n.OpType == "Where": // x > 20 ? x : softplus(x)
		it := r.items[last.item]
		isSoftplusOfY := last.isWhole() && it.op == ops.Activation{Function: "softplus"} && it.inputs[0] == y.item
		if x.threshold && y.isWhole() && y.dims != nil && x.item == y.item && isSoftplusOfY {
			return last, nil
		}
	case x.dims == nil || x.pad+y.pad > 0 || x.threshold || y.threshold:
	case n.OpType == "Greater":
		if c := y.constant; x.isWhole() && c != nil && len(c.values) == 1 && c.values[0] >= 15 {
			x.threshold = true
			return x, nil
		}
	case n.OpType == "Add" && x.isWhole() && y.isWhole() && y.dims != nil:
		if !slices.Equal(x.dims, y.dims) || r.items[x.item].shape.AsImage() != r.items[y.item].shape.AsImage() {
			return x, fmt.Errorf("it adds %v to %v, and branches must have one shape", r.items[y.item].shape,
				r.items[x.item].shape)
		}
		return r.push(x, item{op: ops.Add{}, inputs: []int{y.item}}, x.dims...), nil
	case (n.OpType == "Add" || n.OpType == "Mul") && x.isWhole() && r.items[x.item].isGroupNorm() &&
		y.constant != nil && r.isMadeUp(n, y.constant):
		return x, nil
	case x.isWhole() && y.constant != nil && (len(y.constant.values) > 1 || n.OpType == "Add"):
		return r.byChannel(n, x, y.constant)
	default:
		return r.growGELU(n, x, y)
	}
	return x, errArithmetic
}

func (r *reader) growGELU(n node, x, y value) (value, error) {
	g, isScalar := x.asGELU(), y.constant != nil && len(y.constant.values) == 1
	switch other := y.asGELU(); {
	case n.OpType == "Erf" && !g.hasErf && isNear(g.scale, math.Sqrt2/2):
		g = gelu{scale: 1, hasErf: true}
	case n.OpType == "Mul" && isScalar:
		g.scale *= float64(y.constant.values[0])
	case n.OpType == "Div" && isScalar:
		g.scale /= float64(y.constant.values[0])
	case n.OpType == "Add" && isScalar && !g.hasX:
		g.shift += float64(y.constant.values[0]) / g.scale
	case n.OpType == "Mul" && slices.Equal(x.dims, y.dims) && x.item == y.item && g.hasX != other.hasX &&
		g.hasErf != other.hasErf:
		g = gelu{g.scale * other.scale, g.shift + other.shift, true, true}
	default:
		return x, errArithmetic
	}
	if g == (gelu{scale: 1, hasX: true}) { // as around a softplus whose β is 1
		return value{item: x.item, dims: x.dims}, nil
	}
	if g.hasX && g.hasErf && isNear(g.scale, 0.5) && isNear(g.shift, 1) {
		return r.activate(x, "gelu"), nil
	}
	x.gelu, x.madeBy = &g, n.label()
	return x, nil
}

// byChannel takes a constant as the scale or the bias of the layer before. That item stays as it is for any other
// reader.
func (r *reader) byChannel(n node, x value, c *constant) (_ value, err error) {
	it := r.items[x.item]
	after := len(x.dims) - 2 // the axes after the channels'
	if after < 0 || x.dims[1] != it.shape.Channels() || len(c.values) != x.dims[1] || len(c.dims) > len(x.dims) ||
		len(c.values) > 1 && (len(c.dims) <= after || c.dims[len(c.dims)-1-after] != x.dims[1]) {
		return x, errArithmetic
	}
	switch {
	case n.OpType == "Mul" && it.isGroupNorm() && it.weight == nil:
		err = r.setParameters(&it, n, &constant{[]int{len(c.values)}, c.values, c.name, c.isStored}, nil)
	case n.OpType == "Add" && it.weight != nil && (it.bias == nil || it.biasIsImplied):
		err = r.setBias(&it, c)
	default:
		return x, errArithmetic
	}
	r.items = append(r.items, it)
	return value{item: len(r.items) - 1, dims: x.dims}, err
}

func (it item) isGroupNorm() bool {
	_, is := it.op.(ops.GroupNorm)
	return is
}
