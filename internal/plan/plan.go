package plan

import (
	"slices"

	"genbound/internal/ops"
)

// Buffer is an index into [Plan.Buffers].
type Buffer int

// Pullback carries a gradient from a layer's output to one of its inputs. That of a layer of [ops.Add] is different: it
// sums two gradients, Delta and Other, where branches have parted.
//
// A weight layer's Delta is δ, the gradient before any ReLU that is fused into it. Masked says to zero Result
// wherever that input is not positive, which is the pullback of the ReLU that made it. Every kernel but an activation's
// must heed it.
type Pullback struct {
	Layer                *Layer
	Operand              int // among the layer's inputs
	Delta, Other, Result Buffer
	Masked               bool
}

// X is the input whose gradient it forms.
func (p Pullback) X() Buffer { return p.Layer.Inputs[p.Operand] }

// WeightGradient names the δ that, with the layer's input, gives a layer's gradient and its per-example norms.
type WeightGradient struct {
	Layer *Layer
	Delta Buffer
}

// Loss is the objective of one example, from its logits z and label y. A model with one output x
// has the logits (0, x), which makes cross-entropy the logistic loss.
type Loss int

// The objectives.
const (
	CrossEntropy Loss = iota // ln Σ exp(z) − z[y]
	SquaredError             // ½‖z − onehot(y)‖²
	Bounded                  // 1 − softmax(z)[y]
)

// Plan is a model as a flat list of kernels over buffers that are allocated once.
type Plan struct {
	Buffers                                 []ops.Shape
	Input, Logits, LogitGrad, InputGradient Buffer

	Forward []*Layer
	Loss    Loss
	// Backward yields every δ that Weights needs; ToInput goes on from there to InputGradient. A plan that only goes
	// forward has none of the three.
	Backward, ToInput []Pullback
	Weights           []WeightGradient

	Parameters []Parameter
	Size       int // length of a parameter vector
	// Fixed are the values that never change: frozen parameters, laid out as the others are, and layers' constants.
	Fixed []float32
}

// NewBuffer adds a buffer.
func (p *Plan) NewBuffer(shape ops.Shape) Buffer {
	p.Buffers = append(p.Buffers, shape)
	return Buffer(len(p.Buffers) - 1)
}

// InputShape is that of an example.
func (p *Plan) InputShape() ops.Shape { return p.Buffers[p.Input] }

// Places are those of a layer whose operation is an [ops.Placer].
func (p *Plan) Places(layer *Layer) (whole ops.Shape, places []ops.Place) {
	var inputs []ops.Shape
	for _, input := range layer.Inputs {
		inputs = append(inputs, p.Buffers[input])
	}
	return layer.Op.(ops.Placer).Places(inputs)
}

// HasDropout tells a model whose passes in training are [Batch.Masked].
func (p *Plan) HasDropout() bool { return slices.ContainsFunc(p.Forward, Is[ops.Dropout]) }

// Layers are all that need a kernel, each once. Some are only gone through backward.
func (p *Plan) Layers() []*Layer {
	layers, listed := slices.Clone(p.Forward), map[*Layer]bool{}
	for _, layer := range layers {
		listed[layer] = true
	}
	for _, pullback := range slices.Concat(p.Backward, p.ToInput) {
		if !listed[pullback.Layer] {
			layers, listed[pullback.Layer] = append(layers, pullback.Layer), true
		}
	}
	return layers
}

// ActivationSize is the number of values that one example takes up in all buffers.
func (p *Plan) ActivationSize() int {
	total := 0
	for _, shape := range p.Buffers {
		total += shape.Size()
	}
	return total
}

// Classes is the number of labels that the model tells apart.
func (p *Plan) Classes() int { return max(2, p.Outputs()) }

// Outputs is the number of logits that the model gives for an example.
func (p *Plan) Outputs() int { return p.Buffers[p.Logits].Size() }
