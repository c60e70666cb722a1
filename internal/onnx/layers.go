package onnx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "github.com/advancedclimatesystems/gonnx/onnx"

	"genbound/internal/ops"
)

var errUnsupported = errors.New("it is not supported. A model may have Linear and Conv2d, pools, GroupNorm, " +
	"LayerNorm and BatchNorm, the usual activations, dropout, padding with zeros, flattening, arithmetic with " +
	"constants, and branches that are added, multiplied or joined")

// apply takes a node that depends on the images.
func (r *reader) apply(n node, isLast bool) (value, error) {
	if slices.Contains([]string{"Add", "Sub", "Mul", "Div", "Erf", "Greater", "Where"}, n.OpType) {
		return r.arithmetic(n)
	}
	for i, input := range n.inputs {
		if n.inputs[i] = r.settled(input); n.inputs[i].gelu != nil {
			return input, fmt.Errorf("its input is from %s: %w", input.madeBy, errArithmetic)
		}
	}
	x := n.inputs[0]
	switch {
	case n.OpType == "Concat":
		return r.concatenate(n)
	case n.OpType == "CastLike" && n.input(1).dims != nil:
		return x, nil
	case !x.isWhole() || slices.ContainsFunc(n.inputs[1:], func(v value) bool { return v.dims != nil }):
		return x, errUnsupported
	case functions[n.OpType] != "":
		return r.activation(n, x)
	}
	switch n.OpType {
	case "Identity":
		return x, nil
	case "Cast":
		if to := pb.TensorProto_DataType(n.whole("to", 0)); to != pb.TensorProto_FLOAT && to != pb.TensorProto_DOUBLE {
			return x, fmt.Errorf("it casts to %v, and everything here is float32; export the model in that", to)
		}
		return x, nil
	case "Expand": // a gate is multiplied by as it is
		x.isExpanded = true
		return x, nil
	case "Dropout":
		return r.dropout(n, x)
	case "LogSoftmax", "Softmax":
		if axis := n.whole("axis", 1); !isLast || len(x.dims) != 2 || axis != 1 && axis != -1 {
			return x, errors.New("a softmax is supported only at the model's end, over its classes; take this out")
		}
		return x, nil // the loss takes the softmax itself
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
		return r.view(n, x)
	case "Gemm", "MatMul":
		return r.linear(n, x)
	case "InstanceNormalization", "GroupNormalization":
		return r.norm(n, x)
	case "LayerNormalization":
		return r.layerNorm(n, x)
	case "BatchNormalization":
		return r.batchNorm(n, x)
	case "Conv", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "Pad":
		return r.onImage(n, x)
	}
	return x, errUnsupported
}

// push adds an item that reads x before any other inputs, and returns it in the given dims.
func (r *reader) push(x value, it item, dims ...int) value {
	if it.inputs = append([]int{x.item}, it.inputs...); it.shape == (ops.Shape{}) {
		it.shape = r.items[x.item].shape
	}
	r.items = append(r.items, it)
	return value{item: len(r.items) - 1, dims: dims}
}

// fit is push for an operation that works out its own shape.
func (r *reader) fit(op ops.Op, dims []int, inputs ...value) (_ value, err error) {
	it, shapes := item{op: op}, []ops.Shape{r.items[inputs[0].item].shape}
	for _, other := range inputs[1:] {
		it.inputs, shapes = append(it.inputs, other.item), append(shapes, r.items[other.item].shape)
	}
	it.shape, _, err = op.Fit(shapes)
	return r.push(inputs[0], it, dims...), err
}

func (r *reader) view(n node, x value) (_ value, err error) {
	batch := x.dims[0]
	if x.dims, err = n.reshape(x.dims); err != nil {
		return x, err
	}
	if len(x.dims) == 0 || x.dims[0] != batch {
		return x, fmt.Errorf("it gives the shape %v, which no longer has the batch of %d first", x.dims, batch)
	}
	if len(r.items) == 1 && len(x.dims) == 4 && isModest(x.dims) { // a model that takes vectors may make images of them
		r.items[0].shape = shapeOf(x.dims)
	}
	return x, nil
}

func (r *reader) linear(n node, x value) (_ value, err error) {
	weight := n.input(1).constant
	if len(x.dims) != 2 || weight == nil || len(weight.dims) != 2 || n.whole("transA", 0) != 0 ||
		n.real("alpha", 1) != 1 || n.real("beta", 1) != 1 {
		return x, errors.New("only a Linear layer on a flat input is supported")
	}
	if n.whole("transB", 0) == 0 {
		if weight, err = r.transpose(weight, nil); err != nil {
			return x, err
		}
	}
	if weight.dims[1] != x.dims[1] {
		return x, errDamaged
	}
	it := item{op: ops.Dense{Units: weight.dims[0]}, shape: ops.Vector(weight.dims[0])}
	err = r.setParameters(&it, n, weight, n.input(2).constant)
	return r.push(x, it, x.dims[0], weight.dims[0]), err
}

// norm takes a GroupNormalization, or an InstanceNormalization of the groups. The latter is followed by its real scale
// and shift, which [reader.byChannel] adds.
func (r *reader) norm(n node, x value) (_ value, err error) {
	shape, scale, shift := r.items[x.item].shape, n.input(1).constant, n.input(2).constant
	if len(x.dims) < 2 || scale == nil || shift == nil {
		return x, errDamaged
	}
	groups := n.whole("num_groups", x.dims[1])
	if groups < 1 || shape.Channels()%groups != 0 {
		return x, fmt.Errorf("its %d groups are not of whole channels of %v", groups, shape)
	}
	it := item{op: ops.GroupNorm{Groups: groups, Norm: ops.Norm{Epsilon: n.epsilon()}}}
	if r.isOwn(scale) || !scale.isAll(1) || !shift.isAll(0) {
		if len(scale.values) != shape.Channels() || x.dims[1] != shape.Channels() {
			return x, errors.New("its scale is not one for each channel; export with another opset_version")
		}
		err = r.setParameters(&it, n, scale.flat(), shift)
	}
	return r.push(x, it, x.dims...), err
}

func (r *reader) layerNorm(n node, x value) (_ value, err error) {
	shape, scale, shift := r.items[x.item].shape, n.input(1).constant, n.input(2).constant
	op := ops.LayerNorm{Norm: ops.Norm{Epsilon: n.epsilon()}, Flat: len(x.dims) == 2}
	switch axis := n.whole("axis", -1); {
	case axis != 1 && axis != 1-len(x.dims) || !op.Flat && !slices.Equal(x.dims[1:], shape.Dims()):
		return x, errors.New("only a LayerNorm over all of an example's values is supported")
	case scale == nil:
		return x, errDamaged
	}
	it := item{op: op}
	err = r.setNormParameters(&it, n, scale, shift)
	return r.push(x, it, x.dims...), err
}

// setNormParameters leaves out the ones or zeros that an exporter gives a module which has no such parameter.
func (r *reader) setNormParameters(it *item, n node, scale, shift *constant) error {
	own := func(c *constant, parameter string, neutral float32) *constant {
		isListed := r.owned[strings.TrimPrefix(r.module(n)+parameter, ".")]
		if c == nil || c.isAll(neutral) && !isListed && (len(r.owned) > 0 || !r.isOwn(c)) {
			return nil
		}
		return c.flat()
	}
	if scale, shift = own(scale, ".weight", 1), own(shift, ".bias", 0); scale != nil {
		return r.setParameters(it, n, scale, shift)
	} else if shift != nil {
		return errors.New("a norm layer with a bias and no weight is not supported")
	}
	return nil
}

func (n node) epsilon() float64 { return asWritten(n.real("epsilon", 1e-5)) }
