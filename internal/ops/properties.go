package ops

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// What follows for a whole model from the properties of its operations.

// propagate takes a figure from the input through every node, and returns that of the logits.
func propagate[T any](g *Graph, input T, through func(node Node, inputs []T) T) T {
	figures := []T{input}
	for _, node := range g.Nodes {
		var given []T
		for _, value := range node.Inputs {
			given = append(given, figures[value])
		}
		figures = append(figures, through(node, given))
	}
	return figures[g.Output()]
}

// Order is the L for which scaling all weights by c scales the outputs by c^L. A bias after the first layer spoils
// that, and such layers are named. The error names any other operation that does.
func (g *Graph) Order() (order int, biased []string, err error) {
	order = propagate(g, 0, func(node Node, inputs []int) int {
		own, why := node.Op.Order(inputs)
		if node.IsFrozen() {
			why = errors.New("its weights are frozen")
		}
		if why != nil && err == nil {
			err = fmt.Errorf("%s is not homogeneous: %w", node.Name, why)
		}
		if own > 1 && slices.ContainsFunc(node.Params, Param.IsAdded) {
			biased = append(biased, node.Name)
		}
		return own
	})
	return order, biased, err
}

// Lipschitz bounds how far the logits move in L2 when the input moves by at most the given distance. The vector holds
// all parameters that train, one after another.
func (g *Graph) Lipschitz(distance float64, vector []float32) float64 {
	return propagate(g, distance, func(node Node, inputs []float64) float64 {
		var weights []float32
		for i, param := range node.Params {
			values := param.Frozen
			if values == nil {
				values, vector = vector[:param.Size()], vector[param.Size():]
			}
			if i == 0 {
				weights = values
			}
		}
		return node.Op.Lipschitz(inputs, g.Shape(node.Inputs[0]), node.Out, weights)
	})
}

// Kink names the first node that keeps the logits from being smooth in the weights, if there is one.
func (g *Graph) Kink() (name string) {
	propagate(g, false, func(node Node, inputs []bool) (hasWeights bool) {
		hasWeights = node.Trains() || slices.Contains(inputs, true)
		if hasWeights && !node.Op.Traits().Smooth {
			name = cmp.Or(name, node.Name)
		}
		return hasWeights
	})
	return name
}
