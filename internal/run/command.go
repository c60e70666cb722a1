// Package run carries out one run of a command that trains, from its settings to its folder.
//
// [Resolver.Resolve] turns what the user asked for into a [Spec]. [Spec.Setup] loads that on a device and claims its
// folder, and [Run.Train] does its steps. All that differs between commands is behind [Command] and [Loop].
package run

import (
	"context"

	"genbound/internal/checkpoint"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Command is a command that trains, with the settings of one run. Package commands lists them.
type Command interface {
	config.Command
	// Outline adapts the model's loss and outputs, once the spec has its data.
	Outline(s *Spec, model *network.Spec) error
	// Accept makes the last checks of a spec that is otherwise complete.
	Accept(*Spec) error
	// Drawing is how the run's examples are drawn from its data.
	Drawing() dataset.Options
	// Cost is that of so many more steps, with so many test examples.
	Cost(steps int64, tests int) Cost
	// Start loads the run on its device.
	Start(r *Run, initial network.Weights, data *dataset.Prepared) (Loop, error)
	// HasEnded reports whether these settings could add nothing to a run that has finished.
	HasEnded(*stored.Saved) bool
	// Report is what a run prints when it ends.
	Report(*store.Summary) Report
}

// Adapter is a command that settles some of its settings by looking at the data.
type Adapter interface {
	// Adapt follows the reading of the data. It may fill in settings, and replace the spec's source by one that is made
	// from it. It returns the front ends to choose from, with "" for none.
	Adapt(*Spec) (frontEnds []string, err error)
	// Choose returns one of the spec's choices, when the run is set up.
	Choose(ctx context.Context, s *Spec) (*Spec, error)
}

// Dropping is a command that applies a model's dropout. Any other has it left out.
type Dropping interface{ TrainsWithDropout() }

// CommandOf is the command whose settings these are.
func CommandOf(settings *config.Settings) Command { return settings.Command.(Command) }

// Cost is what a run needs, for the checks of memory and the estimate of its time.
type Cost struct {
	Vectors int64 // of the weights' size, that outlast a step
	Batch   int
	// The examples that go through the model with their gradients, and those that only go forward.
	Gradients, Evaluations float64
}

// Loop is a command's trainer at work on a run.
type Loop interface {
	checkpoint.Resumable
	Weights() (network.Weights, error)
	Close() error

	// Header names the columns of the log.
	Header() []string
	// Resume follows Restore. The saved run is nil if its summary is lost.
	Resume(saved *stored.Saved) error
	// Train appends the rows, and calls pause wherever its state may be taken. A run that cannot go on for a reason of
	// its own returns an [*Ending].
	Train(ctx context.Context, pause func(step int64, figures string)) error
	// SaveResults writes the files of a run that has ended, and SaveOnStop what one that is to go on needs beside its
	// checkpoint.
	SaveResults() error
	SaveOnStop() error
	// Summarise fills in the summary from the last row.
	Summarise()
}

// Ending is the error of a run that ended early, and whose results are saved all the same.
type Ending struct {
	Status store.Status // [store.Diverged] or [store.Stuck]
	Err    error
}

func (e *Ending) Error() string { return e.Err.Error() }
func (e *Ending) Unwrap() error { return e.Err }

// Ended reports whether training with the given settings could add nothing to a saved run: it finished where they end,
// or diverged and would again.
func Ended(saved *stored.Saved, settings *config.Settings) bool {
	return saved.Summary.Status == store.Diverged ||
		saved.Summary.Status == store.Finished && CommandOf(settings).HasEnded(saved) && !saved.CanRestore()
}
