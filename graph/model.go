// Package graph defines models as Gorgonia graphs, has Gorgonia differentiate them, and compiles
// the result into the plan that the devices run.
package graph

import (
	"gorgonia.org/tensor"

	"genbound/internal/network"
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
type Model network.Network

// Weights are a model's float32 tensors in PyTorch's layouts, named conv1.weight, conv1.bias, …,
// norm1.weight, …, fc1.weight, fc1.bias, …, unless their layers have names of their own.
type Weights = map[string]*tensor.Dense

// New builds, differentiates and compiles a model.
func New(spec Spec) (*Model, error) {
	built, err := network.New(network.Spec{
		Layers: spec.Layers, Channels: spec.Channels, Height: spec.Height, Width: spec.Width,
		Classes: spec.Classes, OneLogit: spec.OneLogit, Loss: spec.Loss,
	})
	return (*Model)(built), err
}

func (m *Model) network() *network.Network { return (*network.Network)(m) }

// String is the model as a layer list, which [Spec.Layers] accepts.
func (m *Model) String() string { return m.network().String() }

// Uniform draws weights and biases within ±1/√fan-in, as PyTorch does. Norm layers start with scale 1 and shift 0.
func (m *Model) Uniform(seed uint64) Weights { return m.network().Uniform(seed) }

// He draws weights from N(0, 2/fan-in) and sets biases to 0 and norm layers' scales to 1.
func (m *Model) He(seed uint64) Weights { return m.network().He(seed) }

// Normal draws weights and biases from N(0, variance).
func (m *Model) Normal(seed uint64, variance float64) Weights {
	return m.network().Normal(seed, variance)
}

// Zero sets weights and biases to 0.
func (m *Model) Zero() Weights { return m.network().Zero() }

// Check names the first tensor that is missing, left over, of the wrong shape or not finite.
func (m *Model) Check(weights Weights) error { return m.network().Check(weights) }

// Match returns a PyTorch state_dict under the model's own names, once [Model.Check] accepts it.
func (m *Model) Match(weights Weights) (Weights, error) { return m.network().Match(weights) }
