package certify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/classifier"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Path says how to plan.
type Path struct {
	Steps int64
	Batch int
	Seed  uint64
	Head
}

// blockSteps is how often β is brought up to date, and so the most steps that a device does without the host.
const blockSteps = 20

// Planner walks a planned path, with its examples and its state resident on a device.
type Planner struct {
	Progress
	path     Path
	plan     *plan.Plan
	prior    prior
	examples int
	engine   plan.Engine
	vectors  *plan.Planner
	logs     plan.Moved             // of the learned scales
	kept     map[string]plan.Vector // those that outlast a step, by their names in a checkpoint
	// learning is the step while the scales are learned, and planning the step after that.
	learning, planning plan.Program
	block              *plan.Block
	guesser            *classifier.Guesser
	order              []int // of the examples, in the current epoch
	epoch              int64
}

// Progress is where a path stands after a step.
type Progress struct {
	Step     int64
	LogRatio float64 // Λ
	// PlannedNats is what Λ should end at, if the plan stays as it is: Λ + ‖u‖²/2.
	PlannedNats float64
	// BatchError is a moving average of the trial weights' error on the batches.
	BatchError   float64
	NatsPerError float64   // β
	Scales       []float64 // the learned ones, once they are fixed
}

// ErrDiverged marks a path that met a value which is not finite.
var ErrDiverged = errors.New("the run diverged")

// NewPlanner starts a path at the mean of its prior. The model must end with a dense layer, and the examples must stay
// unchanged until it is closed.
func NewPlanner(device plan.Device, model *network.Network, mean network.Weights, examples plan.Examples,
	path Path) (*Planner, error) {
	engine, err := plan.Load(device, model.Plan(), max(path.Batch, classifier.Rows))
	if err != nil {
		return nil, err
	}
	start := model.Plan().Flatten(mean)
	p := &Planner{
		Progress: Progress{NatsPerError: 1}, path: path, plan: model.Plan(),
		prior: newPrior(model.Plan(), path.Head, start), examples: len(examples.Labels), engine: engine,
		kept: map[string]plan.Vector{}, epoch: -1,
	}
	if schedule(path.Steps).learning() == 0 {
		p.prior = prior{fixed: slices.Concat(p.prior.learned, p.prior.fixed)}
	}
	if err = p.allocate(start); err == nil {
		err = p.compile(examples)
	}
	if err != nil {
		_ = engine.Close()
		return nil, err
	}
	return p, nil
}

func (p *Planner) allocate(start []float32) (err error) {
	vector := func(name string, values []float32) (v plan.Vector) {
		if err == nil {
			v, err = p.engine.NewVector(values)
		}
		if name != "" {
			p.kept[name] = v
		}
		return v
	}
	moved := func(name string, values []float32) plan.Moved {
		zeros := make([]float32, len(values))
		return plan.Moved{
			Value: vector(name, values), First: vector(name+"_first", zeros), Second: vector(name+"_second", zeros),
		}
	}
	// Hidden units that all started at 0 would stay alike, so their plan starts at random.
	hidden, draws := p.plan.Head().Weight, random.New(p.path.Seed, random.FirstPlan, 0)
	firstPlan := make([]float32, p.plan.Size)
	for i := range hidden {
		if draw := draws.NormFloat64(); start[i] == 0 {
			firstPlan[i] = float32(0.3 * draw)
		}
	}
	p.vectors = &plan.Planner{
		Path:      vector("weights", start),
		Deviation: vector("deviations", p.prior.deviations(p.plan.Size, slices.Repeat([]float64{1}, p.Learned()))),
		Plan:      moved("plan", firstPlan),
		LogShare:  moved("log_share", slices.Repeat([]float32{-1}, max(1, hidden))),
		Trial:     vector("", nil), TrialNoise: vector("", nil), Gradient: vector("", nil),
		Hidden: hidden, Examples: p.examples,
	}
	p.logs = moved("log_scales", make([]float32, max(1, p.Learned())))
	return err
}

// Learned is the number of scales that are learned, each of which must be paid for.
func (p *Planner) Learned() int { return len(p.prior.learned) }

func (p *Planner) compile(examples plan.Examples) error {
	set, err := p.engine.Upload(examples)
	if err != nil {
		return err
	}
	// A softmax at 0.7 would stand in for the largest of some logits with standard normal noise. Later steps undo a
	// part of that noise, so it is colder. One logit has its noise once where the difference of two has it twice.
	temperature := 0.5
	if p.plan.Outputs() == 1 {
		temperature /= math.Sqrt2
	}
	script := func(slopes plan.Vector, last ...plan.Action) *plan.Script {
		pass := &plan.Pass{
			Weights: p.vectors.Trial, Batch: plan.Batch{Set: set, Count: p.path.Batch,
				Drawn: p.path.Batch < p.examples},
			Wanted: plan.Wanted{Gradient: p.vectors.Gradient},
		}
		pass.Blurred = &plan.BlurredLoss{Deviation: p.vectors.Deviation, Temperature: temperature, Slopes: slopes}
		actions := []plan.Action{&plan.DrawTrial{Planner: p.vectors}, pass, &plan.Replan{Planner: p.vectors}}
		return &plan.Script{
			Actions: append(actions, last...), Scalars: plan.PlannerScalars, Seed: p.path.Seed, MaxSteps: blockSteps,
		}
	}
	p.block = script(0).NewBlock(blockSteps)
	if p.planning, err = p.engine.Compile(script(0)); err != nil {
		return err
	}
	if p.Learned() > 0 {
		rescale := &plan.Rescale{Planner: p.vectors, Scales: p.prior.learned, Logs: p.logs}
		if rescale.Slopes, err = p.engine.NewVector(nil); err != nil {
			return err
		}
		if p.learning, err = p.engine.Compile(script(rescale.Slopes, rescale)); err != nil {
			return err
		}
	}
	p.guesser, err = classifier.NewGuesser(p.engine, p.plan, p.vectors.Path)
	return err
}

// Advance does one block of steps, and no more than those up to the given one. It calls visit after each step. Where
// blocks end changes no result.
func (p *Planner) Advance(until int64, visit func() error) error {
	s, program := schedule(p.path.Steps), p.planning
	until = min(until, (p.Step/blockSteps+1)*blockSteps)
	if p.learning != nil && p.Step < s.learning() {
		program, until = p.learning, min(until, s.learning())
	}
	p.fill(int(until - p.Step))
	if err := program.Run(p.block); err != nil {
		return err
	}
	for _, stats := range p.block.Stats[:p.block.Steps] {
		if stats.Halted != 0 {
			return fmt.Errorf("%w: step %d met a loss or gradient that is not finite", ErrDiverged, p.Step+1)
		}
		p.Step++
		p.LogRatio += stats.SquaredDrift/2 + stats.DriftDotNoise
		p.PlannedNats = p.LogRatio + stats.SquaredPlan/2
		p.BatchError += max(0.02, 1/float64(p.Step)) * (1 - stats.Correct/float64(p.path.Batch) - p.BatchError)
		if p.Step%blockSteps == 0 && p.Step > s.planning()/4 {
			p.NatsPerError = natsPerError(p.BatchError, p.PlannedNats, p.examples)
		}
		var err error
		if program == p.learning && p.Step == s.learning() {
			err = p.fixScales()
		}
		if err = cmp.Or(err, visit()); err != nil {
			return err
		}
	}
	return nil
}

// fill makes a block of the next steps. Each epoch takes its batches in an order of its own.
func (p *Planner) fill(steps int) {
	batch, perEpoch := p.path.Batch, int64(p.examples/p.path.Batch)
	rate := 0.01
	if p.vectors.Hidden > 0 { // such a plan has further to go
		rate = 0.02
	}
	p.block.FirstStep, p.block.Steps = p.Step+1, steps
	for i := range steps {
		done := p.Step + int64(i)
		schedule(p.path.Steps).fill(p.block.Scalars[i*plan.PlannerScalars:], done+1, rate, p.NatsPerError)
		if batch == p.examples {
			continue
		}
		if epoch := done / perEpoch; epoch != p.epoch {
			p.epoch, p.order = epoch, random.New(p.path.Seed, random.Shuffles, uint64(epoch)).Perm(p.examples)
		}
		for k, example := range p.order[int(done%perEpoch)*batch:][:batch] {
			p.block.Indices[i*batch+k] = int32(example)
		}
	}
}

// fixScales rounds each to one that the prior can draw. Nothing has been committed yet.
func (p *Planner) fixScales() error {
	logs := make([]float32, p.Learned())
	if err := p.engine.ReadVector(p.logs.Value, logs); err != nil {
		return err
	}
	for _, log := range logs {
		p.Scales = append(p.Scales, nearestScale(log))
	}
	return p.engine.WriteVector(p.vectors.Deviation, p.prior.deviations(p.plan.Size, p.Scales))
}

// Weights are those that the path has reached.
func (p *Planner) Weights() (network.Weights, error) {
	vector := make([]float32, p.plan.Size)
	if err := p.engine.ReadVector(p.vectors.Path, vector); err != nil {
		return nil, err
	}
	return p.plan.Unflatten(vector), nil
}

// Guess gives those weights' classes for some examples.
func (p *Planner) Guess(examples plan.Examples) ([]int32, error) {
	if len(examples.Labels) == 0 {
		return nil, nil
	}
	return p.guesser.Guess(examples.Images.Float32s())
}

// Close frees the device's memory.
func (p *Planner) Close() error { return p.engine.Close() }
