package layerlist

import (
	"fmt"
	"slices"

	"genbound/internal/ops"
)

// expansion adds a list's nodes to a graph. Values go by their numbers in that graph.
type expansion struct {
	*ops.Builder
	outputs int   // that the model must have
	current int   // the value that the next item reads
	results []int // the input, and then the value that each item gave
}

// Expand makes the nodes of the list, for inputs of a shape and so many logits.
func (l List) Expand(input ops.Shape, outputs int) (*ops.Graph, error) {
	builder, err := ops.NewBuilder(input)
	if err != nil {
		return nil, err
	}
	e := expansion{Builder: builder, outputs: outputs, results: []int{0}}
	inputs := "vectors"
	if input.IsImage() {
		inputs = "images"
	}
	for i, it := range l {
		if err := e.add(it); err != nil {
			return nil, fmt.Errorf("layer %d, %q, does not fit %s of %v: %w", i+1, it, inputs, input, err)
		}
		e.results = append(e.results, e.current)
	}
	for value, readers := range e.Readers() {
		if readers == 0 && value != e.current && value > 0 {
			return nil, fmt.Errorf("layer %d leads to no output; drop it, or add it to a later one",
				slices.Index(e.results, value))
		}
	}
	return &e.Graph, nil
}

func (e *expansion) add(it Item) error {
	switch it.kind {
	case "res":
		return e.addResidual(it.body)
	case "act":
		return e.activate(it.get("act"))
	case "from":
		e.current = e.results[it.whole("item")]
		return nil
	case "add", "mul", "concat":
		return e.join(spellings[it.kind].op(it), e.results[it.whole("item")])
	case "out":
		return e.apply(ops.Dense{Units: e.outputs, Bias: it.isOn("bias")}, it.paramNames()...)
	case "end":
		if shape := e.Shape(e.current); shape.AsImage() != ops.Image(e.outputs, 1, 1) {
			return fmt.Errorf("the model gives %v values, and the labels need %d outputs", shape, e.outputs)
		}
		return nil
	}
	if err := e.apply(spellings[it.kind].op(it), it.paramNames()...); err != nil || !it.takes("act") {
		return err
	}
	return e.activate(it.get("act"))
}

// apply adds a node that reads the current value.
func (e *expansion) apply(op ops.Op, paramNames ...string) (err error) {
	e.current, err = e.Add(op, []int{e.current}, paramNames...)
	return err
}

func (e *expansion) activate(function string) error {
	if function == noActivation {
		return nil
	}
	op, _ := parseActivation(function) // the item's check has accepted it
	return e.apply(op)
}

func (e *expansion) join(op ops.Op, other int) (err error) {
	e.current, err = e.Add(op, []int{e.current, other})
	return err
}

// addResidual adds relu(x + body(x)). Where the two differ in shape, x first goes through a 1×1 convolution without a
// bias, which for a vector is a dense layer.
func (e *expansion) addResidual(body List) error {
	x := e.current
	for _, it := range body {
		if err := e.add(it); err != nil {
			return err
		}
	}
	branch := e.current
	if in, out := e.Shape(x), e.Shape(branch); in != out {
		var shortcut ops.Op = ops.Dense{Units: out.Size()}
		if window := (ops.Window{Size: 1, Stride: body.stride()}); in.IsImage() {
			if window.Slide(in, out.Channels()) != out {
				return fmt.Errorf("its layers turn %v into %v, which no 1×1 convolution can match; "+
					"pad them, and keep fc layers out", in, out)
			}
			shortcut = ops.Conv{Filters: out.Channels(), Window: window}
		}
		e.current = x
		if err := e.apply(shortcut); err != nil {
			return err
		}
		x, e.current = e.current, branch
	}
	if err := e.join(ops.Add{}, x); err != nil {
		return err
	}
	return e.apply(ops.ReLU)
}

// stride is that of all the list's layers in a row.
func (l List) stride() int {
	product := 1
	for _, it := range l {
		product = min(product*max(it.whole("stride"), it.body.stride()), ops.MaxValues)
	}
	return product
}
