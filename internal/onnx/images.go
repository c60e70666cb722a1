package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"genbound/internal/ops"
)

// Nodes that take images.

func (r *reader) onImage(n node, x value) (value, error) {
	in := r.items[x.item].shape
	if n.OpType == "ReduceMean" {
		if err := checkMeanOverPixels(n.wholes("axes", 1), len(x.dims)); err != nil {
			return x, err
		}
	}
	if len(x.dims) != 4 || shapeOf(x.dims) != in {
		return x, fmt.Errorf("its input of shape %v is not the image that the layer before gave", x.dims)
	}
	switch n.OpType {
	case "Pad":
		return r.padding(n, x)
	case "ReduceMean", "GlobalAveragePool":
		dims := []int{x.dims[0], in.Channels(), 1, 1}
		if n.whole("keepdims", 1) == 0 {
			dims = dims[:2]
		}
		return r.fit(ops.MeanPool{}, dims, x)
	case "Conv":
		return r.convolution(n, x)
	}
	return r.pool(n, x)
}

func checkMeanOverPixels(axes []int, rank int) error {
	if slices.Contains(axes, 0) {
		return errTrainingMode
	}
	if rank != 4 || len(axes) != 2 || (axes[0]+4)%4*((axes[1]+4)%4) != 2*3 {
		return fmt.Errorf("only the mean over an image's height and width is supported, not over the axes %v; "+
			"if it is part of a LayerNorm, export with opset_version=17 or later", axes)
	}
	return nil
}

// fitImage is [reader.fit] for an operation that gives an image.
func (r *reader) fitImage(op ops.Op, x value) (y value, err error) {
	if y, err = r.fit(op, nil, x); err == nil {
		y.dims = append([]int{x.dims[0]}, r.items[y.item].shape.Dims()...)
	}
	return y, err
}

func (r *reader) padding(n node, x value) (value, error) {
	pads := n.wholes("pads", 1)
	if len(pads) != 8 || pads[0]|pads[1]|pads[4]|pads[5] != 0 || n.input(3).constant != nil ||
		cmp.Or(n.text("mode"), "constant") != "constant" || n.number("value", 2, 0) != 0 {
		return x, errors.New("only padding with zeros, around an image's rows and columns, is supported")
	}
	return r.padded(x, ops.Pad{Top: pads[2], Left: pads[3], Bottom: pads[6], Right: pads[7]})
}

func (r *reader) padded(x value, border ops.Pad) (value, error) {
	if border == (ops.Pad{}) {
		return x, nil
	}
	return r.fitImage(border, x)
}

// unpadded lets a window take over a border of zeros that is as wide on every side.
func (r *reader) unpadded(x value) (_ value, width int) {
	border, isPad := r.items[x.item].op.(ops.Pad)
	if width = border.Top; !isPad || border != (ops.Pad{Left: width, Right: width, Top: width, Bottom: width}) {
		return x, 0
	}
	return value{item: r.items[x.item].inputs[0], dims: x.dims}, width
}

func (r *reader) convolution(n node, x value) (value, error) {
	weight, groups := n.input(1).constant, n.whole("group", 1)
	if weight == nil || len(weight.dims) != 4 || weight.dims[1]*groups != x.dims[1] {
		return x, errDamaged
	}
	w, further, err := n.window(weight.dims[2:], r.items[x.item].shape)
	if err == nil {
		x, err = r.padded(x, further)
	}
	if err != nil {
		return x, err
	}
	x, width := r.unpadded(x)
	w.Pad += width
	var op ops.Op = ops.Conv{Filters: weight.dims[0], Window: w}
	if groups > 1 {
		op = ops.GroupedConv{Conv: op.(ops.Conv), Groups: groups}
	}
	if x, err = r.fitImage(op, x); err != nil {
		return x, err
	}
	return x, r.setParameters(&r.items[x.item], n, weight, n.input(2).constant)
}

func (r *reader) pool(n node, x value) (value, error) {
	w, further, err := n.window(n.wholes("kernel_shape", noInput), r.items[x.item].shape)
	if err != nil {
		return x, err
	}
	var op ops.Op = ops.MaxPool{Window: w}
	switch countsPad := w.Pad == 0 || n.whole("count_include_pad", 0) != 0; {
	case n.OpType == "MaxPool" && r.items[x.item].op == ops.ReLU: // whose output a zero never beats
		x, err = r.padded(x, further)
	case further != ops.Pad{}:
		err = errors.New("a pool's padding must be the same for every side, and ceil_mode may add a window only " +
			"to a max-pool that follows a ReLU")
	case n.OpType == "AveragePool":
		if inner, width := r.unpadded(x); countsPad && 2*(w.Pad+width) <= w.Size {
			x, w.Pad = inner, w.Pad+width
		}
		op = ops.MeanPool{Window: w, CountsPad: countsPad}
	}
	if err != nil {
		return x, err
	}
	return r.fitImage(op, x)
}

// window is a node's, with the padding that is the same on every side. Any further padding comes apart.
func (n node) window(size []int, in ops.Shape) (w ops.Window, further ops.Pad, err error) {
	same := func(what string, list []int, absent int) int {
		if len(list) > 0 && slices.Min(list) != slices.Max(list) {
			err = fmt.Errorf("its %s %.60s must be the same for every side", what, fmt.Sprint(list))
		}
		return append(list, absent)[0]
	}
	w = ops.Window{Size: same("size", size, 0), Stride: same("strides", n.wholes("strides", noInput), 1)}
	pads := append(n.wholes("pads", noInput), 0, 0, 0, 0)[:4] // top, left, bottom, right
	switch {
	case same("dilations", n.wholes("dilations", noInput), 1) != 1:
		return w, further, errors.New("dilation is not supported")
	case err != nil:
		return w, further, err
	case w.Size < 1 || w.Stride < 1 || slices.Min(pads) < 0:
		return w, further, errDamaged
	}
	for axis, side := range []int{in.Height(), in.Width()} {
		before, after := &pads[axis], &pads[axis+2]
		missing := max(0, (side-1)/w.Stride*w.Stride+w.Size-side) // for a window at every stride
		switch n.text("auto_pad") {
		case "SAME_UPPER":
			*before, *after = missing/2, missing-missing/2
		case "SAME_LOWER":
			*before, *after = missing-missing/2, missing/2
		}
		spare := (side + *before + *after - w.Size) % w.Stride
		if n.whole("ceil_mode", 0) != 0 && spare > 0 && *after-w.Size-spare+w.Stride < 0 { // it starts in the image
			*after += w.Stride - spare
		}
	}
	w.Pad = slices.Min(pads)
	return w, ops.Pad{Top: pads[0] - w.Pad, Left: pads[1] - w.Pad, Bottom: pads[2] - w.Pad, Right: pads[3] - w.Pad}, nil
}
