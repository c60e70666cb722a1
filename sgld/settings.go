package sgld

import (
	"errors"
	"fmt"
	"math"

	"genbound/bounds"
)

// Settings describe a run.
type Settings struct {
	Method Method
	Batch  int   // b; all n examples make it GLD
	Steps  int64 // T
	// Rate and Sigma are γ_t and σ_t. They must not depend on the training examples.
	Rate, Sigma Schedule
	Noise       Noise
	WeightDecay float64 // λ
	Clip        float64 // C_L, or 0 without clipping
	Seed        uint64  // of the batches, the probes and the noise

	Augment *Augment // nil for none

	// NatsPerStep, if above 0, rescales the batch's mean gradient so that a·‖ḡ‖² is this at every step. Rate may then
	// be nil, which is 1. No bound on the expected gap allows for it.
	NatsPerStep float64

	// What follows never changes the path.

	// Certify gives each evaluation a [Certificate] from the training examples and [Row.LogRatio]; it needs Gaussian
	// noise. Holdout gives it one from examples that the run never sees. Delta is their δ; 0 means 0.05.
	Certify bool
	Holdout *Examples
	Delta   float64
	// Choices is the K of a run that is one of K to choose from; 0 means 1. PaidNats is [bounds.Evidence.PaidNats].
	Choices, PaidNats float64
	Twins             *Twins

	// Premises say where the run falls short of the proofs' assumptions. The trainer adds the repeats that it finds,
	// unless IndependentRepeats vouches that equal examples are separate draws.
	Premises           bounds.Premises
	IndependentRepeats bool

	Relaxed bool // the 84.4 form of Theorem 11
	Probe   Probe
	// Average makes the output, which is what is evaluated and returned, an average of the path. It
	// gives W_t's weight against the average so far: see [MeanFrom] and [ExponentialAverage].
	Average Schedule

	EvalEvery int64   // steps between evaluations; step 0 and the last are always evaluated
	LogEvery  int64   // steps that a row stands for; an evaluated step always has a row
	SaveAt    []int64 // steps, 0 included, after which [Observer.Save] is called

	LayerNorms  bool // fill [Gradients.LayerSqMeans]
	ExampleSums bool // keep [Trainer.ExampleSums]
}

// Schedule gives a value for each step t = 1, …, T.
type Schedule func(t int64) float64

// Constant is the schedule that never changes.
func Constant(value float64) Schedule { return func(int64) float64 { return value } }

// MeanFrom averages W_first, …, W_t. Before that step the output is W_t.
func MeanFrom(first int64) Schedule {
	return func(t int64) float64 { return 1 / float64(max(1, t-first+1)) }
}

// ExponentialAverage is A_t = decay·A_{t−1} + (1 − decay)·W_t, from A_0 = W_0.
func ExponentialAverage(decay float64) Schedule { return Constant(1 - decay) }

// Noise is the distribution of each coordinate's noise. Its variance is σ²/2.
type Noise int

// The noises.
const (
	Gaussian Noise = iota
	Laplace        // of scale σ/2
)

// Probe says which examples give g_e. The zero value is the step's own batch, which costs nothing.
type Probe struct {
	Set   ProbeSet
	Count int // of a fresh sample from the set at each step; 0 takes all of it
}

// ProbeSet is where a probe's examples come from.
type ProbeSet int

// The sets. Test examples estimate the population form of the paper's bound, and serve it alone.
const (
	OwnBatch ProbeSet = iota
	TrainingSet
	TestSet
)

func (s Settings) check(n, testCount int) error {
	probeLimit, known := map[ProbeSet]int{OwnBatch: 0, TrainingSet: n, TestSet: testCount}[s.Probe.Set]
	switch {
	case s.Batch < 1 || s.Batch > n:
		return fmt.Errorf("the batch must have from 1 to n = %d examples, not %d", n, s.Batch)
	case s.Steps < 0:
		return fmt.Errorf("the number of steps, %d, is negative", s.Steps)
	case s.Rate == nil || s.Sigma == nil:
		return errors.New("the settings need both Rate and Sigma")
	case s.Noise != Gaussian && s.Noise != Laplace:
		return fmt.Errorf("there is no noise number %d", s.Noise)
	case !isMagnitude(s.Clip):
		return fmt.Errorf("the clipping norm %g is negative or not finite", s.Clip)
	case !isMagnitude(s.WeightDecay):
		return fmt.Errorf("the weight decay %g is negative or not finite", s.WeightDecay)
	case s.Relaxed && (s.Batch == n || s.Noise == Laplace):
		return errors.New("the relaxed bound is for mini-batches with Gaussian noise")
	case !known || s.Probe.Count < 0 || s.Probe.Count > probeLimit:
		return fmt.Errorf("a probe of %d examples does not fit its set of %d", s.Probe.Count, probeLimit)
	case s.EvalEvery < 1 || s.LogEvery < 1:
		return errors.New("EvalEvery and LogEvery must be at least 1")
	case !isMagnitude(s.NatsPerStep):
		return fmt.Errorf("the %g nats of a step are negative or not finite", s.NatsPerStep)
	case s.NatsPerStep > 0 && (s.Twins != nil || s.ExampleSums):
		return errors.New("twins and example sums are for bounds on the expected gap, which do not allow for " +
			"NatsPerStep")
	case s.NatsPerStep > 0 && s.Sigma(1) == 0:
		return errors.New("with NatsPerStep and σ = 0 the weights would not move")
	case (s.Certify || s.Twins != nil) && (s.Noise != Gaussian || s.Sigma(1) == 0):
		return errors.New("the settings Certify and Twins need Gaussian noise with σ > 0")
	case s.Certify && s.Holdout != nil:
		return errors.New("a run has one certificate, so it takes Certify or Holdout, not both")
	case !(s.Delta > 0 && s.Delta < 1):
		return fmt.Errorf("δ = %g is not between 0 and 1", s.Delta)
	case !(s.Choices >= 1 && s.PaidNats >= 0):
		return fmt.Errorf("there cannot be %g choices and %g paid nats", s.Choices, s.PaidNats)
	case s.Method != nil:
		return s.Method.check()
	}
	return nil
}

func (s Settings) checkSchedules(t int64) error {
	if rate, sigma := s.Rate(t), s.Sigma(t); !isMagnitude(s.driftRate(t)) || !isMagnitude(rate) || !isMagnitude(sigma) {
		return fmt.Errorf("step %d has γ = %g and σ = %g, which must be finite and not negative", t, rate, sigma)
	}
	if s.Average != nil && !isFraction(s.Average(t)) {
		return fmt.Errorf("step %d has the weight %g in the average, which is outside [0, 1]", t, s.Average(t))
	}
	return nil
}

// driftRate is the factor of the vector that the data gives a step: γ for ḡ, or σ·√NatsPerStep for ḡ/‖ḡ‖.
func (s Settings) driftRate(t int64) float64 {
	if s.NatsPerStep > 0 {
		return s.Sigma(t) * math.Sqrt(s.NatsPerStep)
	}
	return s.Rate(t)
}
