package ops

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"

	"genbound/internal/plan"
)

// lowering gives each node of a differentiated graph a buffer and a kernel. The order follows from the operands alone,
// so it is the same every time, whichever order Gorgonia made the nodes in.
type lowering struct {
	*Network
	plan      *plan.Plan
	buffers   map[*gorgonia.Node]plan.Buffer
	layers    map[string]*plan.Layer
	pullbacks *[]plan.Pullback // that are being listed
}

// Lower returns a plan with a kernel for every operation. [plan.Plan.Fuse] makes it faster.
func (n *Network) Lower() *plan.Plan {
	l := lowering{Network: n, plan: &plan.Plan{}, buffers: map[*gorgonia.Node]plan.Buffer{},
		layers: map[string]*plan.Layer{}}
	p, dims := l.plan, n.Image.Shape()
	p.Input = p.NewBuffer(plan.Shape{Channels: dims[0], Height: dims[1], Width: dims[2]})
	p.Loss, l.buffers[n.Image] = n.Loss.Op().(Loss).Kind, p.Input
	n.eachOp(func(node *gorgonia.Node, op Op, inputs, parameters gorgonia.Nodes) {
		layer := op.lower(p.Buffers[l.buffers[inputs[0]]])
		layer.Name, layer.Input, layer.Output = op.String(), l.buffers[inputs[0]], p.NewBuffer(layer.Out)
		layer.In, layer.Weight, layer.Bias = p.Buffers[layer.Input], plan.NoBias, plan.NoBias
		if len(inputs) > 1 {
			layer.Other = l.buffers[inputs[1]]
		}
		if len(parameters) > 0 {
			layer.Weight = p.AddParameter(parameters[0].Name(), parameters[0].Shape(), layer)
		}
		if len(parameters) > 1 {
			layer.Bias = p.AddParameter(parameters[1].Name(), parameters[1].Shape(), layer)
		}
		p.Forward, l.layers[layer.Name], l.buffers[node] = append(p.Forward, layer), layer, layer.Output
	})
	p.Logits = l.buffers[n.Logits]
	p.LogitGrad = p.NewBuffer(p.Buffers[p.Logits])

	l.pullbacks = &p.Backward
	for _, node := range n.Gradients { // a bias's gradient comes from the same δ, in the same kernels
		if op, isWeight := node.Op().(interface{ weightOf() string }); isWeight {
			layer := l.layers[op.weightOf()]
			p.Weights = append(p.Weights, plan.WeightGradient{Layer: layer, Delta: l.gradient(n.Operands(node)[0]),
				X: layer.Input})
		}
	}
	l.pullbacks = &p.ToInput
	p.InputGradient = l.gradient(n.ImageGradient)
	return p
}

// gradient returns a backward node's buffer, after listing the pullbacks that it still needs.
func (l *lowering) gradient(node *gorgonia.Node) plan.Buffer {
	if buffer, isDone := l.buffers[node]; isDone {
		return buffer
	}
	pull := func(layer *plan.Layer, delta, other plan.Buffer) plan.Buffer {
		result := l.plan.NewBuffer(layer.In)
		*l.pullbacks = append(*l.pullbacks, plan.Pullback{Layer: layer, Delta: delta, Other: other, Result: result})
		return result
	}
	switch op := node.Op().(type) {
	case lossGradient:
		l.buffers[node] = l.plan.LogitGrad
	case handedOn:
		l.buffers[node] = l.gradient(l.Operands(node)[0])
	case interface{ through() string }:
		l.buffers[node] = pull(l.layers[op.through()], l.gradient(l.Operands(node)[0]), 0)
	default: // Gorgonia's sum over the branches that leave a node
		terms := l.terms(node)
		slices.SortFunc(terms, func(a, b *gorgonia.Node) int { return strings.Compare(a.Op().String(), b.Op().String()) })
		sum := l.gradient(terms[0])
		for _, term := range terms[1:] {
			shape := l.plan.Buffers[sum]
			sum = pull(&plan.Layer{Kind: plan.Add, Name: fmt.Sprint("sum with ", term.Op()), In: shape, Out: shape,
				Input: l.buffers[node.DerivOf()[0]]}, sum, l.gradient(term))
		}
		l.buffers[node] = sum
	}
	return l.buffers[node]
}

// terms are our own operations under one of Gorgonia's sums.
func (l *lowering) terms(node *gorgonia.Node) (terms gorgonia.Nodes) {
	if _, isOurs := node.Op().(interface {
		zeros() (gorgonia.Value, []float64)
	}); isOurs {
		return gorgonia.Nodes{node}
	}
	for _, operand := range l.Operands(node) {
		terms = append(terms, l.terms(operand)...)
	}
	return terms
}
