package autodiff

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"genbound/internal/ops"
	"genbound/internal/random"
)

// forwardOp is a model's node as a Gorgonia operation. Its operands are the node's inputs, and then its parameters.
type forwardOp struct {
	signature
	node *ops.Node
	in   []ops.Shape
	mask **random.Mask // of the example that the graph is running
}

func (op forwardOp) operands(values []gorgonia.Value) ops.Operands {
	o := ops.Operands{In: op.in, Out: op.node.Out, Mask: *op.mask}
	for _, value := range values {
		o.Values = append(o.Values, numbers(value))
	}
	return o
}

func (op forwardOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	op.node.Op.Forward(op.operands(values), y)
	return result, nil
}

// SymDiff adds a gradient for each operand.
func (op forwardOp) SymDiff(operands gorgonia.Nodes, _, delta *gorgonia.Node) (gradients gorgonia.Nodes, err error) {
	needed := append(gorgonia.Nodes{delta}, operands...)
	for k, operand := range operands {
		gradient, err := gorgonia.ApplyOp(gradientOp{newSignature(op.gradientName(k), operand.Shape(), needed...), op,
			k}, needed...)
		if err != nil {
			return nil, err
		}
		gradients = append(gradients, gradient)
	}
	return gradients, nil
}

// gradientName is "conv1 ∂x", "conv1 ∂W" or "conv1 ∂b", and for several inputs "add1 ∂x0" or "add1 ∂x1".
func (op forwardOp) gradientName(k int) string {
	switch inputs := len(op.in); {
	case k >= inputs:
		return op.name + []string{" ∂W", " ∂b"}[k-inputs]
	case inputs > 1:
		return fmt.Sprint(op.name, " ∂x", k)
	}
	return op.name + " ∂x"
}

// gradientOp is the gradient of a node's k-th operand. Its own operands are δ, and then all of the node's.
type gradientOp struct {
	signature
	forward forwardOp
	k       int
}

func (op gradientOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	result, gradient := op.zeros()
	op.forward.node.Op.Backward(op.k, op.forward.operands(values[1:]), numbers(values[0]), gradient)
	return result, nil
}
