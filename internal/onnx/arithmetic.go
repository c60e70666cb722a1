package onnx

import (
	"errors"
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

var errArithmetic = errors.New("it is no part of a GELU or a softplus, and is not supported")

// arithmetic takes a node that goes value by value, and may be a part of a pattern.
func (r *reader) arithmetic(n node) (value, error) {
	x, y := n.inputs[0], n.input(1)
	isReversed := x.constant != nil && n.OpType != "Where"
	if isReversed {
		x, y = y, x
	}
	hasErf := n.OpType == "Erf" || x.asGELU().hasErf || y.asGELU().hasErf
	switch c, last := y.constant, n.input(2); {
	case n.OpType == "Where": // x > 20 ? x : softplus(x)
		it := r.items[last.item]
		isSoftplusOfY := last.isWhole() && it.op == ops.NewActivation("softplus") && it.inputs[0] == y.item
		if x.threshold && y.isWhole() && y.dims != nil && x.item == y.item && isSoftplusOfY {
			return last, nil
		}
	case x.dims == nil || x.threshold || y.threshold || isReversed && (n.OpType == "Div" || n.OpType == "Greater"):
	case n.OpType == "Greater":
		if x.isWhole() && c != nil && len(c.values) == 1 && c.values[0] >= 15 {
			x.threshold = true
			return x, nil
		}
	case y.dims != nil && !hasErf:
		return r.meet(n, r.settled(x), r.settled(y))
	case x.isExpanded || y.isExpanded:
	case hasErf:
		return r.growGELU(n, x, y)
	case c == nil:
		return x, errDamaged
	case (n.OpType == "Add" || n.OpType == "Mul") && x.isWhole() && r.items[x.item].isGroupNorm() && r.isMadeUp(n, c):
		return x, nil
	case (n.OpType == "Mul" || n.OpType == "Div") && len(c.values) == 1 && len(c.dims) <= len(x.dims) &&
		!r.owned[c.name] && (len(r.owned) > 0 || !r.isOwn(c)):
		return r.growGELU(n, x, y)
	case x.isWhole() && r.completes(n, x, c):
		return r.complete(n, x, c)
	default:
		return r.withConstant(n, r.settled(x), c, isReversed)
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

// completes tells a constant that is the scale or the bias of the layer before.
func (r *reader) completes(n node, x value, c *constant) bool {
	it := r.items[x.item]
	after := len(x.dims) - 2 // the axes after the channels'
	if after < 0 || x.dims[1] != it.shape.Channels() || len(c.values) != x.dims[1] || len(c.dims) > len(x.dims) ||
		len(c.values) > 1 && (len(c.dims) <= after || c.dims[len(c.dims)-1-after] != x.dims[1]) {
		return false
	}
	if n.OpType == "Mul" {
		return it.isGroupNorm() && it.weight == nil
	}
	_, isLayer := it.op.(withParams)
	return n.OpType == "Add" && isLayer && it.weight != nil && (it.bias == nil || it.biasIsImplied) &&
		(len(r.owned) == 0 || r.owned[c.name] || r.owned[it.standardBiasName()])
}

// complete gives it to that layer. The item stays as it is for any other reader.
func (r *reader) complete(n node, x value, c *constant) (_ value, err error) {
	it := r.items[x.item]
	if n.OpType == "Mul" {
		err = r.setParameters(&it, n, c.flat(), nil)
	} else {
		err = r.setBias(&it, c)
	}
	r.items = append(r.items, it)
	return value{item: len(r.items) - 1, dims: x.dims}, err
}

func (it item) isGroupNorm() bool {
	_, is := it.op.(ops.GroupNorm)
	return is
}
