package ops

import (
	"slices"
)

// Edits of a whole model. Each returns a new graph, and leaves the old one as it is.

// IsFrozen tells a node whose parameters keep their values. [Graph.Frozen] leaves no node with both kinds.
func (n Node) IsFrozen() bool { return n.Params != nil && n.Params[0].Frozen != nil }

// Trains tells a node with parameters that are not frozen.
func (n Node) Trains() bool { return n.Params != nil && !n.IsFrozen() }

// Edited puts any number of nodes in the place of each. They form a chain: the first has the node's own inputs, and
// the others none. With no node, the first input takes the place of the output.
func (g *Graph) Edited(edit func(Node) []Node) *Graph {
	edited, valueOf := &Graph{Input: g.Input}, []int{0}
	for _, node := range g.Nodes {
		var inputs []int
		for _, input := range node.Inputs {
			inputs = append(inputs, valueOf[input])
		}
		node.Params = slices.Clone(node.Params)
		for _, link := range edit(node) {
			link.Inputs = inputs
			edited.Nodes = append(edited.Nodes, link)
			inputs = []int{edited.Output()}
		}
		valueOf = append(valueOf, inputs[0])
	}
	return edited
}

// withParams is implemented by the operations that can have a weight and a bias.
type withParams interface{ With(weight, bias bool) Op }

// Frozen is the model in which the given tensors keep their values. Where a layer has one tensor of each kind, its bias
// becomes a layer of its own.
func (g *Graph) Frozen(values map[string][]float32) *Graph {
	return g.Edited(func(node Node) []Node {
		for i, param := range node.Params {
			node.Params[i].Frozen = values[param.Name]
		}
		if len(node.Params) < 2 || node.IsFrozen() == (node.Params[1].Frozen != nil) {
			return []Node{node}
		}
		dims := NewShape(node.Params[1].Dims...)
		bias := Node{Name: node.Name + "_bias", Op: Affine{Dims: dims, Shift: true}, Out: node.Out,
			Params: node.Params[1:]}
		if op, canDrop := node.Op.(withParams); canDrop {
			node.Op = op.With(true, false)
		} else {
			node.Op = Affine{Dims: dims, Scale: true}
		}
		node.Params = node.Params[:1]
		return []Node{node, bias}
	})
}

// HasDropout tells a model that trains with masks.
func (g *Graph) HasDropout() bool { return slices.ContainsFunc(g.Nodes, Is[Dropout]) }

// HasListsOfConstants tells a model with more numbers in it than a person would have chosen.
func (g *Graph) HasListsOfConstants() bool {
	return slices.ContainsFunc(g.Nodes, func(n Node) bool { return Is[Constant](n) && n.Op.(Constant).IsList() })
}

// Is tells a node whose operation has the given type.
func Is[T Op](n Node) bool {
	_, is := n.Op.(T)
	return is
}

// WithoutDropout is the model as evaluation sees it.
func (g *Graph) WithoutDropout() *Graph {
	return g.Edited(func(node Node) []Node {
		if Is[Dropout](node) {
			return nil
		}
		return []Node{node}
	})
}

// Split cuts off the longest start that is the same at every step, and that hands one value of at most the given size
// to the rest. The body is nil unless that start has frozen weights.
func (g *Graph) Split(mostValues int) (body, rest *Graph) {
	earliestRead := make([]int, len(g.Nodes)+1) // by the nodes after each value
	earliestRead[g.Output()] = g.Output()
	for i, node := range slices.Backward(g.Nodes) {
		earliestRead[i] = min(earliestRead[i+1], slices.Min(node.Inputs))
	}
	cut, hasWeights := 0, false
	for i, node := range g.Nodes {
		if node.Trains() || Is[Dropout](node) {
			break
		}
		if hasWeights = hasWeights || node.IsFrozen(); hasWeights && earliestRead[i+1] > i &&
			node.Out.Size() <= mostValues {
			cut = i + 1
		}
	}
	if cut == 0 {
		return nil, g
	}
	rest = &Graph{Input: g.Shape(cut), Nodes: slices.Clone(g.Nodes[cut:])}
	for i, node := range rest.Nodes {
		rest.Nodes[i].Inputs = nil
		for _, input := range node.Inputs {
			rest.Nodes[i].Inputs = append(rest.Nodes[i].Inputs, input-cut)
		}
	}
	return &Graph{Input: g.Input, Nodes: g.Nodes[:cut:cut]}, rest
}

// Folded takes each [Scaler] of a frozen model into the convolution before it, where nothing else reads that one. It
// changes no result but by rounding.
func (g *Graph) Folded() *Graph {
	readers, value, taken := g.Readers(), 0, map[string]bool{}
	return g.Edited(func(node Node) []Node {
		value++
		if taken[node.Name] {
			return nil
		}
		if value == g.Output() || readers[value] != 1 || !Is[Conv](node) && !Is[GroupedConv](node) {
			return []Node{node}
		}
		next := g.Nodes[value]
		if scaler, scales := next.Op.(Scaler); scales && next.Inputs[0] == value &&
			scaler.Scaling(node.Out).Period == node.Out.Channels() {
			node, taken[next.Name] = node.scaledBy(next), true
		}
		return []Node{node}
	})
}

// scaledBy is a frozen convolution that also does what the next node does to each channel.
func (n Node) scaledBy(next Node) Node {
	filters, weight := n.Out.Channels(), n.Params[0]
	apply := func(x []float64) []float64 {
		o, y := Operands{In: []Shape{Vector(filters)}, Out: Vector(filters), Values: [][]float64{x}},
			make([]float64, filters)
		for _, param := range next.Params {
			o.Values = append(o.Values, Widened(param.Frozen))
		}
		next.Op.(Scaler).Scaling(n.Out).forward(o, y)
		return y
	}
	bias := make([]float64, filters)
	if len(n.Params) > 1 {
		bias = Widened(n.Params[1].Frozen)
	}
	atZero, atOne := apply(make([]float64, filters)), apply(slices.Repeat([]float64{1}, filters))
	n.Op, n.Params = n.Op.(withParams).With(true, true), weightAndBias(filters, weight.Row, weight.Dims[1:], true)
	for i, value := range weight.Frozen {
		filter := i / weight.FanIn
		n.Params[0].Frozen = append(n.Params[0].Frozen, float32(float64(value)*(atOne[filter]-atZero[filter])))
	}
	for _, value := range apply(bias) {
		n.Params[1].Frozen = append(n.Params[1].Frozen, float32(value))
	}
	n.Params[0].Name, n.Params[1].Name = weight.Name, weight.Name+" bias"
	return n
}

// Widened is a float64 copy.
func Widened(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}
