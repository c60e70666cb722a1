package ops

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// Add is y = a + b, where two branches of one shape meet. Operands: a, b.
type Add struct{ signature }

// ApplyAdd adds a sum to a's graph.
func ApplyAdd(name string, a, b *gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.ApplyOp(Add{newSignature(name, a.Shape(), a, b)}, a, b)
}

// Do computes y.
func (op Add) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, y := op.zeros()
	floats.AddTo(y, Values(operands[0]), Values(operands[1]))
	return result, nil
}

// SymDiff hands ∂y to both branches.
func (op Add) SymDiff(operands gorgonia.Nodes, _, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	da, errA := gorgonia.ApplyOp(handedOn{newSignature(op.name+" ∂a", operands[0].Shape(), dy)}, dy)
	db, errB := gorgonia.ApplyOp(handedOn{newSignature(op.name+" ∂b", operands[1].Shape(), dy)}, dy)
	return gorgonia.Nodes{da, db}, errors.Join(errA, errB)
}

func (op Add) lower(in plan.Shape) *plan.Layer { return &plan.Layer{Kind: plan.Add, Out: in} }

func (op Add) order(inputs []int) (int, error) {
	if inputs[0] != inputs[1] {
		return 0, fmt.Errorf("%s is not homogeneous: it adds branches of the orders %d and %d", op.name, inputs[0],
			inputs[1])
	}
	return inputs[0], nil
}

func (op Add) lipschitz(inputs []float64, _ []float32) float64 { return inputs[0] + inputs[1] }

func (op Add) smooth() bool { return true }

// handedOn is its operand, under a name of its own. It needs no kernel.
type handedOn struct{ signature }

func (op handedOn) Do(operands ...gorgonia.Value) (gorgonia.Value, error) {
	result, values := op.zeros()
	copy(values, Values(operands[0]))
	return result, nil
}
