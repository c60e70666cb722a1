// Package graph defines models as Gorgonia graphs, has Gorgonia differentiate them, and compiles
// the result into the plan that the devices run.
package graph

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// Loss is the objective of one example, from its logits z and label y.
type Loss = plan.Loss

// The objectives.
const (
	CrossEntropy = plan.CrossEntropy // ln Σ exp(z) − z[y]
	SquaredError = plan.SquaredError // ½‖z − onehot(y)‖²
	Bounded      = plan.Bounded      // 1 − softmax(z)[y]
)

// Spec describes a model.
type Spec struct {
	// Layers is mlp, alexnet, alexnet-zhang, resnet20, margin-cnn, margin-mlp, or a list such as
	// "conv:32:5:pad=2,pool:2,fc:128". The output layer is added; "out" alone is a linear model.
	Layers                  string
	Channels, Height, Width int
	Classes                 int
	// OneLogit gives a model of two classes a single output x, and the logits (0, x). Cross-entropy
	// is then the logistic loss.
	OneLogit bool
	Loss     Loss
}

// Model is a network with its backward graph and its plan. It holds no weights.
type Model struct {
	layers  []layer
	network *ops.Network
	plan    *plan.Plan
}

// New builds, differentiates and compiles a model.
func New(spec Spec) (*Model, error) {
	layers, err := parseLayers(spec.Layers)
	if err != nil {
		return nil, err
	}
	network, err := build(spec, layers)
	if err != nil {
		return nil, err
	}
	compiled := network.Lower()
	compiled.Fuse()
	return &Model{layers, network, compiled}, nil
}

// String is the model as a layer list, which [Spec.Layers] accepts.
func (m *Model) String() string { return formatLayers(m.layers) }

// Plan is for genbound's own packages: its type is internal and may change.
func (m *Model) Plan() *plan.Plan { return m.plan }

// Network is for genbound's own packages: its type is internal and may change.
func (m *Model) Network() *ops.Network { return m.network }
