package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/ops"
)

var errUnsupported = errors.New("it is not supported. A model may have Linear, Conv2d, max and mean pools, " +
	"GroupNorm, LayerNorm, ReLU, tanh, GELU and softplus, sums of branches, and flattening")

// apply takes a node that depends on the images.
func (r *reader) apply(n node, isLast bool) (value, error) {
	x := n.inputs[0]
	switch n.OpType {
	case "Add", "Mul", "Div", "Erf", "Greater", "Where":
		return r.arithmetic(n)
	case "BatchNormalization":
		return x, errBatchNorm
	case "Dropout":
		return x, errors.New("dropout is not supported; call model.eval() before the export to leave it out")
	}
	if x.gelu != nil {
		return x, fmt.Errorf("its input is from %s: %w", x.madeBy, errArithmetic)
	}
	isPadded := x.pad > 0 && (n.OpType == "Conv" || n.OpType == "AveragePool")
	if !x.isWhole() && !isPadded || slices.ContainsFunc(n.inputs[1:], func(v value) bool { return v.dims != nil }) {
		return x, errUnsupported
	}
	switch n.OpType {
	case "Identity":
		return x, nil
	case "Relu", "Tanh", "Softplus", "Gelu":
		if cmp.Or(n.text("approximate"), "none") != "none" {
			return x, errors.New(`only the exact GELU is supported, not approximate="tanh"`)
		}
		return r.activate(x, strings.ToLower(n.OpType)), nil
	case "LogSoftmax", "Softmax":
		if axis := n.whole("axis", 1); n.OpType == "Softmax" || !isLast || len(x.dims) != 2 || axis != 1 && axis != -1 {
			return x, errors.New("the model must end with its logits, or with their log_softmax; take this out")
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
	case "Conv", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "Pad":
		if len(x.dims) != 4 || shapeOf(x.dims) != r.items[x.item].shape {
			return x, fmt.Errorf("its input of shape %v is not the image that the layer before gave", x.dims)
		}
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

func (r *reader) activate(x value, function string) value {
	return r.push(x, item{op: ops.Activation{Function: function}}, x.dims...)
}

func (r *reader) view(n node, x value) (_ value, err error) {
	batch := x.dims[0]
	if x.dims, err = n.reshape(x.dims); err != nil {
		return x, err
	}
	if len(x.dims) == 0 || x.dims[0] != batch {
		return x, fmt.Errorf("it gives the shape %v, which no longer has the batch of %d first", x.dims, batch)
	}
	if len(r.items) == 1 && len(x.dims) == 4 { // a model that takes vectors may make images of them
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
		if weight, err = r.transposed(weight); err != nil {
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
		err = r.setParameters(&it, n, &constant{[]int{shape.Channels()}, scale.values, scale.name, scale.isStored},
			shift)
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
	// flat is nil for the ones or zeros that an exporter gives a module which has no such parameter.
	flat := func(c *constant, parameter string, neutral float32) *constant {
		isListed := r.owned[strings.TrimPrefix(r.module(n)+parameter, ".")]
		if c == nil || c.isAll(neutral) && !isListed && (len(r.owned) > 0 || !r.isOwn(c)) {
			return nil
		}
		return &constant{[]int{len(c.values)}, c.values, c.name, c.isStored}
	}
	it := item{op: op}
	if scale, shift = flat(scale, ".weight", 1), flat(shift, ".bias", 0); scale != nil {
		err = r.setParameters(&it, n, scale, shift)
	} else if shift != nil {
		err = errors.New("a LayerNorm with a bias and no weight is not supported")
	}
	return r.push(x, it, x.dims...), err
}

// epsilon is a norm layer's, as it was written in Python: the shortest decimal that rounds to the file's float32.
func (n node) epsilon() float64 {
	epsilon, _ := strconv.ParseFloat(fmt.Sprint(n.real("epsilon", 1e-5)), 64)
	return epsilon
}

func (r *reader) onImage(n node, x value) (value, error) {
	in := r.items[x.item].shape
	switch n.OpType {
	case "Pad":
		pads, fill := n.wholes("pads", 1), n.input(2).constant
		if len(pads) != 8 || !slices.Equal(pads, []int{0, 0, pads[2], pads[2], 0, 0, pads[2], pads[2]}) ||
			pads[2] < 0 || cmp.Or(n.text("mode"), "constant") != "constant" || n.real("value", 0) != 0 || fill != nil &&
			!fill.isAll(0) {
			return x, errors.New("only padding with zeros, by the same on every side, is supported")
		}
		x.pad = pads[2]
		return x, nil
	case "ReduceMean", "GlobalAveragePool":
		axes, dims := n.wholes("axes", 1), []int{x.dims[0], in.Channels(), 1, 1}
		if n.OpType == "ReduceMean" && (len(axes) != 2 || (axes[0]+4)%4*((axes[1]+4)%4) != 2*3) {
			return x, fmt.Errorf("only the mean over an image's height and width is supported, not over the axes %v",
				axes)
		}
		if n.whole("keepdims", 1) == 0 {
			dims = dims[:2]
		}
		return r.push(x, item{op: ops.MeanPool{}, shape: ops.Image(in.Channels(), 1, 1)}, dims...), nil
	}

	size, weight := n.wholes("kernel_shape", noInput), n.input(1).constant
	if n.OpType == "Conv" {
		if weight == nil || len(weight.dims) != 4 || n.whole("group", 1) != 1 || weight.dims[1] != in.Channels() {
			return x, errors.New("a convolution with groups is not supported")
		}
		size = weight.dims[2:]
	}
	w, err := n.window(size, in, x.pad)
	if err != nil {
		return x, err
	}
	it := item{op: ops.MaxPool{Window: w}, shape: w.Slide(in, in.Channels())}
	switch n.OpType {
	case "Conv":
		if isFolded(weight) {
			return x, fmt.Errorf("the exporter has folded another layer into its weights, as it does BatchNorm. %w",
				errBatchNorm)
		}
		it.op, it.shape = ops.Conv{Filters: weight.dims[0], Window: w}, w.Slide(in, weight.dims[0])
		err = r.setParameters(&it, n, weight, n.input(2).constant)
	case "AveragePool":
		skipsPad := w.Pad > x.pad && n.whole("count_include_pad", 0) == 0
		if it.op = (ops.MeanPool{Window: w, CountsPad: !skipsPad}); skipsPad && x.pad > 0 {
			err = errUnsupported
		}
	}
	return r.push(x, it, x.dims[0], it.shape.Channels(), it.shape.Height(), it.shape.Width()), err
}

// window is a node's, on an image that has some padding already.
func (n node) window(size []int, in ops.Shape, padded int) (w ops.Window, err error) {
	same := func(what string, list []int, absent int) int {
		if len(list) > 0 && slices.Min(list) != slices.Max(list) {
			err = fmt.Errorf("its %s %.60s must be the same for every side", what, fmt.Sprint(list))
		}
		return append(list, absent)[0]
	}
	w = ops.Window{
		Size: same("size", size, 0), Stride: same("strides", n.wholes("strides", noInput), 1),
		Pad: padded + same("pads", n.wholes("pads", noInput), 0),
	}
	switch auto := cmp.Or(n.text("auto_pad"), "NOTSET"); {
	case same("dilations", n.wholes("dilations", noInput), 1) != 1:
		return w, errors.New("dilation is not supported")
	case err != nil:
		return w, err
	case auto == "NOTSET" || auto == "VALID":
	case w.Stride == 1 && w.Size%2 == 1:
		w.Pad += w.Size / 2
	default:
		return w, errors.New(`padding="same" is supported for odd sizes and a stride of 1`)
	}
	if w.Size < 1 || w.Stride < 1 || w.Pad < 0 || max(w.Size, w.Pad) > ops.MaxWindow || w.Slide(in, 1).Size() == 0 {
		return w, fmt.Errorf("its window %+v does not fit its input of %v", w, in)
	}
	if n.whole("ceil_mode", 0) != 0 && ((in.Height()+2*w.Pad-w.Size)%w.Stride != 0 ||
		(in.Width()+2*w.Pad-w.Size)%w.Stride != 0) {
		return w, errors.New("ceil_mode is not supported where it adds a window")
	}
	return w, nil
}
