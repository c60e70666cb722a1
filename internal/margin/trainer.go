// Package margin trains without noise far past zero error, and follows the normalised margin, as in Lyu
// and Li, "Gradient Descent Maximizes the Margin of Homogeneous Neural Networks" (ICLR 2020).
package margin

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/checkpoint"
	"genbound/internal/network"
	"genbound/internal/plan"
)

// Settings describe a run.
type Settings struct {
	Loss      Loss
	Batch     int
	Epochs    int64
	Rate      float64 // α, or its first value
	LossBased bool
	Seed      uint64

	StopAt     float64   // log10 of a loss that ends the run; −∞ for none
	Patience   int64     // epochs without progress after which data that is not fitted ends it; 0 for no limit
	Thresholds []float64 // log10 of losses whose first passing is reported
	SaveAt     []int64

	EvalEvery, LogEvery int64
}

// progress is what a checkpoint holds beside the weights.
type progress struct {
	epoch     int64
	rate      float64 // of that epoch
	rollbacks int
	// lowestBefore is the least ln of the loss in earlier epochs.
	lowestBefore float64
	// The last epoch at which the loss had clearly fallen, and its ln.
	markEpoch int64
	markLoss  float64
}

// Trainer is one run, with its data and weights resident on a device.
type Trainer struct {
	Settings
	progress
	accepted []float32 // the weights after that epoch
	fit      fit

	plan              *plan.Plan
	net               evaluator
	train, test       plan.Examples
	trainSet, testSet plan.Set
	stretches         []stretch
}

// stretch is an epoch's steps of one batch size: the whole batches, or the one that is left over.
type stretch struct {
	*plan.Script
	program      plan.Program
	steps, count int
}

// The scalars of a step.
const (
	rateScalar = iota
	shiftScalar
	scalars = shiftScalar + 2
)

// maxBlockSteps is how many steps may pass before a stop is noticed.
const maxBlockSteps = 32

// New loads the device. The examples must stay unchanged until the trainer is closed.
func New(device plan.Device, model *network.Network, initial network.Weights, train, test plan.Examples,
	settings Settings) (*Trainer, error) {
	if err := checkConsistent(train); err != nil {
		return nil, err
	}
	p := model.Plan()
	engine, err := plan.Load(device, p, max(len(train.Labels), len(test.Labels)))
	if err != nil {
		return nil, err
	}
	t := &Trainer{
		Settings: settings, plan: p, train: train, test: test, accepted: p.Flatten(initial),
		progress: progress{lowestBefore: math.Inf(1), markLoss: math.Inf(1)},
		net:      evaluator{engine: engine, plan: p, programs: map[query]plan.Program{}},
	}
	if err := t.compile(); err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Trainer) compile() error {
	var errs [5]error
	n := &t.net
	t.trainSet, errs[0] = n.engine.Upload(t.train)
	t.testSet, errs[1] = n.engine.Upload(t.test)
	n.weights, errs[2] = n.engine.NewVector(nil)
	n.part, errs[3] = n.engine.NewVector(nil)
	n.sum, errs[4] = n.engine.NewVector(nil)
	if i := slices.IndexFunc(errs[:], func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	examples := len(t.train.Labels)
	for _, s := range []stretch{{steps: examples / t.Batch, count: t.Batch}, {steps: 1, count: examples % t.Batch}} {
		if s.count == 0 {
			continue
		}
		// θ ← θ − α·∇(the batch's mean loss)·e^−F
		s.Script = &plan.Script{Scalars: scalars, MaxSteps: min(s.steps, maxBlockSteps), Actions: []plan.Action{
			&plan.Pass{
				Weights: n.weights,
				Batch:   plan.Batch{Set: t.trainSet, Count: s.count, Drawn: true},
				Objective: plan.Objective{Scaled: &plan.ScaledLoss{Exponential: t.Loss == Exponential,
					Shift: shiftScalar}},
				Wanted: plan.Wanted{Gradient: n.part},
			},
			&plan.Update{Target: n.weights, Noise: plan.NoNoise,
				Terms: []plan.Term{{Vector: n.part, Scalar: rateScalar}}},
		}}
		var err error
		if s.program, err = n.engine.Compile(s.Script); err != nil {
			return err
		}
		t.stretches = append(t.stretches, s)
	}
	// This makes the device's choices for all later queries, so that the first checkpoint has them.
	_, err := n.program(query{t.trainSet, n.engine.Chunk(), true})
	return err
}

// checkConsistent finds an image that has two labels, which no network can fit.
func checkConsistent(train plan.Examples) error {
	pixels, order := train.Images.Float32s(), upTo(len(train.Labels))
	size := len(pixels) / len(order)
	compare := func(a, b int32) int { return slices.Compare(pixels[int(a)*size:][:size], pixels[int(b)*size:][:size]) }
	slices.SortStableFunc(order, compare)
	for i, b := range order[1:] {
		if a := order[i]; train.Labels[a] != train.Labels[b] && compare(a, b) == 0 {
			return fmt.Errorf("the data cannot be fitted: training examples %d and %d are one image with the labels "+
				"%d and %d; remove one, or take another subset", a, b, train.Labels[a], train.Labels[b])
		}
	}
	return nil
}

// Weights are those after the last epoch that was accepted.
func (t *Trainer) Weights() (network.Weights, error) { return t.plan.Unflatten(t.accepted), nil }

// State is the run after that epoch. An epoch that was under way starts again, with the same tries.
func (t *Trainer) State() (checkpoint.State, error) {
	return checkpoint.State{
		Step: t.epoch, Choices: t.net.engine.Choices(), Vectors: map[string][]float32{"weights": t.accepted},
		Totals: map[string][]float64{
			"lr": {t.rate}, "rollbacks": {float64(t.rollbacks)}, "lowest_log_loss": {t.lowestBefore},
			"mark": {float64(t.markEpoch), t.markLoss},
		},
	}, nil
}

// Restore undoes [Trainer.State] before [Trainer.Run].
func (t *Trainer) Restore(state checkpoint.State) error {
	values := slices.Concat(state.Totals["lr"], state.Totals["rollbacks"], state.Totals["lowest_log_loss"],
		state.Totals["mark"])
	if len(values) != 5 || len(state.Vectors["weights"]) != t.plan.Size {
		return errors.New("the checkpoint is not one of this run")
	}
	t.accepted = state.Vectors["weights"]
	t.progress = progress{state.Step, values[0], int(values[1]), values[2], int64(values[3]), values[4]}
	return t.net.engine.Follow(state.Choices)
}

// Close frees the device's memory.
func (t *Trainer) Close() error { return t.net.engine.Close() }
