package sgld

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"genbound/bounds"
	"genbound/internal/plan"
)

// ErrDiverged marks a run that met a non-finite loss or gradient.
var ErrDiverged = errors.New("the run diverged")

// blockTime is how long a block of steps should take: short enough for a prompt stop, long enough
// to hide the wait for the device. Results do not depend on where blocks end.
const blockTime = 200 * time.Millisecond

// Observer receives a run's output. Any function may be nil.
type Observer struct {
	// Row is called for step 0 and then for each row. An error ends the run: see [Trainer.Step].
	Row func(Row) error
	// Save is called after each step of [Settings.SaveAt], when [Trainer.Weights] gives that step's output.
	Save func(step int64) error
	// Progress is called after each block of steps, with the last step done.
	Progress func(step int64)
}

// Run trains to the last step; call it once. If the context ends or the run diverges, every step
// done until then has been reported in a row.
func (t *Trainer) Run(ctx context.Context, observer Observer) error {
	t.started = true
	if t.closed {
		return ErrClosed
	}
	if err := t.checkInStep(); err != nil {
		return err
	}
	if observer.Row == nil {
		observer.Row = func(Row) error { return nil }
	}
	if err := errors.Join(t.reportIfDue(observer), t.save(observer)); err != nil {
		return err
	}
	block, next, limit := t.step.NewBlock(t.step.MaxSteps), t.step.NewBlock(t.step.MaxSteps), int64(1)
	nextErr := t.fill(next, t.ledger.step, limit)
	for t.ledger.step < t.step.Steps {
		if err := cmp.Or(context.Cause(ctx), nextErr); err != nil {
			return errors.Join(err, t.reportPending(observer))
		}
		// The host draws the next block's batches while the device works.
		block, next = next, block
		var took time.Duration
		ran := make(chan error, 1)
		go func() {
			start := time.Now()
			err := t.run(t.training, block)
			took = time.Since(start)
			ran <- err
		}()
		nextErr = t.fill(next, t.ledger.step+int64(block.Steps), limit)
		if err := <-ran; err != nil {
			return errors.Join(err, t.reportPending(observer))
		}
		t.applied += t.step.goodSteps(block)
		perStep, guess := max(took/time.Duration(block.Steps), 1), limit
		if limit = max(1, min(int64(blockTime/perStep), int64(t.step.MaxSteps))); limit > 2*guess || 2*limit < guess {
			nextErr = t.fill(next, t.ledger.step+int64(block.Steps), limit)
		}
		if err := t.report(block, observer); err != nil {
			return err
		}
		if err := t.save(observer); err != nil {
			return errors.Join(err, t.reportPending(observer))
		}
		if observer.Progress != nil {
			observer.Progress(t.ledger.step)
		}
	}
	return nil
}

// run is the program's, unless an observer has closed the trainer.
func (t *Trainer) run(program plan.Program, block *plan.Block) error {
	if t.closed {
		return ErrClosed
	}
	return program.Run(block)
}

// checkInStep fails while the weights are ahead of the sums, since going on from there would leave steps out of the
// bounds.
func (t *Trainer) checkInStep() error {
	if t.applied != t.ledger.step {
		return fmt.Errorf("the weights are of step %d, but the bounds only of step %d; to stop a run that is to go "+
			"on, end its context", t.applied, t.ledger.step)
	}
	return nil
}

// stepsToPause is how far a block may go: to the next step that is evaluated or saved.
func (t *Trainer) stepsToPause(done int64) int64 {
	s := t.step
	steps := min(s.EvalEvery-done%s.EvalEvery, s.Steps-done)
	if planned := t.budget.PlannedStep; s.certifies() && planned > done {
		steps = min(steps, planned-done)
	}
	if next, _ := slices.BinarySearch(s.SaveAt, done+1); next < len(s.SaveAt) {
		steps = min(steps, s.SaveAt[next]-done)
	}
	return steps
}

func (t *Trainer) save(observer Observer) error {
	if _, wanted := slices.BinarySearch(t.step.SaveAt, t.ledger.step); wanted && observer.Save != nil {
		return observer.Save(t.ledger.step)
	}
	return nil
}

// fill makes a block of the steps that follow those done, at most limit of them.
func (t *Trainer) fill(block *plan.Block, done, limit int64) error {
	block.FirstStep, block.Steps = done+1, int(min(limit, t.stepsToPause(done)))
	for i := range block.Steps {
		step := block.FirstStep + int64(i)
		if err := cmp.Or(t.step.checkSchedules(step), t.step.fill(block, i, step)); err != nil {
			return err
		}
	}
	return nil
}

// report adds a block's steps to the running sums, and emits the rows that are due. Only its last step can be one that
// is evaluated.
func (t *Trainer) report(block *plan.Block, observer Observer) error {
	s := t.step
	for i := range block.Steps {
		step, probe := t.ledger.step+1, s.outcome(block, i, s.probe)
		if probe.Halted != 0 { // the step's last pass
			diverged := fmt.Errorf("%w: step %d met a non-finite loss or gradient, and was not applied", ErrDiverged,
				step)
			return errors.Join(diverged, t.reportPending(observer))
		}
		batch := s.outcome(block, i, s.batch)
		var figures bounds.Step
		figures.Rate, figures.Sigma = s.asStepped(step)
		if s.twins != nil {
			pairs := s.twins.observed(batch, s.outcome(block, i, s.twins.pass), t.ledger.clipping)
			t.ledger.twins.Observe(&figures, batch.count, pairs)
		}
		if s.Certify {
			t.ledger.logRatio += bounds.LogRatio(figures.Rate, figures.Sigma, batch.SquaredDrift, batch.DriftDotNoise)
		}
		figures.Rate, figures.Sigma = s.Rate(step), s.Sigma(step)
		t.ledger.add(figures, batch, probe, s.outcome(block, i, s.trainingProbe))
		if err := t.reportIfDue(observer); err != nil {
			return err
		}
	}
	return nil
}

// reportIfDue reports the last step added, if it has a row.
func (t *Trainer) reportIfDue(observer Observer) error {
	switch s, step := t.step, t.ledger.step; {
	case step%s.EvalEvery == 0 || step == s.Steps || s.certifies() && step == t.budget.PlannedStep:
		return t.reportEvaluated(observer)
	case step%s.LogEvery == 0:
		return t.reportPending(observer)
	}
	return nil
}

// reportPending reports the steps since the last row, if any, without an evaluation.
func (t *Trainer) reportPending(observer Observer) error {
	if t.ledger.open.steps == 0 {
		return nil
	}
	return observer.Row(t.ledger.takeRow(nil))
}

func (t *Trainer) reportEvaluated(observer Observer) error {
	block := &plan.Block{Steps: 1, Stats: make([]plan.Stats, t.evaluated)}
	if err := t.run(t.evaluation, block); err != nil {
		return errors.Join(err, t.reportPending(observer))
	}
	train, test, n, m := block.Stats[0], block.Stats[1], float64(t.step.n), float64(t.step.testCount)
	if slices.ContainsFunc(block.Stats, func(s plan.Stats) bool {
		return math.IsNaN(s.Loss) || math.IsInf(s.Loss, 0)
	}) {
		diverged := fmt.Errorf("%w: the weights at step %d give a non-finite loss", ErrDiverged, t.ledger.step)
		return errors.Join(diverged, observer.Row(t.ledger.takeRow(nil)))
	}
	evaluation := &Evaluation{
		TrainLoss: train.Loss / n, TrainAccuracy: train.Correct / n,
		TestLoss: test.Loss / m, TestAccuracy: test.Correct / m, CleanTestAccuracy: test.CorrectClean / m,
		Gap: train.Correct/n - test.Correct/m, Certificate: t.certificate(block.Stats),
	}
	if heldOut := t.step.Holdout; heldOut != nil {
		count := float64(len(heldOut.Labels))
		evaluation.HoldoutError = (count - block.Stats[2].Correct) / count
	}
	return observer.Row(t.ledger.takeRow(evaluation))
}
