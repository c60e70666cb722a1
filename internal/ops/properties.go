package ops

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// Op is an operation on the way from the image to the logits. It says all that the rest of the program assumes of it.
// Its operands are its inputs and then its parameters.
type Op interface {
	// SymDiff gives its derivative. A weight's has δ as its first operand and the method weightOf, and the pair (δ, x)
	// also gives each example's norm.
	gorgonia.SDOp
	// lower is its kernel, for an input of the given shape.
	lower(in plan.Shape) *plan.Layer
	// order is the power of c by which its output grows when all weights grow by c, given those of its inputs.
	order(inputs []int) (int, error)
	// lipschitz bounds how far its output moves with the image, given the same for its inputs, and its weights.
	lipschitz(inputs []float64, weights []float32) float64
	// smooth is false for one that has kinks, which it must then list.
	smooth() bool
}

var _ = []Op{Affine{}, Activation{}, MaxPool{}, MeanPool{}, GroupNorm{}, Add{}} // the graph would pass over one that lacked a method

// kinked is an operation that is not smooth. kinks are the distances of its input x from each, given its output y.
type kinked interface {
	kinks(x, y []float64) []float64
}

// eachOp visits the forward graph in the order in which it was built, so that operands come first.
func (n *Network) eachOp(visit func(node *gorgonia.Node, op Op, inputs, parameters gorgonia.Nodes)) {
	isParameter := map[*gorgonia.Node]bool{}
	for _, node := range n.Parameters {
		isParameter[node] = true
	}
	for _, node := range n.Graph.AllNodes() {
		if op, isForward := node.Op().(Op); isForward {
			operands := n.Operands(node)
			count := len(operands)
			for count > 0 && isParameter[operands[count-1]] {
				count--
			}
			visit(node, op, operands[:count], operands[count:])
		}
	}
}

// propagate takes a figure from the image through every operation, and returns the logits'.
func propagate[T any](n *Network, image T, through func(op Op, inputs []T, parameters gorgonia.Nodes) T) T {
	figures := map[*gorgonia.Node]T{n.Image: image}
	n.eachOp(func(node *gorgonia.Node, op Op, inputs, parameters gorgonia.Nodes) {
		var given []T
		for _, input := range inputs {
			given = append(given, figures[input])
		}
		figures[node] = through(op, given, parameters)
	})
	return figures[n.Logits]
}

// Order is the L for which scaling all weights by c scales the outputs by c^L. A bias after the first layer spoils
// that, and such layers are named. The error names any other operation that does.
func (n *Network) Order() (order int, biased []string, err error) {
	order = propagate(n, 0, func(op Op, inputs []int, parameters gorgonia.Nodes) int {
		own, ownErr := op.order(inputs)
		err = cmp.Or(err, ownErr)
		if len(parameters) > 1 && own > 1 {
			biased = append(biased, op.String())
		}
		return own
	})
	return order, biased, err
}

// Lipschitz bounds how far the logits move in L2 when the image moves by at most the given distance.
// The weights are a parameter vector of the plan.
func (n *Network) Lipschitz(distance float64, p *plan.Plan, vector []float32) float64 {
	return propagate(n, distance, func(op Op, inputs []float64, parameters gorgonia.Nodes) float64 {
		if len(parameters) == 0 {
			return op.lipschitz(inputs, nil)
		}
		own := p.Parameters[slices.Index(n.Parameters, parameters[0])]
		return op.lipschitz(inputs, vector[own.Offset:][:own.Size()])
	})
}

// Kink names the first operation that keeps the logits from being smooth in the weights, if there is one.
func (n *Network) Kink() (name string) {
	propagate(n, false, func(op Op, inputs []bool, parameters gorgonia.Nodes) (hasWeights bool) {
		if hasWeights = len(parameters) > 0 || slices.Contains(inputs, true); hasWeights && !op.smooth() {
			name = cmp.Or(name, op.String())
		}
		return hasWeights
	})
	return name
}

// Clearance is, after a run of the graph, the least distance to any kink, relative to the largest input of its
// operation. Exact ties do not count.
func (n *Network) Clearance() float64 {
	least := math.Inf(1)
	n.eachOp(func(node *gorgonia.Node, op Op, inputs, _ gorgonia.Nodes) {
		if op.smooth() {
			return
		}
		x := Values(inputs[0].Value())
		scale := floats.Norm(x, math.Inf(1))
		for _, gap := range op.(kinked).kinks(x, Values(node.Value())) {
			if gap != 0 {
				least = min(least, math.Abs(gap)/scale)
			}
		}
	})
	return least
}
