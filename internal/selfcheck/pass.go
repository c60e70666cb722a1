package selfcheck

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"genbound/cpu"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// maxOperations keeps the CPU's part of a check to a fraction of a second.
const maxOperations = 2e10

// Values are what a pass works on.
type Values struct {
	Weights  []float32
	Examples plan.Examples // as many as the pass takes, unless it draws them
}

// Pass does a pass on both devices, on as many of its examples as the CPU takes at once, and returns a
// [*MismatchError] if they disagree. The function own gives the run's weights and at most so many of its examples.
//
// The run's values can show too little, as weights of zero do, or be so delicate that rounding spoils a sound card's
// figures. In either case two draws of ordinary values decide, and both must agree.
func Pass(card Card, p *plan.Plan, pass plan.Pass, own func(examples int) (Values, error)) error {
	rows := affordableRows(p, pass.Count)
	for {
		err := checkRows(card, p, pass, rows, own)
		if !errors.Is(err, plan.ErrMemory) || rows <= 2 {
			return err
		}
		rows /= 2
	}
}

func affordableRows(p *plan.Plan, count int) int {
	operations := 1.0
	for _, layer := range p.Forward {
		forward, backward := layer.Operations()
		operations += 3*forward + 2*backward
	}
	return min(count, max(2, int(min(maxOperations/operations, math.MaxInt32))))
}

func checkRows(card Card, p *plan.Plan, pass plan.Pass, rows int, own func(int) (Values, error)) error {
	values, err := own(rows)
	if err != nil {
		return err
	}
	first, err := attempt(card, p, pass, rows, values, rand.New(rand.NewPCG(0, 0)))
	if err != nil || first.mismatch == nil && !first.inconclusive {
		return err
	}
	for seed := range uint64(2) {
		source := rand.New(rand.NewPCG(1, seed))
		values = Values{ordinaryWeights(source, p), randomExamples(source, p, rows, 1)}
		further, err := attempt(card, p, pass, rows, values, source)
		if err != nil {
			return err
		}
		if further.mismatch != nil {
			return cmp.Or(first.mismatch, further.mismatch)
		}
	}
	return nil
}

// ordinaryWeights keep activations near 1, and the softmax away from saturation.
func ordinaryWeights(source *rand.Rand, p *plan.Plan) (weights []float32) {
	for _, parameter := range p.Parameters {
		deviation := 1 / math.Sqrt(float64(parameter.FanIn))
		if parameter.Role != ops.Weight {
			deviation = 0.25
		}
		values := normalValues(source, parameter.Size(), deviation)
		for i := 0; parameter.Role == ops.Scale && i < len(values); i++ {
			values[i]++
		}
		weights = append(weights, values...)
	}
	return weights
}

// The vectors that both engines of an attempt have.
const (
	weightsVector plan.Vector = iota + 1
	gradientVector
	deviationVector
	nudgedVector // on the CPU alone
)

// passCheck is one attempt.
type passCheck struct {
	comparison
	plan      *plan.Plan
	pass      plan.Pass
	weights   []float32
	indices   []int32
	card, cpu session
	err       error
}

func attempt(card Card, p *plan.Plan, pass plan.Pass, rows int, values Values, source *rand.Rand) (_ comparison,
	err error) {
	processor, err := cpu.New(0)
	if err != nil {
		return comparison{}, err
	}
	onCPU, err := plan.Load(processor, p, rows)
	if err != nil {
		return comparison{}, err
	}
	defer func() { err = cmp.Or(err, onCPU.Close()) }()
	onCard, err := card.Load(p, onCPU.Chunk())
	if err != nil {
		return comparison{}, err
	}
	defer func() { err = cmp.Or(err, onCard.Close()) }()

	c := &passCheck{comparison: comparison{limit: card.Tolerance}, plan: p, pass: shrink(p, pass, onCard.Chunk()),
		weights: values.Weights}
	c.card, c.cpu = session{onCard, p, &c.err}, session{onCPU, p, &c.err}
	c.indices = drawIndices(source, &c.pass, len(values.Examples.Labels))
	for _, s := range []session{c.card, c.cpu} {
		s.upload(values.Examples)
		s.newVector(values.Weights)
		s.newVector(nil)
		s.newVector(slices.Repeat([]float32{1}, p.Size))
	}
	c.cpu.newVector(nil)
	c.run(source)
	return c.comparison, c.err
}

// shrink is the pass on an attempt's own arrays. It keeps the ways of the whole one, and reports every layer's norms.
func shrink(p *plan.Plan, pass plan.Pass, rows int) plan.Pass {
	pass.UsualCount = cmp.Or(pass.UsualCount, pass.Count)
	pass.Weights, pass.Set, pass.Count = weightsVector, 0, rows
	if pass.Gradient != 0 {
		pass.Gradient = gradientVector
	}
	if pass.Norms {
		pass.Report = len(p.Weights)
	}
	if pass.Direction != 0 && rows > 1 {
		pass.Direction, pass.Count = weightsVector, rows&^1
	} else {
		pass.Direction = 0
	}
	if pass.Scaled != nil {
		pass.Scaled = &plan.ScaledLoss{Exponential: pass.Scaled.Exponential}
	}
	if pass.Blurred != nil {
		pass.Blurred = &plan.BlurredLoss{Deviation: deviationVector, Temperature: pass.Blurred.Temperature}
	}
	return pass
}

func (c *passCheck) runPass(s session, pass plan.Pass) *plan.Block {
	var scalars []float32
	if pass.Blurred != nil {
		scalars = []float32{plan.RootRemaining: 1, plan.NatsPerError: 1}
	}
	script := &plan.Script{Actions: []plan.Action{&pass}, Scalars: plan.PlannerScalars, MaxSteps: 1}
	return s.run(script, c.indices, scalars)
}

// forwardOnly is the pass without its gradients.
func (c *passCheck) forwardOnly() plan.Pass {
	return plan.Pass{Weights: weightsVector, Batch: c.pass.Batch}
}

func (c *passCheck) run(source *rand.Rand) {
	if c.pass.Clip > 0 { // so that some examples are clipped, and some are not
		norms := c.forwardOnly()
		norms.Norms = true
		if typical := math.Sqrt(c.runPass(c.cpu, norms).Stats[0].SquaredNorm / float64(norms.Count)); typical > 0 {
			c.pass.Clip = typical
		}
	}
	if c.pass.SkipForward {
		c.runPass(c.card, c.forwardOnly())
	}
	if c.pass.GivenDelta {
		delta := normalValues(source, c.pass.Count*c.plan.Outputs(), 1)
		c.card.do(func() error { return c.card.WriteBuffer(c.plan.LogitGrad, delta) })
		c.cpu.do(func() error { return c.cpu.WriteBuffer(c.plan.LogitGrad, delta) })
	}
	got := c.resultsOf(c.card, c.pass)
	c.followForward()
	c.followBackward(got, source)
}
