// Package selfcheck compares what a GPU computes for a run with what the CPU device does, before the run trusts it.
//
// [Pass] checks the run's own model, in the run's own kernels. Rounding alone flips a ReLU or a pool's winner in most
// steps of a large network, and one flip moves a gradient by more than a fault may. So the CPU computes each layer from
// the card's inputs to it, and then both devices take their gradients from the card's activations.
//
// [Script] checks the rest of a step, such as its noise and its updates, on a linear model.
package selfcheck

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"genbound/internal/plan"
)

// Engine is one whose pools can be looked into.
type Engine interface {
	plan.Engine
	// ReadWinners returns the position among the responses that each of a pool's leading outputs came from.
	ReadWinners(layer *plan.Layer, into []int32) error
}

// Card is the device under test.
type Card struct {
	Load      func(p *plan.Plan, chunk int) (Engine, error) // as in [plan.Device]
	Tolerance float64                                       // a relative error that its rounding stays well under
}

// MismatchError is a figure on which the devices disagree.
type MismatchError struct {
	Figure          string
	Card, CPU       float64 // its values, or those of its entry that differs most
	Relative, Limit float64 // the error over all of its entries, and what rounding could explain
}

func (m *MismatchError) Error() string {
	return fmt.Sprintf("%s is %.7g on the card and %.7g on the CPU (relative error %.2g, where rounding explains %.2g)",
		m.Figure, m.Card, m.CPU, m.Relative, m.Limit)
}

// comparison keeps the first figure that differs by its limit or more.
type comparison struct {
	limit    float64
	mismatch error
	largest  float64 // of the relative errors
	// A figure was zero or not finite on the CPU, so that agreement on it shows little.
	inconclusive bool
}

// underflow is about where the squares of float32 values lose their precision.
const underflow = 1e-30

// relativeError is ‖got − want‖/max(‖want‖, floor), and also returns ‖want‖ and where the two differ most.
func relativeError[T float32 | float64](got, want []T, floor float64) (relative, size float64, worst int) {
	var squares, largest float64
	for i := range want {
		miss := math.Abs(float64(got[i]) - float64(want[i]))
		squares, size = squares+miss*miss, size+float64(want[i])*float64(want[i])
		if !(miss <= largest) && !math.IsNaN(largest) {
			largest, worst = miss, i
		}
	}
	return math.Sqrt(squares) / max(math.Sqrt(size), floor, underflow), math.Sqrt(size), worst
}

// compare is for a figure that may be small by cancellation: errors are relative to the floor at least.
func compare[T float32 | float64](c *comparison, figure string, got, want []T, floor float64) {
	relative, size, worst := relativeError(got, want, floor)
	overflowed := math.IsNaN(size+floor) || math.IsInf(size+floor, 0) // the run will stop as diverged, on any device
	c.inconclusive = c.inconclusive || overflowed || size == 0
	if !overflowed && relative > c.largest {
		c.largest = relative
	}
	if !overflowed && !(relative < c.limit) && c.mismatch == nil {
		c.mismatch = &MismatchError{figure, float64(got[worst]), float64(want[worst]), relative, c.limit}
	}
}

func (c *comparison) compareNumber(figure string, got, want, floor float64) {
	compare(c, figure, []float64{got}, []float64{want}, floor)
}

// compareStats leaves out the counts, which a near tie can change.
func (c *comparison) compareStats(pass *plan.Pass, got, want plan.Stats) {
	c.compareNumber("the sum of the losses", got.Loss, want.Loss, 0)
	if pass.Norms {
		c.compareNumber("the sum of the examples' squared gradient norms", got.SquaredNorm, want.SquaredNorm, 0)
		c.compareNumber("the largest squared gradient norm", got.MaxSquaredNorm, want.MaxSquaredNorm, 0)
	}
	if pass.Gradient != 0 {
		c.compareNumber("the mean gradient's squared norm", got.SquaredMean, want.SquaredMean, 0)
	}
}

// session is an engine whose first error sticks, so that a check reads straight through.
type session struct {
	plan.Engine
	plan *plan.Plan
	err  *error // that the sessions of a check share
}

func (s session) do(action func() error) {
	if *s.err == nil {
		*s.err = action()
	}
}

func (s session) newVector(values []float32) {
	s.do(func() error { _, err := s.NewVector(values); return err })
}

func (s session) upload(examples plan.Examples) {
	s.do(func() error { _, err := s.Upload(examples); return err })
}

func (s session) readVector(v plan.Vector) []float32 {
	values := make([]float32, s.plan.Size)
	s.do(func() error { return s.ReadVector(v, values) })
	return values
}

// run compiles a script and does its MaxSteps steps.
func (s session) run(script *plan.Script, indices []int32, scalars []float32) *plan.Block {
	block := script.NewBlock(script.MaxSteps)
	block.FirstStep = 1
	copy(block.Indices, indices)
	copy(block.Scalars, scalars)
	s.do(func() error {
		program, err := s.Compile(script)
		if err != nil {
			return err
		}
		return program.Run(block)
	})
	return block
}

func normalValues(source *rand.Rand, count int, deviation float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(deviation * source.NormFloat64())
	}
	return values
}

// NewExamples wraps images of a plan's shape.
func NewExamples(p *plan.Plan, images []float32, labels []int32) plan.Examples {
	shape := p.Buffers[p.Input]
	return plan.Examples{Labels: labels,
		Images: tensor.New(tensor.WithShape(len(labels), shape.Channels(), shape.Height(), shape.Width()),
			tensor.WithBacking(images))}
}

func randomExamples(source *rand.Rand, p *plan.Plan, count int, deviation float64) plan.Examples {
	labels := make([]int32, count)
	for i := range labels {
		labels[i] = int32(source.IntN(p.Classes()))
	}
	return NewExamples(p, normalValues(source, count*p.Buffers[p.Input].Size(), deviation), labels)
}

// drawIndices are a pass's for one step: its examples among so many, from the last one down, its views and its masks.
func drawIndices(source *rand.Rand, pass *plan.Pass, examples int) (indices []int32) {
	for i := range pass.FirstView() {
		indices = append(indices, int32(examples-1-i%examples))
	}
	for i := 0; pass.Fill != nil && i < pass.Count; i++ {
		indices = append(indices, int32(plan.NewView(source.IntN(3)-1, source.IntN(3)-1, source.IntN(2) == 0)))
	}
	for i := 0; pass.Masked && i < pass.Count; i++ {
		indices = append(indices, source.Int32())
	}
	return indices
}
