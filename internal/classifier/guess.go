package classifier

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/plan"
)

// NoClass is the guess for an example whose logits are not finite. It is an error whatever the label.
const NoClass = -1

// Guesser takes examples through a model on an engine, a chunk at a time. Every chunk is whole, so that an example gets
// the same guess whichever others come with it.
type Guesser struct {
	engine  plan.Engine
	plan    *plan.Plan
	set     plan.Set
	program plan.Program
	rows    int
}

// Rows is the most examples in a chunk. Load the engine for at least so many, and a GPU chooses the same kernels when
// it certifies as when it predicts.
const Rows = 512

// NewGuesser guesses with the weights that a vector has at the time.
func NewGuesser(engine plan.Engine, p *plan.Plan, weights plan.Vector) (_ *Guesser, err error) {
	g, in := &Guesser{engine: engine, plan: p, rows: min(Rows, engine.Chunk())}, p.InputShape()
	blank := tensor.New(tensor.WithShape(g.rows, in.Channels(), in.Height(), in.Width()), tensor.Of(tensor.Float32))
	if g.set, err = engine.Upload(plan.Examples{Images: blank, Labels: make([]int32, g.rows)}); err != nil {
		return nil, err
	}
	pass := &plan.Pass{Weights: weights, Batch: plan.Batch{Set: g.set, Count: g.rows}}
	g.program, err = engine.Compile(&plan.Script{Actions: []plan.Action{pass}, MaxSteps: 1})
	return g, err
}

// Outputs are the model's for some examples, as the device stores them.
func (g *Guesser) Outputs(examples []float32) (all []float32, err error) {
	size, outputs := g.plan.InputShape().Size(), g.plan.Outputs()
	block, logits := &plan.Block{Steps: 1, Stats: make([]plan.Stats, 1)}, make([]float32, g.rows*outputs)
	for some := range slices.Chunk(examples, g.rows*size) {
		if err := g.engine.WriteExamples(g.set, some, []int32{0}); err != nil {
			return nil, err
		}
		if err := g.program.Run(block); err != nil {
			return nil, err
		}
		if err := g.engine.ReadBuffer(g.plan.Logits, logits); err != nil {
			return nil, err
		}
		all = append(all, logits[:len(some)/size*outputs]...)
	}
	return all, nil
}

// Guess returns the class with the largest logit for each example, or the first of several.
func (g *Guesser) Guess(examples []float32) (classes []int32, err error) {
	for some := range slices.Chunk(examples, g.rows*g.plan.InputShape().Size()) {
		logits, err := g.Outputs(some)
		if err != nil {
			return nil, err
		}
		for z := range slices.Chunk(logits, g.plan.Outputs()) {
			classes = append(classes, largest(z))
		}
	}
	return classes, nil
}

func largest(z []float32) int32 {
	if len(z) == 1 {
		z = []float32{0, z[0]}
	}
	if slices.ContainsFunc(z, func(logit float32) bool { return !(math.Abs(float64(logit)) <= math.MaxFloat32) }) {
		return NoClass
	}
	return int32(slices.Index(z, slices.Max(z)))
}
