package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"genbound/internal/ops"
)

// functions are the activations that one node gives, by its type.
var functions = map[string]string{
	"Relu": "relu", "Tanh": "tanh", "Softplus": "softplus", "Gelu": "gelu", "LeakyRelu": "leakyrelu", "Elu": "elu",
	"Clip": "relu6", "Sigmoid": "sigmoid", "Swish": "silu", "HardSigmoid": "hardsigmoid", "HardSwish": "hardswish",
}

// gated are the activations x·f(x), by f.
var gated = map[ops.Op]string{ops.NewActivation("sigmoid"): "silu", ops.NewActivation("hardsigmoid"): "hardswish"}

func (r *reader) activation(n node, x value) (value, error) {
	op := ops.NewActivation(functions[n.OpType])
	switch n.OpType {
	case "LeakyRelu", "Elu":
		if op.Alpha = asWritten(n.real("alpha", float32(op.Alpha))); op.Alpha == 0 {
			op = ops.ReLU
		}
	case "Gelu":
		if cmp.Or(n.text("approximate"), "none") != "none" {
			return x, errors.New(`only the exact GELU is supported, not approximate="tanh"`)
		}
	case "Swish":
		if n.real("alpha", 1) != 1 {
			return x, errors.New("only SiLU is supported, whose alpha is 1")
		}
	case "HardSigmoid":
		if !isNear(float64(n.real("alpha", 0.2)), 1./6) || n.real("beta", 0.5) != 0.5 {
			return x, errors.New("only PyTorch's Hardsigmoid is supported, whose slope is 1/6")
		}
	case "Clip":
		switch low, high := n.number("min", 1, -math.MaxFloat32), n.number("max", 2, math.MaxFloat32); {
		case low == 0 && high >= math.MaxFloat32:
			op = ops.ReLU
		case low != 0 || high != 6:
			return x, fmt.Errorf("it clips to between %g and %g, and only ReLU and ReLU6 are supported", low, high)
		}
	}
	return r.fit(op, x.dims, x)
}

func (r *reader) activate(x value, function string) value {
	return r.push(x, item{op: ops.NewActivation(function)}, x.dims...)
}

// dropout takes a node's rate whether or not the file switches it on: the exporter was told the module's mode, and not
// what it will be used for.
func (r *reader) dropout(n node, x value) (value, error) {
	rate := asWritten(n.number("ratio", 1, 0.5))
	if rate == 0 {
		return x, nil
	}
	return r.fit(ops.Dropout{Rate: rate}, x.dims, x)
}

// asWritten is a number as it was written in Python: the shortest decimal that rounds to the file's float32.
func asWritten(number float32) float64 {
	decimal, _ := strconv.ParseFloat(fmt.Sprint(number), 64)
	return decimal
}
