package autodiff

import (
	"fmt"
	"hash"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// numbers are those in a float64 tensor.
func numbers(value gorgonia.Value) []float64 { return value.(*tensor.Dense).Float64s() }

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
