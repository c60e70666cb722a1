package autodiff

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// lowering gives each node of a differentiated graph a buffer and a kernel. The order follows from the operands alone,
// so it is the same every time, whichever order Gorgonia made the nodes in.
type lowering struct {
	*Graph
	plan      *plan.Plan
	buffers   map[*gorgonia.Node]plan.Buffer
	layers    map[*ops.Node]*plan.Layer
	pullbacks *[]plan.Pullback // that are being listed
}

// Lower returns a plan with a kernel for every operation. [plan.Plan.Fuse] makes it faster. A model with nothing to
// train only goes forward.
func (g *Graph) Lower() *plan.Plan {
	p := &plan.Plan{Loss: g.loss}
	l := lowering{Graph: g, plan: p, buffers: map[*gorgonia.Node]plan.Buffer{}, layers: map[*ops.Node]*plan.Layer{}}
	p.Input = p.NewBuffer(g.model.Input)
	l.buffers[g.values[0]] = p.Input
	for i := range g.model.Nodes {
		node := &g.model.Nodes[i]
		layer := &plan.Layer{
			Name: node.Name, Op: node.Op, In: g.model.Shape(node.Inputs[0]), Out: node.Out,
			Output: p.NewBuffer(node.Out),
		}
		for _, input := range node.Inputs {
			layer.Inputs = append(layer.Inputs, l.buffers[g.values[input]])
		}
		p.AddParameters(layer, node.Params)
		p.Forward, l.layers[node], l.buffers[g.values[i+1]] = append(p.Forward, layer), layer, layer.Output
	}
	p.Logits = l.buffers[g.values[g.model.Output()]]
	p.LogitGrad = p.NewBuffer(p.Buffers[p.Logits])
	if g.parameters == nil {
		return p
	}

	l.pullbacks = &p.Backward
	for _, node := range g.gradients { // a bias's gradient comes from the same δ, in the same kernels
		if op := node.Op().(gradientOp); op.k == len(op.forward.in) {
			p.Weights = append(p.Weights, plan.WeightGradient{Layer: l.layers[op.forward.node], Delta: l.deltaOf(node)})
		}
	}
	l.pullbacks = &p.ToInput
	p.InputGradient = l.gradient(g.inputGradient)
	return p
}

// deltaOf is the buffer of the δ that a [gradientOp] starts from.
func (l *lowering) deltaOf(node *gorgonia.Node) plan.Buffer { return l.gradient(l.operandsOf(node)[0]) }

// gradient returns a backward node's buffer, after listing the pullbacks that it still needs.
func (l *lowering) gradient(node *gorgonia.Node) plan.Buffer {
	if buffer, isDone := l.buffers[node]; isDone {
		return buffer
	}
	switch op := node.Op().(type) {
	case lossGradient:
		l.buffers[node] = l.plan.LogitGrad
	case gradientOp:
		l.buffers[node] = l.deltaOf(node)
		if layer := l.layers[op.forward.node]; !plan.Is[ops.Add](layer) {
			l.buffers[node] = l.pull(plan.Pullback{Layer: layer, Operand: op.k, Delta: l.buffers[node]})
		}
	default:
		l.buffers[node] = l.sumBranches(node)
	}
	return l.buffers[node]
}

// pull lists a pullback, and returns its result.
func (l *lowering) pull(pullback plan.Pullback) plan.Buffer {
	pullback.Result = l.plan.NewBuffer(l.plan.Buffers[pullback.X()])
	*l.pullbacks = append(*l.pullbacks, pullback)
	return pullback.Result
}

// sumBranches lowers Gorgonia's sum over the branches that leave a value.
func (l *lowering) sumBranches(node *gorgonia.Node) plan.Buffer {
	terms, value := l.terms(node), l.buffers[node.DerivOf()[0]]
	slices.SortFunc(terms, func(a, b *gorgonia.Node) int { return strings.Compare(a.Op().String(), b.Op().String()) })
	sum, shape := l.gradient(terms[0]), l.plan.Buffers[value]
	for _, term := range terms[1:] {
		layer := &plan.Layer{
			Name: fmt.Sprint("sum with ", term.Op()), Op: ops.Add{}, Inputs: []plan.Buffer{value}, In: shape,
			Out: shape,
		}
		l.plan.AddParameters(layer, nil)
		sum = l.pull(plan.Pullback{Layer: layer, Delta: sum, Other: l.gradient(term)})
	}
	return sum
}

// terms are our own operations under one of Gorgonia's sums.
func (l *lowering) terms(node *gorgonia.Node) (terms gorgonia.Nodes) {
	if _, isOurs := node.Op().(gradientOp); isOurs {
		return gorgonia.Nodes{node}
	}
	for _, operand := range l.operandsOf(node) {
		terms = append(terms, l.terms(operand)...)
	}
	return terms
}
