package sgld

import (
	"cmp"
	"math"

	"genbound/internal/plan"
	"genbound/internal/random"
)

// step is the script of one step, in the making and then in use. Methods write their rule into it.
// After an error, it allocates nothing more and keeps that error.
type step struct {
	Settings
	plan.Script
	engine  plan.Engine
	initial []float32
	// fillValues is the [plan.Pass.Fill] of every pass that takes gradients.
	fillValues []float32
	hasDropout bool
	err        error

	train, test     plan.Set
	twins           *twinTracker // nil without them
	n, testCount    int
	weights, output plan.Vector            // output is what is evaluated and saved
	kept            map[string]plan.Vector // those that outlast a step, by their names in a checkpoint
	scalars         []Schedule
	drift, noise    int // the scalars of the batch's gradient and of ε, in the update that adds both
	// probe gives g_e, and trainingProbe the figures that must come from training examples. Either may be batch.
	batch, probe, trainingProbe *pass
	passes                      []*pass
}

// pass is a pass over examples, with its places among a step's statistics, indices and reported norms.
type pass struct {
	plan.Pass
	sampler                       *random.Sampler // nil unless it draws its own examples
	slot, indexOffset, normOffset int
}

// Whether an update adds the step's noise.
const (
	exact = false
	noisy = true
)

// write makes the script, for a model with the given number of weight layers.
func (s *step) write(layers int) {
	s.Script.Seed, s.Laplace = s.Settings.Seed, s.Noise == Laplace
	s.kept = map[string]plan.Vector{}
	s.weights = s.keep("weights", s.initial)
	s.output = s.weights
	cmp.Or[Method](s.Method, langevin{}).write(s)
	if s.Average != nil {
		s.output = s.keep("average", s.initial)
		residue := s.keep("average_residue", nil)
		s.Actions = append(s.Actions, &plan.Average{Target: s.output, Residue: residue, Source: s.weights,
			Scalar: s.scalar(s.Average)})
	}

	if s.ExampleSums {
		s.trainingProbe.Report = 1
	}
	if s.LayerNorms {
		s.probe.Report = layers
	}
	offset := 0
	for _, p := range s.passes {
		p.normOffset, offset = offset, offset+p.Reported()
	}
}

// descent takes the batch's gradient at a point, probes there, and returns the terms of −γ·(ḡ + λ·point).
func (s *step) descent(point plan.Vector) []plan.Term {
	if s.twins != nil {
		s.trackTwins(point)
	}
	s.batch = s.addSample(point, s.train, s.n, s.Batch, random.Batches)
	s.batch.Gradient = s.scratch()
	s.probe, s.trainingProbe = s.batch, s.batch
	switch count := s.Probe.Count; {
	case s.Probe.Set == TestSet:
		s.probe = s.addSample(point, s.test, s.testCount, cmp.Or(count, s.testCount), random.Probes)
	case s.Probe.Set == TrainingSet && min(s.Batch, cmp.Or(count, s.n)) < s.n: // else the batch is that probe
		s.probe = s.addSample(point, s.train, s.n, cmp.Or(count, s.n), random.Probes)
		s.trainingProbe = s.probe
	}

	if s.NatsPerStep > 0 {
		s.Actions = append(s.Actions, &plan.Normalize{Gradient: s.batch.Gradient, Slot: s.batch.slot})
	}
	terms := []plan.Term{s.term(func(t int64) float64 { return -s.driftRate(t) }, s.batch.Gradient)}
	if s.drift = terms[0].Scalar; s.WeightDecay != 0 {
		terms = append(terms, s.timesRate(-s.WeightDecay, point))
	}
	return terms
}

// addSample adds a pass with norms over count of a set's examples, drawn afresh for each step.
func (s *step) addSample(point plan.Vector, set plan.Set, size, count int, stream random.Stream) *pass {
	p := s.addPass(plan.Pass{
		Weights: point,
		Batch:   plan.Batch{Set: set, Count: count, Drawn: count < size, Fill: s.fillValues, Masked: s.hasDropout},
		Wanted:  plan.Wanted{Norms: true, Clip: s.Clip},
	})
	if p.Drawn {
		p.sampler = random.NewSampler(s.Settings.Seed, stream, size)
	}
	return p
}

func (s *step) addPass(kernels plan.Pass) *pass {
	p := &pass{Pass: kernels, slot: len(s.passes), indexOffset: s.Indices()}
	s.Actions, s.passes = append(s.Actions, &p.Pass), append(s.passes, p)
	return p
}

// add is target += Σ terms, and set is target = Σ terms, with the step's noise or without.
func (s *step) add(target plan.Vector, withNoise bool, terms ...plan.Term) *plan.Update {
	update := &plan.Update{Target: target, Terms: terms, Noise: plan.NoNoise}
	if withNoise {
		update.Noise = s.scalar(func(t int64) float64 { return s.Sigma(t) / math.Sqrt2 })
		s.noise = update.Noise
	}
	if withNoise && s.Certify {
		update.Drift, update.Slot = s.batch.Gradient, s.batch.slot
	}
	s.Actions = append(s.Actions, update)
	return update
}

func (s *step) set(target plan.Vector, withNoise bool, terms ...plan.Term) {
	s.add(target, withNoise, terms...).Replace = true
}

func (s *step) times(factor float64, v plan.Vector) plan.Term { return s.term(Constant(factor), v) }

func (s *step) timesRate(factor float64, v plan.Vector) plan.Term {
	return s.term(func(t int64) float64 { return factor * s.Rate(t) }, v)
}

func (s *step) term(factor Schedule, v plan.Vector) plan.Term {
	return plan.Term{Vector: v, Scalar: s.scalar(factor)}
}

func (s *step) scalar(value Schedule) int {
	s.scalars = append(s.scalars, value)
	s.Scalars++
	return s.Scalars - 1
}

// scratch is a vector that each step writes before it reads it.
func (s *step) scratch() plan.Vector { return s.vector(nil) }

// keep is a vector that one step hands to the next. Nil starts it at zero.
func (s *step) keep(name string, start []float32) plan.Vector {
	s.kept[name] = s.vector(start)
	return s.kept[name]
}

func (s *step) vector(values []float32) (v plan.Vector) {
	if s.err == nil {
		v, s.err = s.engine.NewVector(values)
	}
	return v
}

func (s *step) upload(examples Examples) (set plan.Set) {
	if s.err == nil {
		set, s.err = s.engine.Upload(examples)
	}
	return set
}

// fill sets the scalars and draws the examples of step t, which is a block's i-th.
func (s *step) fill(block *plan.Block, i int, t int64) error {
	for k, value := range s.scalars {
		block.Scalars[i*s.Scalars+k] = float32(value(t))
	}
	if rate, sigma := s.asStepped(t); rate == 0 && sigma == 0 { // it costs nothing, so the data must move nothing
		block.Scalars[i*s.Scalars+s.drift], block.Scalars[i*s.Scalars+s.noise] = 0, 0
	}
	for _, p := range s.passes {
		if p.sampler != nil {
			p.sampler.Draw(t, s.indices(block, i, p))
		}
	}
	if s.twins != nil && s.twins.Drawn {
		if err := s.twins.choose(s.indices(block, i, s.batch), s.indices(block, i, s.twins.pass)); err != nil {
			return err
		}
	}
	if s.Augment != nil || s.hasDropout {
		s.drawChanges(block, i, t)
	}
	return nil
}

// asStepped is the drift's factor and σ at step t, with 0 for what reaches the device below float32's normal range. A
// device may take that for 0 and draw no ε, so such a step either has no noise or is left out.
func (s *step) asStepped(t int64) (rate, sigma float64) {
	switch {
	case math.Abs(s.scalars[s.noise](t)) >= leastNormal:
		return s.driftRate(t), s.Sigma(t)
	case math.Abs(s.scalars[s.drift](t)) >= leastNormal:
		return s.driftRate(t), 0
	}
	return 0, 0
}

// indices are a pass's examples at a block's i-th step, or nil if it takes the whole set.
func (s *step) indices(block *plan.Block, i int, p *pass) []int32 {
	if !p.Drawn {
		return nil
	}
	return block.Indices[i*s.Indices()+p.indexOffset:][:p.Count]
}

// outcome is what a pass found at one step.
type outcome struct {
	plan.Stats
	count    int
	indices  []int32   // nil if it took the whole set
	norms    []float64 // as [plan.Pass.Report] says
	products []float64 // as [plan.Pass.Direction] says
}

func (s *step) outcome(block *plan.Block, i int, p *pass) outcome {
	reported := block.Norms[i*s.Reported()+p.normOffset:][:p.Reported()]
	return outcome{
		Stats: block.Stats[i*len(s.passes)+p.slot], count: p.Count, indices: s.indices(block, i, p),
		norms: reported[:p.Report*p.Count], products: reported[p.Report*p.Count:],
	}
}

// goodSteps is how many of a finished block's steps were applied: those before the first that halted.
func (s *step) goodSteps(block *plan.Block) (count int64) {
	for int(count) < block.Steps && s.outcome(block, int(count), s.probe).Halted == 0 { // the step's last pass
		count++
	}
	return count
}

func (o outcome) meanSquare() float64 { return o.SquaredNorm / float64(o.count) }
