package margin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/random"
	"genbound/sgld"
)

// ErrStuck marks a run that was given up, with its state after the last good epoch intact.
var ErrStuck = errors.New("the run is stuck")

const (
	// maxRollbacks in one epoch divide α by 1,024.
	maxRollbacks = 100
	// clearFall is the fall in ln of the loss that counts as progress.
	clearFall = 0.01
)

// Observer receives a run's output.
type Observer struct {
	Row func(Row) error
	// Save is called for an epoch of [Settings.SaveAt] with −1, and with the index of each threshold that it is the
	// first to pass.
	Save     func(row Row, threshold int) error
	Progress func(epoch int64)
}

// Run trains to the last epoch or to the loss that ends it; call it once. However it ends, the last
// epoch that was accepted has a row.
func (t *Trainer) Run(ctx context.Context, observer Observer) (err error) {
	if err := t.rollBack(); err != nil {
		return err
	}
	if t.fit, err = t.measureFit(math.Inf(1)); err != nil {
		return err
	}
	for first := t.epoch; ; {
		reported, err := t.report(observer)
		switch {
		case err != nil:
			return err
		case math.IsNaN(t.fit.logLoss):
			return fmt.Errorf("%w: the initial weights give a non-finite loss", sgld.ErrDiverged)
		case t.isLast():
			return nil
		case t.epoch > first:
			observer.Progress(t.epoch)
		}
		if err = t.checkProgress(); err == nil {
			err = t.nextEpoch(ctx)
		}
		if err != nil && !reported {
			err = errors.Join(err, observer.Row(t.row()))
		}
		if err != nil {
			return err
		}
	}
}

func (t *Trainer) isLast() bool { return t.epoch == t.Epochs || t.fit.logLoss/math.Ln10 <= t.StopAt }

func (t *Trainer) report(observer Observer) (reported bool, err error) {
	var saves []int
	if slices.Contains(t.SaveAt, t.epoch) {
		saves = append(saves, -1)
	}
	for i, threshold := range t.Thresholds {
		if t.fit.logLoss/math.Ln10 <= threshold && t.lowestBefore/math.Ln10 > threshold {
			saves = append(saves, i)
		}
	}
	evaluated := t.epoch%t.EvalEvery == 0 || t.isLast() || saves != nil
	if !evaluated && t.epoch%t.LogEvery != 0 {
		return false, nil
	}
	row := t.row()
	if evaluated && !math.IsNaN(t.fit.logLoss) {
		err = t.evaluate(&row)
	}
	for _, threshold := range saves {
		if err == nil {
			err = observer.Save(row, threshold)
		}
	}
	if err != nil {
		return false, err
	}
	return true, observer.Row(row)
}

func (t *Trainer) checkProgress() error {
	if t.fit.logLoss < t.markLoss-clearFall {
		t.markEpoch, t.markLoss = t.epoch, t.fit.logLoss
	}
	if fitted := accuracy(t.fit.logits, t.train.Labels); t.Patience > 0 && t.epoch-t.markEpoch >= t.Patience &&
		fitted < 1 {
		return fmt.Errorf("%w: the data is not fitted, with a training accuracy of %.4g, and the loss has not fallen "+
			"by 1%% in %d epochs; take a larger model, fewer examples or another --lr, or raise --patience", ErrStuck,
			fitted, t.epoch-t.markEpoch)
	}
	return nil
}

// nextEpoch tries until an epoch is accepted. With the loss-based rate that is when the loss did not rise:
//
//	accepted    α ← α·2^(1/5), F ← ln(mean loss)
//	else        α ← α/2^(1/10), and the weights are restored
func (t *Trainer) nextEpoch(ctx context.Context) error {
	rate, shift, ceiling := t.Rate, 0.0, math.Inf(1)
	if t.LossBased {
		shift, ceiling = math.Log(math.Ln10), t.fit.logLoss
		if t.epoch > 0 {
			rate, shift = t.rate*math.Exp2(1.0/5), t.fit.logLoss
		}
	}
	for rollbacks := 0; rollbacks < maxRollbacks; rollbacks++ {
		finite, err := t.descend(ctx, rate, shift, rollbacks)
		after := fit{logLoss: math.NaN()}
		if finite && err == nil {
			after, err = t.measureFit(ceiling)
		}
		finite = after.logLoss-after.logLoss == 0
		switch {
		case err != nil:
			return err
		case !finite && !t.LossBased:
			return fmt.Errorf("%w: epoch %d met a non-finite loss or gradient, and was not applied", sgld.ErrDiverged,
				t.epoch+1)
		case finite && after.logLoss <= ceiling:
			t.epoch = t.epoch + 1
			t.rate = rate
			t.rollbacks = rollbacks
			t.lowestBefore = min(t.lowestBefore, t.fit.logLoss)
			t.fit = after
			return t.net.engine.ReadVector(t.net.weights, t.accepted)
		}
		if err := t.rollBack(); err != nil {
			return err
		}
		rate /= math.Exp2(1.0 / 10)
	}
	return fmt.Errorf("%w: epoch %d was rolled back %d times, since the loss still rose at α = %.3g; start from a "+
		"smaller --lr", ErrStuck, t.epoch+1, maxRollbacks, rate)
}

func (t *Trainer) rollBack() error { return t.net.engine.WriteVector(t.net.weights, t.accepted) }

// descend goes once through the examples, in an order that depends on the seed, the epoch and the try alone.
func (t *Trainer) descend(ctx context.Context, rate, shift float64, try int) (finite bool, err error) {
	order := upTo(len(t.train.Labels))
	if t.Batch < len(order) {
		random.New(t.Seed, random.Shuffles, uint64(t.epoch)*maxRollbacks+uint64(try)).Shuffle(len(order),
			func(i, j int) {
				order[i], order[j] = order[j], order[i]
			})
	}
	high := float32(shift)
	for _, s := range t.stretches {
		block := s.NewBlock(s.MaxSteps)
		block.Scalars = slices.Repeat([]float32{-float32(rate), high, float32(shift - float64(high))}, s.MaxSteps)
		for left := s.steps; left > 0; left -= block.Steps {
			if ctx.Err() != nil {
				return false, context.Cause(ctx)
			}
			block.Steps = min(left, s.MaxSteps)
			block.Indices, order = order[:block.Steps*s.count], order[block.Steps*s.count:]
			if err := s.program.Run(block); err != nil || block.Stats[block.Steps-1].Halted != 0 {
				return false, err
			}
		}
	}
	return true, nil
}
