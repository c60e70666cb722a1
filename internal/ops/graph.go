package ops

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Limits that keep every index within 32 bits.
const (
	MaxUnits   = 1 << 20 // or filters, in one layer
	MaxWindow  = 1 << 10 // size, stride and padding
	MaxValues  = 1 << 28 // of one example in one layer, counting a convolution's patches
	MaxWeights = 1 << 30
)

// Graph is a model. Its values are numbered: 0 is the input, and i is the output of Nodes[i−1]. The last node gives the
// logits.
type Graph struct {
	Input Shape
	Nodes []Node
}

// Node is an operation at its place in a model.
type Node struct {
	Name   string
	Op     Op
	Inputs []int // numbers of earlier values
	Out    Shape
	Params []Param
}

// Output is the number of the value that the last node gives.
func (g *Graph) Output() int { return len(g.Nodes) }

// Shape is that of a value.
func (g *Graph) Shape(value int) Shape {
	if value == 0 {
		return g.Input
	}
	return g.Nodes[value-1].Out
}

// Shapes are those of several values.
func (g *Graph) Shapes(values []int) (shapes []Shape) {
	for _, value := range values {
		shapes = append(shapes, g.Shape(value))
	}
	return shapes
}

// HasParams tells a model with something to train.
func (g *Graph) HasParams() bool { return slices.ContainsFunc(g.Nodes, Node.Trains) }

// Readers counts how often each value is an input.
func (g *Graph) Readers() []int {
	readers := make([]int, len(g.Nodes)+1)
	for _, node := range g.Nodes {
		for _, input := range node.Inputs {
			readers[input]++
		}
	}
	return readers
}

// On is the same model for another shape of input, such as images in place of their flattened pixels.
func (g *Graph) On(input Shape) (*Graph, error) {
	b, err := NewBuilder(input)
	for i := 0; i < len(g.Nodes) && err == nil; i++ {
		node := g.Nodes[i]
		if _, err = b.Add(node.Op, node.Inputs, node.ParamNames()...); err != nil {
			err = fmt.Errorf("%s does not fit inputs of %v: %w", node.Name, input, err)
		}
	}
	return &b.Graph, err
}

// ParamNames are the names of the node's parameters.
func (n Node) ParamNames() (names []string) {
	for _, param := range n.Params {
		names = append(names, param.Name)
	}
	return names
}

// Builder grows a graph node by node, and checks each against its inputs and the limits.
type Builder struct {
	Graph
	counts  map[string]int  // of the nodes of each kind
	names   map[string]bool // of the parameters
	weights float64
}

// NewBuilder starts a graph.
func NewBuilder(input Shape) (*Builder, error) {
	b := &Builder{Graph: Graph{Input: input}, counts: map[string]int{}, names: map[string]bool{}}
	if slices.Min(input.Dims()) < 1 || volume(input.Dims()...) > MaxValues {
		return b, fmt.Errorf("inputs of %v are outside the limits of 1 to %d values", input, MaxValues)
	}
	return b, nil
}

// Add appends a node, and returns the number of its output. Without names, its parameters are called after the node,
// as conv1.weight and conv1.bias are.
func (b *Builder) Add(op Op, inputs []int, paramNames ...string) (output int, err error) {
	out, params, err := op.Fit(b.Shapes(inputs))
	if err != nil {
		return 0, err
	}
	kind := op.Traits().Kind
	b.counts[kind]++
	name := kind + strconv.Itoa(b.counts[kind])
	if dropout, isDropout := op.(Dropout); isDropout {
		dropout.Number = b.counts[kind]
		op = dropout
	}
	if paramNames == nil {
		paramNames = []string{name + ".weight", name + ".bias"}
		if params != nil && params[0].IsAdded() {
			paramNames = paramNames[1:]
		}
	}
	for i := range params {
		params[i].Name = paramNames[i]
		if b.weights += volume(params[i].Dims...); b.weights > MaxWeights {
			return 0, fmt.Errorf("it takes the model past the limit of %d weights; use fewer units", MaxWeights)
		}
		if b.names[paramNames[i]] || paramNames[i] == "" {
			return 0, fmt.Errorf("the name %q is taken or empty, and no two layers may share a weight", paramNames[i])
		}
		b.names[paramNames[i]] = true
	}
	b.Nodes = append(b.Nodes, Node{name, op, inputs, out, params})
	return b.Output(), nil
}

func checkUnits(units int) error {
	if units < 1 || units > MaxUnits {
		return errors.New("its units or filters are outside the limits of 1 to " + strconv.Itoa(MaxUnits))
	}
	return nil
}
