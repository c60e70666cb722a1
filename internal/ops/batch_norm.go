package ops

import (
	"cmp"
	"math"
)

// BatchNorm is PyTorch's in eval mode: a [Norm] whose mean and variance are fixed for each channel. So it mixes no
// examples.
type BatchNorm struct {
	Norm
	// Flat takes each of the input's values as a channel, as PyTorch does behind a Flatten.
	Flat bool
	// Name comes before ".running_mean" and ".running_var" in a state_dict. If it is empty, the node's does.
	Name       string
	Statistics *Statistics // nil for a mean of 0 and a variance of 1
}

// Statistics are by channel. Nothing changes them.
type Statistics struct{ Mean, Variance []float32 }

// GoString leaves out the address, so that equal models print alike.
func (*Statistics) GoString() string { return "statistics" }

// StatisticsNames are those of the mean and the variance, in a node of the given name.
func (op BatchNorm) StatisticsNames(node string) (mean, variance string) {
	return cmp.Or(op.Name, node) + ".running_mean", cmp.Or(op.Name, node) + ".running_var"
}

func (BatchNorm) String() string { return "batch norm" }

func (BatchNorm) Traits() Traits { return Traits{Kind: "batchnorm", Smooth: true, TakesReLU: true} }

// With is the operation with the given parameters.
func (op BatchNorm) With(weight, bias bool) Op {
	op.Scale, op.Shift = weight, bias
	return op
}

// Channels is the number of means.
func (op BatchNorm) Channels(in Shape) int {
	if op.Flat {
		return in.Size()
	}
	return in.Channels()
}

// Scaling implements [Scaler].
func (op BatchNorm) Scaling(in Shape) Scaling {
	s := Scaling{Period: op.Channels(in), Scale: op.Scale, Shift: op.Scale && op.Shift}
	for channel := range s.Period {
		mean, variance := 0.0, 1.0
		if op.Statistics != nil {
			mean, variance = float64(op.Statistics.Mean[channel]), float64(op.Statistics.Variance[channel])
		}
		times := 1 / math.Sqrt(variance+op.Epsilon)
		s.Times, s.Plus = append(s.Times, float32(times)), append(s.Plus, float32(-mean*times))
	}
	return s
}

func (op BatchNorm) Fit(inputs []Shape) (Shape, []Param, error) {
	in, channels := inputs[0], op.Channels(inputs[0])
	params, err := op.fit([]int{channels}, Scaling{Period: channels}.Row(in))
	return in, params, err
}

func (op BatchNorm) Forward(o Operands, y []float64) { op.Scaling(o.Out).forward(o, y) }

func (op BatchNorm) Backward(k int, o Operands, delta, gradient []float64) {
	op.Scaling(o.Out).backward(k, o, delta, gradient)
}

func (op BatchNorm) Order(inputs []int) (int, error) {
	s := Scaling{Scale: op.Scale}
	if op.Statistics != nil {
		s.Plus = op.Statistics.Mean
	}
	return s.order(inputs[0])
}

func (op BatchNorm) Lipschitz(inputs []float64, in, _ Shape, weights []float32) float64 {
	return op.Scaling(in).lipschitz(inputs[0], weights)
}
