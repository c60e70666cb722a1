package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"genbound/internal/ops"
)

var errTrainingMode = errors.New("BatchNorm in training mode mixes a batch's examples, so none has a gradient of its " +
	"own and no bound holds; call model.eval() before the export, or use nn.GroupNorm in its place")

func (r *reader) batchNorm(n node, x value) (_ value, err error) {
	inputs := node{n.NodeProto, n.inputs[1:]}.constants()
	switch {
	case n.whole("training_mode", 0) != 0 || slices.ContainsFunc(n.Output[1:], func(s string) bool { return s != "" }):
		return x, errTrainingMode
	case len(x.dims) != 2 && (len(x.dims) != 4 || !r.isAsItWasMade(x)):
		return x, fmt.Errorf("its input of shape %v is neither a vector nor the image that the layer before gave",
			x.dims)
	case len(inputs) != 4 || slices.ContainsFunc(inputs, func(c *constant) bool { return len(c.values) != x.dims[1] }):
		return x, errDamaged
	}
	op := ops.BatchNorm{Norm: ops.Norm{Epsilon: n.epsilon()}, Flat: len(x.dims) == 2}
	it := item{statistics: inputs[2:]}
	if err = r.setNormParameters(&it, n, inputs[0], inputs[1]); it.weight != nil {
		op.Name = strings.TrimSuffix(it.weightName, ".weight")
	} else {
		op.Name = cmp.Or(r.module(n), strings.TrimSuffix(inputs[2].name, ".running_mean"))
	}
	it.op = op
	return r.push(x, it, x.dims...), err
}
