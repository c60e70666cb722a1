// Package network makes a model ready to run: it has Gorgonia differentiate the model's nodes, and compiles the result
// to a plan. It also draws and checks weights. Package graph is its public face.
package network

import (
	"errors"
	"fmt"

	"genbound/internal/autodiff"
	"genbound/internal/layerlist"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// Spec describes a model by its layer list.
type Spec struct {
	Layers                  string // a model's name, or a list
	Channels, Height, Width int
	Classes                 int
	OneLogit                bool // for two classes: one output x, and the logits (0, x)
	Loss                    plan.Loss
	// UnbiasedOutput is for a list that leaves its output layer out. The one that is added then has no bias.
	UnbiasedOutput bool
}

// Network is a model with its backward graph and its plan. It holds no weights but frozen ones.
type Network struct {
	graph    *ops.Graph
	list     layerlist.List
	autodiff *autodiff.Graph
	plan     *plan.Plan
}

// New builds the model of a layer list.
func New(spec Spec) (*Network, error) {
	list, err := layerlist.Parse(spec.Layers, !spec.UnbiasedOutput)
	if err != nil {
		return nil, err
	}
	input, outputs := ops.Image(spec.Channels, spec.Height, spec.Width), spec.Classes
	if spec.Height == 1 && spec.Width == 1 && !list.SlidesWindows() {
		input = ops.Vector(spec.Channels)
	}
	switch {
	case spec.Classes < 2 || spec.Classes > ops.MaxUnits:
		return nil, fmt.Errorf("a model needs from 2 to %d classes, not %d", ops.MaxUnits, spec.Classes)
	case spec.OneLogit && spec.Classes != 2:
		return nil, errOneLogit
	case spec.OneLogit:
		outputs = 1
	}
	graph, err := list.Expand(input, outputs)
	if err != nil {
		return nil, err
	}
	return compile(graph, list, spec.Loss)
}

// FromGraph builds a model from its nodes, as the reader of ONNX files gives them.
func FromGraph(graph *ops.Graph, loss plan.Loss) (*Network, error) {
	list, err := layerlist.Describe(graph)
	if err != nil {
		return nil, err
	}
	return compile(graph, list, loss)
}

var errOneLogit = errors.New("one logit needs two classes, and another loss than the squared error")

func compile(graph *ops.Graph, list layerlist.List, loss plan.Loss) (*Network, error) {
	switch {
	case loss < plan.CrossEntropy || loss > plan.Bounded:
		return nil, fmt.Errorf("there is no loss number %d", loss)
	case loss == plan.SquaredError && graph.Shape(graph.Output()).Size() == 1:
		return nil, errOneLogit
	case !graph.HasParams():
		return nil, errors.New("the model has no weights to train")
	}
	return differentiate(graph, list, loss)
}

// differentiate also takes a model with nothing to train, which then only goes forward.
func differentiate(graph *ops.Graph, list layerlist.List, loss plan.Loss) (*Network, error) {
	differentiated, err := autodiff.New(graph, loss)
	if err != nil {
		return nil, err
	}
	compiled := differentiated.Lower()
	compiled.Fuse()
	return &Network{graph, list, differentiated, compiled}, nil
}

// String is the model as a layer list, which [Spec.Layers] accepts.
func (n *Network) String() string { return n.list.String() }

// List is the model's layer list.
func (n *Network) List() layerlist.List { return n.list }

// Graph is the model's nodes.
func (n *Network) Graph() *ops.Graph { return n.graph }

// Autodiff is Gorgonia's forward and backward graph.
func (n *Network) Autodiff() *autodiff.Graph { return n.autodiff }

// Plan is what devices run.
func (n *Network) Plan() *plan.Plan { return n.plan }
