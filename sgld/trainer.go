package sgld

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/network"
	"genbound/internal/plan"
)

// Device is what packages cpu and cuda return.
type Device = plan.Device

// Examples are float32 Images of shape [examples, channels, height, width], their Labels and, where
// labels were corrupted, the CleanLabels.
type Examples = plan.Examples

// Caps on a block of steps, between which the host reads statistics.
const (
	maxBlockSteps  = 256
	maxBlockValues = 1 << 20 // indices and reported norms
)

// ErrClosed is what a trainer's methods return after [Trainer.Close].
var ErrClosed = errors.New("the trainer is closed")

// Trainer is one run, with its data and weights resident on a device.
type Trainer struct {
	step                 *step
	plan                 *plan.Plan
	model                string // its layers and its loss
	training, evaluation plan.Program
	ledger               ledger
	budget               bounds.Budget
	repeats              Repeats
	evaluated            int   // the passes of an evaluation
	applied              int64 // the steps that the device has done, which the ledger may lag behind
	started, closed      bool
}

// New checks its arguments and claims all the device memory that the run needs. The examples must
// stay unchanged until the trainer is closed.
func New(device Device, model *graph.Model, initial graph.Weights, train, test Examples, settings Settings) (*Trainer,
	error) {
	p, n, testCount := (*network.Network)(model).Plan(), len(train.Labels), len(test.Labels)
	settings.Delta, settings.Choices = cmp.Or(settings.Delta, bounds.DefaultDelta), cmp.Or(settings.Choices, 1)
	if settings.Rate == nil && settings.NatsPerStep > 0 {
		settings.Rate = Constant(1)
	}
	err := cmp.Or(checkExamples("training", p, train), checkExamples("test", p, test), model.Check(initial),
		settings.check(n, testCount))
	if err == nil && settings.Holdout != nil {
		err = checkExamples("held-out", p, *settings.Holdout)
	}
	var fill []float32
	if err == nil && settings.Augment != nil {
		settings.Augment = new(*settings.Augment)
		fill, err = settings.Augment.check(p.Buffers[p.Input])
	}
	var twins *twinTracker
	if err == nil && settings.Twins != nil {
		if err = checkExamples("twin", p, settings.Twins.Examples); err == nil {
			twins, err = newTwinTracker(settings.Twins, train)
		}
	}
	if err != nil {
		return nil, err
	}
	engine, err := plan.Load(device, p, max(n, testCount, 2)) // a pair of twins goes through together
	if err != nil {
		return nil, err
	}
	settings.SaveAt = slices.Sorted(slices.Values(settings.SaveAt))
	t := &Trainer{plan: p, step: &step{Settings: settings, engine: engine, initial: p.Flatten(initial), n: n,
		testCount: testCount, twins: twins, fillValues: fill, hasDropout: p.HasDropout()}}
	t.model = fmt.Sprintf("model %v on %v, loss %d", model, p.InputShape().AsImage(), p.Loss)
	if err := t.compile(train, test); err != nil {
		_ = t.Close()
		return nil, err
	}

	t.ledger.setting = bounds.Setting{
		N: n, Batch: settings.Batch, Clip: settings.Clip, Relaxed: settings.Relaxed,
		Laplace: settings.Noise == Laplace, Weights: p.Size, Sigma: settings.Sigma(1),
		Rescaled: settings.NatsPerStep > 0, Noiseless: math.IsInf(bounds.A(settings.Rate(1), settings.Sigma(1)), 1),
	}
	if twins != nil {
		t.ledger.setting.Twins, t.ledger.twins = twins.count, bounds.NewPairs(twins.count)
	}
	t.ledger.method, t.ledger.premises = cmp.Or[Method](settings.Method, langevin{}).name(), settings.Premises
	t.ledger.premises.Repeats += t.repeats.InUse
	t.ledger.premises.NoiseUnderflows = NoiseUnderflows(settings.Sigma(1))
	t.budget = bounds.Budget{Delta: settings.Delta, Choices: settings.Choices, PlannedStep: settings.Steps}
	t.ledger.sums, t.ledger.audit = bounds.NewTotals(t.ledger.setting), t.ledger.setting.NewAudit()
	if settings.LayerNorms {
		t.ledger.layers = len(p.Weights)
	}
	if settings.ExampleSums {
		t.ledger.examples = make([]ExampleSum, n)
	}
	return t, nil
}

func (t *Trainer) compile(train, test Examples) (err error) {
	s := t.step
	if s.twins != nil && s.engine.Chunk() < 2 {
		return fmt.Errorf("%w: twins need two examples at once, and this model leaves room for one", plan.ErrMemory)
	}
	s.train, s.test = s.upload(train), s.upload(test)
	s.write(len(t.plan.Weights))
	if s.err != nil {
		return s.err
	}
	s.initial = nil
	s.MaxSteps = max(1, min(maxBlockSteps, int(s.Steps), maxBlockValues/max(1, s.Indices()+s.Reported())))
	if t.training, err = s.engine.Compile(&s.Script); err != nil {
		return err
	}
	passes := []plan.Action{
		&plan.Pass{Weights: s.output, Batch: plan.Batch{Set: s.train, Count: s.n}},
		&plan.Pass{Weights: s.output, Batch: plan.Batch{Set: s.test, Count: s.testCount}},
	}
	evaluate := func(examples Examples) {
		passes = append(passes, &plan.Pass{
			Weights: s.output,
			Batch:   plan.Batch{Set: s.upload(examples), Count: len(examples.Labels)},
		})
	}
	certifying := train
	if s.Holdout != nil {
		certifying = *s.Holdout
		evaluate(certifying)
	}
	var counted []int
	if t.repeats, counted = FindRepeats(train, test, s.Settings); counted != nil {
		evaluate(subset(certifying, counted))
	}
	if t.evaluated = len(passes); s.err != nil {
		return s.err
	}
	t.evaluation, err = s.engine.Compile(&plan.Script{MaxSteps: 1, Actions: passes})
	return err
}

func checkExamples(name string, p *plan.Plan, examples Examples) error {
	count, image, classes := len(examples.Labels), p.Buffers[p.Input], p.Classes()
	want := []int{count, image.Channels(), image.Height(), image.Width()}
	switch {
	case count < 1 || count > math.MaxInt32 || examples.Images == nil:
		return fmt.Errorf("the %s set needs images, and from 1 to %d labels", name, math.MaxInt32)
	case examples.Images.Dtype() != tensor.Float32 || examples.Images.IsMaterializable():
		return fmt.Errorf("the %s images must be float32, and not a view or a transpose", name)
	case !slices.Equal(examples.Images.Shape(), want):
		return fmt.Errorf("the %s images have shape %v, but the labels and the model need %v", name,
			[]int(examples.Images.Shape()), want)
	case len(examples.Clean()) != count:
		return fmt.Errorf("the %s set has %d labels but %d clean ones", name, count, len(examples.Clean()))
	}
	for _, labels := range [][]int32{examples.Labels, examples.Clean()} {
		if i := slices.IndexFunc(labels, func(label int32) bool { return label < 0 || int(label) >= classes }); i >= 0 {
			return fmt.Errorf("%s example %d has label %d, but the model has classes 0 to %d", name, i, labels[i],
				classes-1)
		}
	}
	return nil
}

// Step is the step that [Trainer.Weights] is of. The device works in blocks of steps, so at a row that was not
// evaluated, or after such a row has ended the run, it may be later than the row's.
func (t *Trainer) Step() int64 { return t.applied }

// Weights returns the output after [Trainer.Step]: the weights, or their average. After a divergence it is that of
// the last good step.
func (t *Trainer) Weights() (graph.Weights, error) {
	if t.closed {
		return nil, ErrClosed
	}
	vector := make([]float32, t.plan.Size)
	if err := t.step.engine.ReadVector(t.step.output, vector); err != nil {
		return nil, err
	}
	return t.plan.Unflatten(vector), nil
}

// ExampleSums returns each training example's sum so far, if the settings ask for them.
func (t *Trainer) ExampleSums() []ExampleSum { return slices.Clone(t.ledger.examples) }

// Close frees the device's memory. Only [Trainer.Step] and [Trainer.ExampleSums], which need no device, work after it.
func (t *Trainer) Close() error {
	if t.closed {
		return ErrClosed
	}
	t.closed = true
	return t.step.engine.Close()
}
