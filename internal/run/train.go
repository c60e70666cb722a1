package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"genbound/internal/checkpoint"
	"genbound/internal/classifier"
	"genbound/internal/guarantee"
	"genbound/internal/network"
	"genbound/internal/store"
)

// ErrStopped marks work that was stopped from outside, and that the same command takes up again.
var ErrStopped = errors.New("stopped")

// ErrTimeLimit is the stop that --time-limit causes.
var ErrTimeLimit = fmt.Errorf("%w at the time limit", ErrStopped)

// Train does the steps and writes the folder, and returns the summary however the run ends. A context
// that ends with the cause [ErrStopped] leaves the run saved at the last step done.
func (r *Run) Train(ctx context.Context) (*store.Summary, error) {
	r.trainingSince = time.Now()
	err := r.doSteps(ctx)
	var saveErr error
	switch ending, hasEnded := errors.AsType[*Ending](err); {
	case err == nil:
		r.Summary.Status = store.Finished
		saveErr = inTurn(r.checkpoint, r.loop.SaveResults)
	case hasEnded && ending.Status == store.Diverged: // the device is past the last good step, so no checkpoint
		r.Summary.Status, saveErr = store.Diverged, inTurn(r.Folder.Sync, r.loop.SaveResults)
	case hasEnded:
		r.Summary.Status, saveErr = ending.Status, inTurn(r.checkpoint, r.loop.SaveResults)
	case errors.Is(err, ErrStopped):
		r.Summary.Status, saveErr = store.Interrupted, inTurn(r.checkpoint, r.loop.SaveOnStop)
	default: // the device may be past the last row, or broken, so nothing more is saved
		saveErr = err
	}
	if saveErr != nil {
		r.Summary.Status = store.Failed
		err = fmt.Errorf("%w. Once that is mended, the same command goes on from %s %d", saveErr, r.Settings.Unit(),
			r.segment().ToStep)
	} else {
		r.loop.Summarise()
		r.segment().ToStep, _ = r.Summary.LastStep()
	}
	if err != nil {
		r.Summary.Error = err.Error()
	}
	if summaryErr := r.writeSummary(); summaryErr != nil && saveErr == nil {
		r.Summary.Status, err = store.Failed, fmt.Errorf("%w. Once that is mended, repeat the command", summaryErr)
	}
	err = errors.Join(err, r.Folder.Release(), r.loop.Close())
	// Its sweep has grown.
	if budget := r.Summary.Budget; budget != nil && store.RunsBeside(r.Settings.Out) > budget.Runs {
		restated, readErr := guarantee.Refresh(context.WithoutCancel(ctx), r.Settings.Out, r.Loader(), r.Warn)
		if readErr == nil {
			return &restated.Summary, err
		}
		r.Summary.Certificate, err = nil, errors.Join(err, readErr)
	}
	return &r.Summary, err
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
	return r.loop.Train(ctx, func(step int64, figures string) {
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
	case r.isPastDeadline():
		return ErrTimeLimit
	case step-r.segment().ToStep >= every.Steps && time.Since(r.savedAt) >= every.Time:
		return inTurn(r.checkpoint, r.writeSummary)
	}
	return nil
}

func (r *Run) isPastDeadline() bool { return !r.Deadline.IsZero() && time.Now().After(r.Deadline) }

func (r *Run) checkpoint() error {
	state, err := r.loop.State()
	if err == nil {
		err = r.Folder.Save(checkpoint.Checkpoint{State: state, Settings: string(r.config),
			Fingerprint: r.Source.Fingerprint, Digest: r.digest, LabelsChecked: r.labelsChecked,
			Edition: r.Summary.Edition})
	}
	if err == nil {
		r.segment().ToStep, r.segment().Choices, r.savedAt = state.Step, state.Choices, time.Now()
	}
	return err
}

func (r *Run) writeSummary() error {
	r.segment().TrainSeconds = time.Since(r.trainingSince).Seconds()
	return r.Folder.WriteSummary(&r.Summary)
}

// SaveWeights writes a file of that name, with any further metadata.
func (r *Run) SaveWeights(name string, further map[string]string) error {
	weights, err := r.loop.Weights()
	if err != nil {
		return err
	}
	return r.WriteWeights(name, weights, further)
}

// WriteWeights is SaveWeights for another form of the trained weights.
func (r *Run) WriteWeights(name string, weights network.Weights, further map[string]string) error {
	shape, shapeErr := json.Marshal(r.Summary.Data.Shape)
	normalization, normalizationErr := json.Marshal(r.Summary.Data.Normalization)
	metadata := map[string]string{
		"format": "pt", "layers": r.Summary.Model.Layers, "input_shape": string(shape),
		"normalize": r.Settings.Normalize, "normalization": string(normalization),
		classifier.TrainedOnKey: r.trainedOn(),
	}
	if r.FrontEnd != "" {
		metadata["features"] = r.FrontEnd
	}
	maps.Copy(metadata, further)
	maps.Copy(weights, r.Fixed)
	content, err := store.EncodeWeights(weights, metadata)
	if err := errors.Join(shapeErr, normalizationErr, err); err != nil {
		return err
	}
	return r.Folder.WriteWeights(name, content)
}
