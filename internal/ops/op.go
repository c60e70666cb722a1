// Package ops holds the layers as Gorgonia operations on one example, each with its derivative and the other
// properties of an [Op], and lowers a graph of them to a plan.
//
// Values are float64 in PyTorch's layouts, and each Do is the plain definition, so that Gorgonia's
// tape machine is the reference for the devices. No operation sees two examples, so no model can
// mix them.
package ops

import (
	"fmt"
	"hash"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Network is a model's forward and backward graph, and the nodes that others need from it.
type Network struct {
	Graph *gorgonia.ExprGraph
	// Image is [channels, height, width]. Target is the one-hot label. Seed is d(objective)/d(Loss).
	Image, Target, Seed *gorgonia.Node
	Logits, Loss        *gorgonia.Node
	ImageGradient       *gorgonia.Node
	// Gradients[i] belongs to Parameters[i].
	Parameters, Gradients gorgonia.Nodes
}

// Operands returns a node's inputs in order.
func (n *Network) Operands(node *gorgonia.Node) gorgonia.Nodes {
	var operands gorgonia.Nodes
	for children := n.Graph.From(node.ID()); children.Next(); {
		operands = append(operands, children.Node().(*gorgonia.Node))
	}
	return operands
}

// Values returns the numbers in a float64 tensor.
func Values(value gorgonia.Value) []float64 { return value.(*tensor.Dense).Float64s() }

// signature is the part of [gorgonia.Op] that follows from a name and shapes.
type signature struct {
	name     string // unique in its graph, since Gorgonia merges nodes that hash alike
	operands []tensor.Shape
	result   tensor.Shape
}

func newSignature(name string, result tensor.Shape, operands ...*gorgonia.Node) signature {
	s := signature{name: name, result: result.Clone()}
	for _, operand := range operands {
		s.operands = append(s.operands, operand.Shape().Clone())
	}
	return s
}

func (s signature) String() string        { return s.name }
func (s signature) Arity() int            { return len(s.operands) }
func (s signature) ReturnsPtr() bool      { return false }
func (s signature) CallsExtern() bool     { return false }
func (s signature) OverwritesInput() int  { return -1 }
func (s signature) WriteHash(h hash.Hash) { _, _ = fmt.Fprint(h, s.name, s.operands) }

func (s signature) DiffWRT(operands int) []bool { return slices.Repeat([]bool{true}, operands) }

// pullback is the signature of an operation that takes a gradient from another's output to its input.
type pullback struct {
	signature
	forward string
}

func (p pullback) through() string { return p.forward }

func (s signature) gradientOf(x *gorgonia.Node, operands ...*gorgonia.Node) pullback {
	return pullback{newSignature(s.name+" ∂x", x.Shape(), operands...), s.name}
}

func (s signature) Hashcode() uint32 {
	h := fnv.New32a()
	s.WriteHash(h)
	return h.Sum32()
}

func (s signature) Type() hm.Type {
	var types []hm.Type
	for _, shape := range s.operands {
		types = append(types, gorgonia.TensorType{Dims: len(shape), Of: tensor.Float64})
	}
	return hm.NewFnType(append(types, gorgonia.TensorType{Dims: len(s.result), Of: tensor.Float64})...)
}

func (s signature) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return s.result.Clone(), nil
}

// zeros returns a zeroed result and its numbers.
func (s signature) zeros() (gorgonia.Value, []float64) {
	values := make([]float64, s.result.TotalSize())
	return tensor.New(tensor.WithShape(s.result...), tensor.WithBacking(values)), values
}
