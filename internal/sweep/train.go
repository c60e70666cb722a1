package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"genbound/internal/progress"
	"genbound/internal/run"
)

// tally is the state that the runs share.
type tally struct {
	sync.Mutex
	*Pool
	log   io.Writer
	meter *progress.Meter
	queue []*attempt
	total int

	steps   int64
	ended   int
	stopped error
}

// Train does the runs in their order. A run that fails is reported on log and does not stop the rest.
// The error says only that a signal or the time limit left work undone.
func (p *Pool) Train(ctx context.Context, runs []*Run, version string, deadline time.Time, log io.Writer) error {
	t, steps := &tally{Pool: p, log: log, total: len(runs)}, int64(0)
	for _, r := range runs {
		state, _ := r.State()
		steps, t.queue = steps+r.Settings.Steps-state.Step, append(t.queue, &attempt{Run: r})
	}
	t.meter = progress.New(log, runs[0].Settings.Unit(), 0, steps)
	defer t.meter.Close()
	done, underWay := make(chan struct{}), 0
	// The first runs start whatever the time, so that every attempt at a sweep gains a step.
	for startBy := (time.Time{}); ; startBy = deadline {
		for a, at := t.next(ctx, startBy); a != nil; a, at = t.next(ctx, startBy) {
			underWay++
			go func() {
				t.train(ctx, a, at, run.Options{Version: version, Log: log, Device: at.device, Deadline: deadline})
				done <- struct{}{}
			}()
		}
		if underWay == 0 {
			return t.stopped
		}
		<-done
		underWay--
	}
}

func (t *tally) next(ctx context.Context, deadline time.Time) (*attempt, *place) {
	t.Lock()
	defer t.Unlock()
	switch {
	case len(t.queue) == 0:
	case ctx.Err() != nil:
		t.stopped = context.Cause(ctx)
	case !deadline.IsZero() && time.Now().After(deadline):
		t.stopped = run.ErrTimeLimit
	default:
		return t.assign(&t.queue)
	}
	return nil, nil
}

func (t *tally) train(ctx context.Context, a *attempt, at *place, options run.Options) {
	state, err := a.State() // another process may have done it meanwhile
	options.Warn = func(text string) { t.locked(func() { t.say("warning: %s: %s", a.Name, text) }) }
	options.Progress = func(step int64, figures string) {
		t.locked(func() {
			t.steps, state.Step = t.steps+max(0, step-state.Step), max(step, state.Step)
			t.meter.Update(t.steps, a.Name+": "+figures)
		})
	}
	outcome, shared := string(state.Status), false
	if err == nil && !state.Ended {
		outcome, shared, err = t.trainAt(ctx, a.Run, at, options)
	}

	t.Lock()
	defer t.Unlock()
	at.started--
	switch again, elsewhere := t.retry(a, at, err, shared); {
	case again:
		t.queue = slices.Insert(t.queue, 0, a)
		if elsewhere {
			t.say("warning: %s moves to another GPU: %v", a.Name, err)
		}
	case errors.Is(err, run.ErrStopped):
		t.stopped = err
		t.say("%s: %v", a.Name, err)
	default:
		t.ended++
		if err != nil {
			outcome = "FAILED: " + err.Error()
		}
		t.say("[%d/%d] %s: %s", t.ended, t.total, a.Name, outcome)
	}
}

// trainAt also reports whether other runs held memory at the place when this one began or ended.
func (t *tally) trainAt(ctx context.Context, r *Run, at *place, options run.Options) (outcome string, shared bool,
	err error) {
	at.loading.Lock()
	options.Started, options.Loaded = time.Now(), sync.OnceFunc(at.loading.Unlock)
	t.locked(func() { shared, at.loaded = at.loaded > 0, at.loaded+1 })
	defer func() {
		t.locked(func() { shared, at.loaded = shared || at.loaded > 1, at.loaded-1 })
		options.Loaded()
	}()
	if ctx.Err() != nil { // it came while the run waited for its turn
		return "", shared, context.Cause(ctx)
	}
	prepared, err := r.spec.Setup(ctx, options)
	if err != nil {
		return "", shared, err
	}
	summary, err := prepared.Train(ctx)
	outcome = fmt.Sprintf("finished; training accuracy %.4f", summary.Last["train_acc"])
	if gap := summary.Last["gen_error"]; gap != nil { // there may be no test set
		outcome += fmt.Sprintf(", gap %.4f", gap)
	}
	return outcome, shared, err
}

func (t *tally) locked(work func()) {
	t.Lock()
	defer t.Unlock()
	work()
}

// say prints a line. The caller holds the lock.
func (t *tally) say(format string, values ...any) {
	t.meter.Close()
	_, _ = fmt.Fprintf(t.log, format+"\n", values...)
}
