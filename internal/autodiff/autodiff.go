// Package autodiff turns a model into a Gorgonia graph of one example, has Gorgonia differentiate it, and lowers the
// result to a plan. Gorgonia's tape machine can also run that graph in float64, as the reference for the devices.
package autodiff

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Graph is a model's forward and backward graph.
type Graph struct {
	model *ops.Graph
	loss  plan.Loss
	graph *gorgonia.ExprGraph

	values gorgonia.Nodes // the model's, by their numbers
	// The target is the one-hot label, and the seed is d(objective)/d(cost).
	target, seed, cost *gorgonia.Node
	inputGradient      *gorgonia.Node
	// gradients[i] belongs to parameters[i]. Frozen parameters have none.
	parameters, gradients gorgonia.Nodes
	frozen                map[*gorgonia.Node][]float32
	mask                  *random.Mask
}

// New differentiates a model's loss with respect to its input and the parameters that train.
func New(model *ops.Graph, loss plan.Loss) (_ *Graph, err error) {
	g := &Graph{model: model, loss: loss, graph: gorgonia.NewGraph(), frozen: map[*gorgonia.Node][]float32{}}
	g.values = gorgonia.Nodes{g.newInput("image", model.Input.Dims()...)}
	for i := range model.Nodes {
		if err := g.addNode(&model.Nodes[i]); err != nil {
			return nil, err
		}
	}
	logits := g.values[model.Output()]
	g.target, g.seed = g.newInput("target", max(2, logits.Shape().TotalSize())), g.newInput("seed", 1)
	objective := lossOp{newSignature("loss", tensor.Shape{1}, logits, g.target), loss}
	if g.cost, err = gorgonia.ApplyOp(objective, logits, g.target); err != nil {
		return nil, err
	}
	gradients, err := gorgonia.Backpropagate(
		gorgonia.Nodes{g.cost}, gorgonia.Nodes{g.seed}, append(gorgonia.Nodes{g.values[0]}, g.parameters...))
	if err != nil {
		return nil, fmt.Errorf("differentiating the graph: %w", err)
	}
	g.inputGradient, g.gradients = gradients[0], gradients[1:]
	return g, nil
}

func (g *Graph) newInput(name string, dims ...int) *gorgonia.Node {
	return gorgonia.NewTensor(g.graph, tensor.Float64, len(dims), gorgonia.WithShape(dims...), gorgonia.WithName(name))
}

func (g *Graph) addNode(node *ops.Node) error {
	var operands gorgonia.Nodes
	for _, input := range node.Inputs {
		operands = append(operands, g.values[input])
	}
	for _, param := range node.Params { // Gorgonia would merge one that is called "image" with the input
		values := g.newInput("tensor "+param.Name, param.Dims...)
		if operands = append(operands, values); param.Frozen != nil {
			g.frozen[values] = param.Frozen
		} else {
			g.parameters = append(g.parameters, values)
		}
	}
	op := forwardOp{newSignature(node.Name, node.Out.Dims(), operands...), node, g.model.Shapes(node.Inputs), &g.mask}
	output, err := gorgonia.ApplyOp(op, operands...)
	g.values = append(g.values, output)
	return err
}

// operandsOf returns a Gorgonia node's inputs in order.
func (g *Graph) operandsOf(node *gorgonia.Node) (operands gorgonia.Nodes) {
	for children := g.graph.From(node.ID()); children.Next(); {
		operands = append(operands, children.Node().(*gorgonia.Node))
	}
	return operands
}
