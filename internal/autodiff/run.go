package autodiff

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/ops"
	"genbound/internal/random"
)

// Result is everything that the graph computes for one example.
type Result struct {
	Logits, InputGradient []float64
	Loss                  float64
	Gradient              [][]float64 // of each parameter
	// Clearance is the least distance to any kink, relative to the largest input of its operation. Exact ties do not
	// count. Below about 1e-6, float32 may take another branch.
	Clearance float64
}

// Run takes one example forward and backward on Gorgonia's tape machine. It keeps values in the graph's nodes, so calls
// on one graph must not overlap. A nil mask leaves dropout off.
func (g *Graph) Run(parameters [][]float64, input []float64, label int, mask *random.Mask) (result Result, err error) {
	g.mask = mask
	target := make([]float64, g.target.Shape().TotalSize())
	target[label] = 1
	err = errors.Join(bind(g.values[0], input), bind(g.target, target), bind(g.seed, []float64{1}))
	for i, parameter := range g.parameters {
		err = errors.Join(err, bind(parameter, parameters[i]))
	}
	for parameter, values := range g.frozen {
		err = errors.Join(err, bind(parameter, ops.Widened(values)))
	}
	if err != nil {
		return result, err
	}
	machine := gorgonia.NewTapeMachine(g.graph, gorgonia.TraceExec())
	defer func() { err = errors.Join(err, machine.Close()) }()
	if err := machine.RunAll(); err != nil {
		return result, err
	}
	result = Result{
		Logits: read(g.values[g.model.Output()]), InputGradient: read(g.inputGradient),
		Loss: read(g.cost)[0], Clearance: g.clearance(),
	}
	for _, gradient := range g.gradients {
		result.Gradient = append(result.Gradient, read(gradient))
	}
	return result, nil
}

func bind(node *gorgonia.Node, values []float64) error {
	return gorgonia.Let(node, tensor.New(tensor.WithShape(node.Shape()...), tensor.WithBacking(slices.Clone(values))))
}

func read(node *gorgonia.Node) []float64 { return slices.Clone(numbers(node.Value())) }

func (g *Graph) clearance() float64 {
	least := math.Inf(1)
	for _, value := range g.values[1:] {
		op := value.Op().(forwardOp)
		if op.node.Op.Traits().Smooth {
			continue
		}
		var operands []gorgonia.Value
		for _, operand := range g.operandsOf(value) {
			operands = append(operands, operand.Value())
		}
		o := op.operands(operands)
		scale := floats.Norm(o.X(), math.Inf(1))
		for _, gap := range op.node.Op.(ops.Kinked).Kinks(o, numbers(value.Value())) {
			if gap != 0 {
				least = min(least, math.Abs(gap)/scale)
			}
		}
	}
	return least
}
