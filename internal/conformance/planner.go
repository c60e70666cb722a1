package conformance

import (
	"math"
	"math/rand/v2"
	"slices"

	"genbound/internal/bench"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// plannerCase is a model for the steps of a planned path.
type plannerCase struct{ network.Spec }

var plannerCases = []plannerCase{
	{spec("out", 37, 1, 1, 3)},
	{spec("conv:3:2:act=tanh,avgpool:2,fc:5:act=gelu", 2, 5, 5, 4)},
	{network.Spec{Layers: "conv:4:2,pool:2,out:bias=false", Channels: 1, Height: 7, Width: 5, Classes: 2,
		OneLogit: true}},
}

// The sizes of such a check. Its batch takes two chunks.
const (
	plannerBatch, plannerChunk = 5, 3
	plannerExamples            = 40
	plannerSeed                = 7
	plannerTemperature         = 0.7
)

// plannerSteps has the scalars of a step that learns the scales, of two that commit, and of the last.
var plannerSteps = [][plan.PlannerScalars]float32{
	{1, 0, 1, 0.1, 0.05, 1.5}, {0.9, 0.4, 2, 0.05, 0, 1.2}, {0.7, 0.1, 0.5, 0.05, 0, 1}, {0.3, 1, 3, 0.02, 0, 1},
}

// scalesOf gives each hidden tensor a scale, and the last layer's inputs two, of which the second has any bias too.
func scalesOf(p *plan.Plan) (scales []plan.Scale) {
	head := p.Head()
	for _, parameter := range p.Parameters[:len(p.Parameters)-len(head.Params)] {
		scales = append(scales, plan.Scale{
			{Start: int32(parameter.Offset), Length: int32(parameter.Size()), Rows: 1, Unit: 0.4},
		})
	}
	start, width, units := int32(head.Weight), int32(head.FanIn()), int32(p.Outputs())
	last := plan.Scale{{Start: start + 2, Length: width - 2, Rows: units, Stride: width, Unit: 1}}
	if head.HasBias() {
		last[1] = plan.Span{Start: int32(head.Bias), Length: units, Rows: 1, Unit: 1.5}
	}
	return append(scales, plan.Scale{{Start: start, Length: 2, Rows: units, Stride: width, Unit: 1}}, last)
}

func (c plannerCase) prepare() (deviceCheck, error) {
	model, err := network.New(c.Spec)
	if err != nil {
		return nil, err
	}
	p, source := model.Plan(), rand.New(rand.NewPCG(plannerSeed, 0))
	drawn := func(count int, least, most float64) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = float64(float32(least + (most-least)*source.Float64()))
		}
		return values
	}
	// Adam's first step from moments of 0 is a sign, which rounding could flip.
	drawMoved := func(count int, least, most float64) adamState {
		return adamState{drawn(count, least, most), drawn(count, -0.1, 0.1), drawn(count, 0.001, 0.01)}
	}
	scales := scalesOf(p)
	start := &plannedPath{
		model: model, examples: bench.Generate(c.Spec, plannerBatch), scales: scales, path: drawn(p.Size, -0.2, 0.2),
		plan: drawMoved(p.Size, -1, 1), logShare: drawMoved(p.Head().Weight, -2, 0),
		logs: drawMoved(len(scales), -1, 0),
	}
	want := start.clone()
	var stats []plan.Stats
	for i, scalars := range plannerSteps {
		stats = append(stats, want.step(int64(i+1), scalars))
	}
	return func(device plan.Device) (string, error) { return start.compareOn(device, want, stats) }, nil
}

func narrow(values []float64, size int) []float32 {
	narrowed := make([]float32, size)
	for i, value := range values {
		narrowed[i] = float32(value)
	}
	return narrowed
}

// compareOn takes the steps on a device, and compares where they end.
func (s *plannedPath) compareOn(device plan.Device, want *plannedPath, wantStats []plan.Stats) (string, error) {
	p := s.model.Plan()
	r, check := newRig(device, p, plannerChunk), &comparison{tolerance: stepTolerance}
	vector := func(values []float64) plan.Vector { return r.vector(narrow(values, p.Size)) }
	moved := func(a adamState) plan.Moved {
		return plan.Moved{Value: vector(a.value), First: vector(a.first), Second: vector(a.second)}
	}
	planner := &plan.Planner{
		Path: vector(s.path), Deviation: vector(s.deviations()), Plan: moved(s.plan), LogShare: moved(s.logShare),
		Trial: vector(nil), TrialNoise: vector(nil), Gradient: vector(nil),
		Hidden: p.Head().Weight, Examples: plannerExamples,
	}
	rescale := &plan.Rescale{Planner: planner, Scales: s.scales, Logs: moved(s.logs), Slopes: vector(nil)}
	set := r.upload(s.examples)
	run := func(first int, steps [][plan.PlannerScalars]float32, slopes plan.Vector, last ...plan.Action) []plan.Stats {
		blurred := &plan.BlurredLoss{Deviation: planner.Deviation, Temperature: plannerTemperature, Slopes: slopes}
		pass := &plan.Pass{
			Weights: planner.Trial, Batch: plan.Batch{Set: set, Count: plannerBatch},
			Objective: plan.Objective{Blurred: blurred}, Wanted: plan.Wanted{Gradient: planner.Gradient},
		}
		actions := append([]plan.Action{&plan.DrawTrial{Planner: planner}, pass, &plan.Replan{Planner: planner}},
			last...)
		script := &plan.Script{Actions: actions, Scalars: plan.PlannerScalars, Seed: plannerSeed}
		return r.run(script, len(steps), func(block *plan.Block) {
			block.FirstStep = int64(first)
			for i, scalars := range steps {
				copy(block.Scalars[i*plan.PlannerScalars:], scalars[:])
			}
		}).Stats
	}
	compareMoved := func(name string, got plan.Moved, want adamState) {
		read := func(v plan.Vector) []float64 { return ops.Widened(r.read(v)[:len(want.value)]) }
		check.compare(name, read(got.Value), want.value)
		check.compare("the mean slope of "+name, read(got.First), want.first)
		check.compare("the mean squared slope of "+name, read(got.Second), want.second)
	}
	stats := slices.Concat(run(1, plannerSteps[:1], rescale.Slopes, rescale), run(2, plannerSteps[1:], 0))
	for i, got := range stats {
		want := wantStats[i]
		check.compareNumber("the loss", got.Loss, want.Loss)
		check.compareNumber("the right answers", got.Correct, want.Correct)
		check.compareNumber("‖u‖²", got.SquaredPlan, want.SquaredPlan)
		check.compareNumber("‖d‖²", got.SquaredDrift, want.SquaredDrift)
		typical := math.Sqrt(want.SquaredDrift) // ⟨d, ε⟩ may be near 0 by chance
		check.compare("⟨d, ε⟩", []float64{got.DriftDotNoise, typical}, []float64{want.DriftDotNoise, typical})
	}
	check.compare("the path", ops.Widened(r.read(planner.Path)), want.path)
	check.compare("the deviations", ops.Widened(r.read(planner.Deviation)), want.deviations())
	compareMoved("the plan", planner.Plan, want.plan)
	compareMoved("ln r", planner.LogShare, want.logShare)
	compareMoved("the scales' logs", rescale.Logs, want.logs)
	return r.finish(check.outcome())
}
