package margin

import (
	"slices"

	"genbound/internal/plan"
)

// evaluator asks a device for logits and gradients at the current weights, a chunk of examples at a time.
type evaluator struct {
	engine             plan.Engine
	plan               *plan.Plan
	weights, part, sum plan.Vector
	programs           map[query]plan.Program
}

// query is what a program is compiled for.
type query struct {
	set      plan.Set
	count    int
	backward bool
}

func (n *evaluator) program(q query) (program plan.Program, err error) {
	if n.programs[q] == nil {
		pass := &plan.Pass{
			Weights: n.weights,
			Batch:   plan.Batch{Set: q.set, Count: q.count, UsualCount: n.engine.Chunk(), Drawn: true},
		}
		script := &plan.Script{Actions: []plan.Action{pass}, Scalars: 2, MaxSteps: 1}
		if q.backward {
			pass.GivenDelta, pass.Gradient = true, n.part
			script.Actions = append(script.Actions,
				&plan.Update{Target: n.sum, Replace: true, Noise: plan.NoNoise,
					Terms: []plan.Term{{Vector: n.sum}, {Vector: n.part, Scalar: 1}}})
		}
		n.programs[q], err = n.engine.Compile(script)
	}
	return n.programs[q], err
}

// run takes examples forward and, given their δ, sets sum to kept·sum plus the total of their gradients.
func (n *evaluator) run(set plan.Set, examples []int32, delta []float32, kept float32) error {
	program, err := n.program(query{set, len(examples), delta != nil})
	if err == nil && delta != nil {
		err = n.engine.WriteBuffer(n.plan.LogitGrad, delta)
	}
	if err != nil {
		return err
	}
	return program.Run(&plan.Block{Steps: 1, Indices: examples, Scalars: []float32{kept, float32(len(examples))},
		Stats: make([]plan.Stats, 1)})
}

// logits takes a set's examples in their order, and ends early once enough, which may be nil, says so of one.
func (n *evaluator) logits(set plan.Set, count int, enough func(example int, z Logits) bool) (logits []Logits,
	err error) {
	for examples := range slices.Chunk(upTo(count), n.engine.Chunk()) {
		outputs := make([]float32, len(examples)*n.plan.Outputs())
		if err = n.run(set, examples, nil, 0); err == nil {
			err = n.engine.ReadBuffer(n.plan.Logits, outputs)
		}
		if err != nil {
			return nil, err
		}
		for row := range slices.Chunk(outputs, n.plan.Outputs()) {
			z := NewLogits(row)
			if logits = append(logits, z); enough != nil && enough(len(logits)-1, z) {
				return logits, nil
			}
		}
	}
	return logits, nil
}

// gradient is Σ δ·∂outputs/∂θ over the examples, with each δ as fill leaves it.
func (n *evaluator) gradient(set plan.Set, examples []int32, fill func(place int, delta []float32)) ([]float32, error) {
	for first := 0; first < len(examples); first += n.engine.Chunk() {
		own := examples[first:min(first+n.engine.Chunk(), len(examples))]
		count := 1 // padded to a power of two, so that few programs serve all counts
		for count < len(own) {
			count = min(2*count, n.engine.Chunk())
		}
		padded, delta := slices.Repeat(own[:1], count), make([]float32, count*n.plan.Outputs())
		for row := range copy(padded, own) {
			fill(first+row, delta[row*n.plan.Outputs():][:n.plan.Outputs()])
		}
		if err := n.run(set, padded, delta, float32(min(first, 1))); err != nil {
			return nil, err
		}
	}
	sum := make([]float32, n.plan.Size)
	return sum, n.engine.ReadVector(n.sum, sum)
}

func upTo(count int) []int32 {
	numbers := make([]int32, count)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}
