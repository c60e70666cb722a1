package selfcheck

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"genbound/cpu"
	"genbound/internal/network"
	"genbound/internal/plan"
)

// A pass of the small script has whole chunks and a part of one.
const (
	smallCount = 10
	smallChunk = 4
)

// smallScales are some for the weights of the linear model of [Script].
var smallScales = []plan.Scale{
	{{Start: 0, Length: 20, Rows: 3, Stride: 32, Unit: 0.1}},
	{{Start: 20, Length: 12, Rows: 3, Stride: 32, Unit: 0.1}, {Start: 96, Length: 3, Rows: 1, Unit: 0.2}},
}

// smallPlanner takes some of that model's weights as hidden, if the run has any.
func smallPlanner(original *plan.Planner) *plan.Planner {
	small := *original
	small.Hidden, small.Examples = min(small.Hidden, 40), smallCount
	return &small
}

// Small is a script cut down for [Script], or nil if it cannot be: an attack's passes count on what the host has
// written between them.
func Small(script *plan.Script) *plan.Script {
	small := &plan.Script{Scalars: script.Scalars, Laplace: script.Laplace, MaxSteps: 2}
	for _, action := range script.Actions {
		switch original := action.(type) {
		case *plan.Move:
			return nil
		case *plan.Pass:
			if original.GivenDelta || original.SkipForward {
				return nil
			}
			pass := *original
			pass.Set, pass.Count, pass.UsualCount, pass.Report = 0, min(pass.Count, smallCount), 0, min(pass.Report, 1)
			if pass.Fill != nil {
				pass.Fill = []float32{0.5, -0.25}
			}
			action = &pass
		case *plan.DrawTrial:
			action = &plan.DrawTrial{Planner: smallPlanner(original.Planner)}
		case *plan.Replan:
			action = &plan.Replan{Planner: smallPlanner(original.Planner)}
		case *plan.Rescale:
			rescale := *original
			rescale.Planner, rescale.Scales = smallPlanner(original.Planner), smallScales
			action = &rescale
		}
		small.Actions = append(small.Actions, action)
	}
	return small
}

// Script does two steps of a [Small] script, which works on so many vectors, on both devices. Its model is linear, so
// there is no tie for rounding to flip. It returns a [*MismatchError] if they disagree.
func Script(card Card, script *plan.Script, vectors int) (err error) {
	model, err := network.New(network.Spec{Layers: "out", Channels: 2, Height: 4, Width: 4, Classes: 3})
	if err != nil {
		return err
	}
	processor, err := cpu.New(1)
	if err != nil {
		return err
	}
	p := model.Plan()
	onCard, err := card.Load(p, smallChunk)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, onCard.Close()) }()
	onCPU, err := plan.Load(processor, p, smallChunk)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, onCPU.Close()) }()

	cardSide, cpuSide := session{onCard, p, &err}, session{onCPU, p, &err}
	got, want := runSmall(cardSide, script, vectors), runSmall(cpuSide, script, vectors)
	c := &comparison{limit: card.Tolerance}
	for v := plan.Vector(1); int(v) <= vectors; v++ {
		floor := 0.1 // a running mean's residue is all rounding, so this is about one entry
		if v == slopesOf(script) {
			floor = 0
		}
		compare(c, fmt.Sprintf("an entry of vector %d after two steps of a linear model", v), cardSide.readVector(v),
			cpuSide.readVector(v), floor)
	}
	passes := passesOf(script)
	for i, stats := range want.Stats {
		c.compareStats(passes[i%len(passes)], got.Stats[i], stats)
		c.compareNumber("the plan's squared norm", got.Stats[i].SquaredPlan, stats.SquaredPlan, 0)
		c.compareNumber("the drift's squared norm", got.Stats[i].SquaredDrift, stats.SquaredDrift, 0)
		c.compareNumber("the drift's product with the noise", got.Stats[i].DriftDotNoise, stats.DriftDotNoise,
			math.Sqrt(stats.SquaredDrift))
	}
	compare(c, "a reported norm or product", got.Norms, want.Norms, 0)
	return cmp.Or(err, c.mismatch)
}

func passesOf(script *plan.Script) (passes []*plan.Pass) {
	for _, action := range script.Actions {
		if pass, isPass := action.(*plan.Pass); isPass {
			passes = append(passes, pass)
		}
	}
	return passes
}

// slopesOf is the vector of a script's blurred loss, or 0. It starts at zero, since few of its entries are written.
func slopesOf(script *plan.Script) plan.Vector {
	for _, pass := range passesOf(script) {
		if pass.Blurred != nil {
			return pass.Blurred.Slopes
		}
	}
	return 0
}

// runSmall draws the same values at every call. Vectors and scalars are small and positive, which suits any role: a
// step size, a deviation, a weight of a mean, or Adam's second moment.
func runSmall(s session, script *plan.Script, vectors int) *plan.Block {
	source := rand.New(rand.NewPCG(2, 0))
	positive := func(count int) []float32 {
		values := make([]float32, count)
		for i := range values {
			values[i] = 0.05 + source.Float32()/10
		}
		return values
	}
	s.upload(randomExamples(source, s.plan, smallCount, 0.25))
	for v := plan.Vector(1); int(v) <= vectors; v++ {
		values := positive(s.plan.Size)
		if v == slopesOf(script) {
			clear(values)
		}
		s.newVector(values)
	}
	var indices []int32
	for step := range script.MaxSteps {
		for _, pass := range passesOf(script) {
			indices = append(indices, drawIndices(source, pass, smallCount-step)...)
		}
	}
	return s.run(script, indices, positive(script.MaxSteps*script.Scalars))
}
