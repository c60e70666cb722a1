package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"genbound/graph"
	"genbound/internal/checkpoint"
	"genbound/internal/config"
	"genbound/internal/guarantee"
	"genbound/internal/margin"
	"genbound/internal/store"
	"genbound/sgld"
)

// ErrStopped marks work that was stopped from outside, and that the same command takes up again.
var ErrStopped = errors.New("stopped")

// ErrTimeLimit is the stop that --time-limit causes.
var ErrTimeLimit = fmt.Errorf("%w at the time limit", ErrStopped)

// loop is what differs between the commands that train. A step of margin's is an epoch.
type loop interface {
	State() (checkpoint.State, error)
	Restore(checkpoint.State) error
	Weights() (graph.Weights, error)
	Close() error

	header() []string
	// train appends the rows, and calls pause wherever its state may be taken.
	train(ctx context.Context, pause func(step int64, figures string)) error
	// resume follows Restore. The saved run is nil if its summary is lost.
	resume(saved *config.Saved) error
	saveResults() error
	// saveOnStop writes what a run that is to go on needs beside its checkpoint.
	saveOnStop() error
	summarise(*store.Summary)
}

// Train does the steps and writes the folder, and returns the summary however the run ends. A context
// that ends with the cause [ErrStopped] leaves the run saved at the last step done.
func (r *Run) Train(ctx context.Context) (*store.Summary, error) {
	r.trainingSince = time.Now()
	err := r.doSteps(ctx)
	var saveErr error
	switch {
	case err == nil:
		r.summary.Status = store.Finished
		saveErr = inTurn(r.checkpoint, r.loop.saveResults)
	case errors.Is(err, sgld.ErrDiverged):
		r.summary.Status, saveErr = store.Diverged, inTurn(r.folder.Sync, r.loop.saveResults)
		err = fmt.Errorf("%w; try a smaller --lr", err)
		if r.Settings.Train != nil {
			err = fmt.Errorf("%w, less noise, or --clip", err)
		}
	case errors.Is(err, margin.ErrStuck):
		r.summary.Status, saveErr = store.Stuck, inTurn(r.checkpoint, r.loop.saveResults)
	case errors.Is(err, ErrStopped):
		r.summary.Status, saveErr = store.Interrupted, inTurn(r.checkpoint, r.loop.saveOnStop)
	default: // the device may be past the last row, or broken, so nothing more is saved
		saveErr = err
	}
	if saveErr != nil {
		r.summary.Status = store.Failed
		err = fmt.Errorf("%w. Once that is mended, the same command goes on from %s %d", saveErr, r.Settings.Unit(), r.segment().ToStep)
	} else {
		r.loop.summarise(&r.summary)
		r.segment().ToStep, _ = r.summary.LastStep()
	}
	if err != nil {
		r.summary.Error = err.Error()
	}
	if summaryErr := r.writeSummary(); summaryErr != nil && saveErr == nil {
		r.summary.Status, err = store.Failed, fmt.Errorf("%w. Once that is mended, repeat the command", summaryErr)
	}
	err = errors.Join(err, r.folder.Release(), r.loop.Close())
	if budget := r.summary.Budget; budget != nil && store.RunsBeside(r.Settings.Out) > budget.Runs { // its sweep has grown
		restated, readErr := guarantee.Refresh(context.WithoutCancel(ctx), r.Settings.Out, r.Loader(), r.Warn)
		if readErr == nil {
			return &restated.Summary, err
		}
		r.summary.Certificate, err = nil, errors.Join(err, readErr)
	}
	return &r.summary, err
}

// inTurn stops at the first error.
func inTurn(actions ...func() error) error {
	for _, action := range actions {
		if err := action(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) doSteps(ctx context.Context) error {
	if err := r.checkpoint(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	return r.loop.train(ctx, func(step int64, figures string) {
		r.Progress(step, figures)
		if err := r.pause(step); err != nil {
			stop(err)
		}
	})
}

// pause comes between blocks of steps. The deadline is looked at only here, so that every attempt gains a step.
func (r *Run) pause(step int64) error {
	every := r.Settings.CheckpointEvery
	switch {
	case step == r.Settings.Steps:
	case !r.Deadline.IsZero() && time.Now().After(r.Deadline):
		return ErrTimeLimit
	case step-r.segment().ToStep >= every.Steps && time.Since(r.savedAt) >= every.Time:
		return inTurn(r.checkpoint, r.writeSummary)
	}
	return nil
}

func (r *Run) checkpoint() error {
	state, err := r.loop.State()
	if err == nil {
		err = r.folder.Save(checkpoint.Checkpoint{State: state, Settings: string(r.config),
			Fingerprint: r.source.Fingerprint, Digest: r.digest, LabelsChecked: r.labelsChecked, Edition: r.summary.Edition})
	}
	if err == nil {
		r.segment().ToStep, r.segment().Choices, r.savedAt = state.Step, state.Choices, time.Now()
	}
	return err
}

func (r *Run) writeSummary() error {
	r.segment().TrainSeconds = time.Since(r.trainingSince).Seconds()
	return r.folder.WriteSummary(&r.summary)
}

// saveWeights writes a file of that name, with any further metadata.
func (r *Run) saveWeights(name string, further map[string]string) error {
	weights, err := r.loop.Weights()
	if err != nil {
		return err
	}
	shape, shapeErr := json.Marshal(r.summary.Data.Shape)
	normalization, normalizationErr := json.Marshal(r.summary.Data.Normalization)
	metadata := map[string]string{
		"format": "pt", "layers": r.summary.Model.Layers, "input_shape": string(shape),
		"normalize": r.Settings.Normalize, "normalization": string(normalization),
	}
	if r.featureName() != "" {
		metadata["features"] = r.featureName()
	}
	maps.Copy(metadata, further)
	content, err := store.EncodeWeights(weights, metadata)
	if err := errors.Join(shapeErr, normalizationErr, err); err != nil {
		return err
	}
	return r.folder.WriteWeights(name, content)
}
