package certify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/checkpoint"
	"genbound/internal/classifier"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// loop is a planner at work on a run.
type loop struct {
	*Planner
	run           *run.Run
	counted, test plan.Examples
	repeats       []int // the places of the counted examples that equal an earlier one
	centring      *classifier.Centring
	metadata      map[string]string
	last          Row
	logged        int64 // the step of the last row
}

// Start implements [run.Command].
func (c *Command) Start(r *run.Run, mean network.Weights, data *dataset.Prepared) (run.Loop, error) {
	repeats, err := c.findRepeats(r.Source.Raw())
	if err != nil {
		return nil, err
	}
	centring, head, err := centre(r.Spec, data.Holdout, data.Train)
	if err != nil {
		return nil, err
	}
	if c.Init == "zero" {
		startNormsAtOne(r.Model, mean)
	}
	path := Path{Steps: c.Steps, Batch: int(c.Batch), Seed: uint64(c.Seed), Head: head}
	l := &loop{run: r, counted: data.Train, test: centred(data.Test, centring), repeats: repeats, logged: -1,
		centring: centring}
	if centring != nil {
		text, err := json.Marshal(centring)
		if err != nil {
			return nil, fmt.Errorf("the set-aside examples have values that are too large to centre: %w", err)
		}
		l.metadata = map[string]string{classifier.CentringKey: string(text)}
	}
	if l.Planner, err = NewPlanner(r.Device, r.Model, mean, data.Train, path); err != nil {
		return nil, err
	}
	s := &r.Summary
	s.Data.HeldOut, s.Data.SetAside = 0, int(c.SetAside)
	s.Data.Repeats = &store.Repeats{InUse: len(repeats), Counted: len(repeats)}
	s.Command, s.Budget, s.Payments = r.Settings.Name(), r.Budget(), payments(l.Learned(), len(r.Choices))
	if c.InitIsFile() && !c.PretrainedElsewhere {
		r.Note("the prior's mean came from a file, and the certificate holds only if those weights do not depend on " +
			"the training examples. --pretrained-elsewhere vouches for that, and --init zero trains the same model " +
			"from nothing")
	}
	return l, nil
}

// startNormsAtOne leaves a norm layer as it would be without its scale.
func startNormsAtOne(model *network.Network, weights network.Weights) {
	for _, parameter := range model.Plan().Parameters {
		if values := weights[parameter.Name].Float32s(); parameter.Role == ops.Scale {
			copy(values, slices.Repeat([]float32{1}, len(values)))
		}
	}
}

// payments are for what the prior has to draw, since the examples chose it.
func payments(scales, frontEnds int) (all []store.Payment) {
	if frontEnds > 1 {
		all = append(all, store.Payment{
			For: fmt.Sprintf("the choice among %d front ends", frontEnds), Nats: math.Log(float64(frontEnds)),
		})
	}
	if scales > 0 {
		all = append(all, store.Payment{
			For: fmt.Sprintf("the %d scales of its prior", scales), Nats: float64(scales) * math.Log(scaleChoices),
		})
	}
	return all
}

func (*loop) Header() []string { return Columns.Names() }

func (l *loop) terms() guarantee.Terms { return guarantee.NewTerms(l.run.Settings, &l.run.Summary) }

// frontEndKey has the place of the run's front end among its choices, in a checkpoint.
const frontEndKey = "front_end"

func (l *loop) frontEnd() []float64 {
	return []float64{float64(slices.Index(l.run.Choices, l.run.Spec))}
}

func (l *loop) State() (checkpoint.State, error) {
	state, err := l.Planner.State()
	state.Totals[frontEndKey] = l.frontEnd()
	return state, err
}

func (l *loop) Restore(state checkpoint.State) error {
	if !slices.Equal(state.Totals[frontEndKey], l.frontEnd()) {
		return fmt.Errorf("%s holds a checkpoint with another front end, and only its lost %s would say which; "+
			"choose another --out", l.run.Settings.Out, store.SummaryFile)
	}
	return l.Planner.Restore(state)
}

// Resume has nothing to restate, since only the last row has a certificate and that is written anew.
func (*loop) Resume(*stored.Saved) error { return nil }

func (l *loop) Train(ctx context.Context, pause func(step int64, figures string)) error {
	settings := l.run.Settings
	err := errors.Join(l.logIfDue(), l.saveIfDue())
	for err == nil && l.Step < settings.Steps {
		if err = context.Cause(ctx); err != nil {
			break
		}
		until := settings.Steps
		if next, _ := slices.BinarySearch(settings.SaveAt, l.Step+1); next < len(settings.SaveAt) {
			until = settings.SaveAt[next]
		}
		if err = l.Advance(until, l.logIfDue); err == nil {
			err = l.saveIfDue()
			pause(l.Step, fmt.Sprintf("batch error %.4f, %.0f nats spent of %.0f planned", l.BatchError, l.LogRatio,
				l.PlannedNats))
		}
	}
	if (errors.Is(err, run.ErrStopped) || errors.Is(err, ErrDiverged)) && l.logged != l.Step {
		err = errors.Join(err, l.log(Row{Progress: l.Progress}))
	}
	if errors.Is(err, ErrDiverged) {
		return &run.Ending{Status: store.Diverged, Err: fmt.Errorf("%w; the inputs or the --init may be too large",
			err)}
	}
	return err
}

func (l *loop) logIfDue() (err error) {
	row := Row{Progress: l.Progress}
	if l.Step == l.run.Settings.Steps {
		row.Outcome, err = l.count()
	} else if l.Step%l.run.Settings.LogEvery != 0 {
		return nil
	}
	if err != nil {
		return err
	}
	return l.log(row)
}

func (l *loop) log(row Row) error {
	l.last, l.logged = row, row.Step
	return l.run.Folder.Append(row.Step, Columns.Cells(row), row.Step == 0)
}

func (l *loop) saveIfDue() error {
	if !slices.Contains(l.run.Settings.SaveAt, l.Step) {
		return nil
	}
	return l.save(store.WeightsNamed(l.Step))
}

// save leaves weights that came from a file fit to go back where they came from.
func (l *loop) save(name string) error {
	if l.centring == nil || !l.run.Settings.InitIsFile() || l.centring.Factor != nil {
		return l.run.SaveWeights(name, l.metadata)
	}
	weights, err := l.Weights()
	if err != nil {
		return err
	}
	weights, metadata, err := l.centring.FoldInto(l.run.Model, weights)
	if err != nil {
		return err
	}
	return l.run.WriteWeights(name, weights, metadata)
}

func (*loop) SaveOnStop() error { return nil }

func (l *loop) SaveResults() error { return l.save(store.WeightsFile) }

func (l *loop) Summarise() {
	s := &l.run.Summary
	s.Last, s.Scales = Columns.Figures(l.last), l.Scales
	if outcome := l.last.Outcome; outcome != nil {
		s.Certificate = l.terms().Certificate(outcome.Claim, store.WeightsFile)
		if note := l.uselessNote(outcome.Value); note != "" {
			l.run.Note(note)
		}
	}
}
