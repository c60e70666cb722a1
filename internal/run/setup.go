package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"genbound/internal/checkpoint"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/hostmem"
	"genbound/internal/plan"
	"genbound/internal/store"
)

// Options are what a run needs beside its settings.
type Options struct {
	Version  string
	Device   plan.Device
	Started  time.Time // when its set-up began
	Deadline time.Time // after which it stops at the next pause; zero for none
	Warn     func(string)
	Log      io.Writer // for the progress of its set-up
	// Loaded, if not nil, is called once the run has claimed its memory on the device.
	Loaded func()
	// Progress is called after each block of steps, with a few words on the run's state.
	Progress func(step int64, figures string)
}

// Run is a run that is ready for its next step.
type Run struct {
	*Job
	Options
	loop    loop
	folder  *store.Folder
	summary store.Summary
	config  []byte

	trainingSince, savedAt time.Time
}

// Setup loads the device, and then claims the folder and resumes from its checkpoint, if it has one.
func (j *Job) Setup(ctx context.Context, options Options) (*Run, error) {
	r := &Run{Job: j, Options: options}
	if err := j.checkRoom(weightCopies); err != nil {
		return nil, err
	}
	initial, err := j.initialWeights()
	if err != nil {
		return nil, err
	}
	if r.config, err = j.Settings.TOML(); err != nil {
		return nil, err
	}
	inputs, err := j.inputs(ctx, options.Log)
	if err != nil {
		return nil, err
	}
	data, err := inputs.Prepare(j.Settings.Drawing())
	if err != nil {
		return nil, err
	}
	r.describe(data)
	for _, text := range r.summary.Notes {
		r.Warn(text)
	}
	newLoop := newSteps
	if j.Settings.Margin != nil {
		newLoop = newEpochs
	}
	if err := j.checkRoom(startingCopies); err != nil {
		return nil, err
	}
	if r.loop, err = newLoop(r, initial, data); err != nil {
		return nil, err
	}
	if r.Loaded != nil {
		r.Loaded()
	}
	hostmem.CollectInTime()
	if err = j.checkRoom(j.savingCopies()); err == nil {
		r.folder, err = store.Claim(ctx, j.Settings.Out, r.loop.header(), r.Warn)
	}
	if err == nil {
		if err = r.begin(); err != nil {
			err = errors.Join(err, r.folder.Release())
		}
	}
	if err != nil {
		_ = r.loop.Close()
		return nil, err
	}
	return r, nil
}

func (r *Run) describe(data *dataset.Prepared) {
	if r.features != nil { // it is of the images, not of the vector
		data.Mean, data.Deviation = data.Mean[:r.source.Shape.Channels], data.Deviation[:r.source.Shape.Channels]
	}
	r.summary = store.Summary{
		FormatVersion: store.FormatVersion, Version: r.Version, Edition: r.edition, Status: store.Running,
		Notes: slices.Concat(r.source.Notes, r.warnings),
		Model: store.Model{Layers: r.Model.String(), Weights: r.Model.Plan().Size, Digest: r.digest},
		Data: store.Data{
			Name: r.source.Name, Fingerprint: r.source.Fingerprint, Train: len(data.Train.Labels), Test: len(data.Test.Labels),
			HeldOut: len(data.Holdout.Labels), Twins: len(data.Twins.Labels), Features: r.featureName(),
			Shape:   [3]int{r.Spec.Channels, r.Spec.Height, r.Spec.Width},
			Classes: r.Spec.Classes, Normalization: store.Normalization(data.Normalization),
			NormalizedFromData: data.FromData, LabelsChecked: r.labelsChecked, DroppedRepeats: r.source.Repeats.Dropped,
		},
	}
	for class, label := range r.source.Labels {
		if label != strconv.Itoa(class) {
			r.summary.Data.Labels = r.source.Labels
		}
	}
}

// begin writes nothing until all is checked. The summary goes first: it marks a new folder as ours,
// and tells readers of an old one that its log is about to change.
func (r *Run) begin() error {
	saved, err := r.Saved() // again, now that no other process can change it
	if err != nil {
		return err
	}
	from, err := r.folder.Recover(r.Warn)
	if err != nil {
		return err
	}
	var step int64
	if from != nil {
		if from.PlannedStep == nil && saved != nil {
			from.PlannedStep = new(guarantee.BudgetOf(saved).PlannedStep)
		}
		if err := r.restore(from); err != nil {
			return err
		}
		if err := r.loop.resume(saved); err != nil {
			return err
		}
		if from, err = r.folder.Recover(func(string) {}); err != nil { // the log may have been restated
			return err
		}
		step = from.Step
	}
	if saved != nil {
		r.summary.Segments = segmentsUpTo(step, saved.Summary.Segments)
	}
	r.summary.Segments = append(r.summary.Segments, store.Segment{
		Device: r.Device.String(), Version: r.Version, FromStep: step, ToStep: step, Slurm: slurmIDs(),
		Started: r.Started.UTC().Truncate(time.Second), SetupSeconds: time.Since(r.Started).Seconds(),
	})
	if err := r.folder.WriteSummary(&r.summary); err != nil {
		return err
	}
	if err := r.folder.WriteConfig(r.config); err != nil {
		return err
	}
	return r.folder.OpenLog(from)
}

// restore trusts the checkpoint's own settings, since config.toml may have been edited.
func (r *Run) restore(from *checkpoint.Checkpoint) error {
	table, err := config.DecodeTable("the checkpoint's settings", strings.NewReader(from.Settings))
	if err != nil {
		return err
	}
	anySize := r.summary
	anySize.Data.Train = len(r.source.Train.Labels)
	settings, err := config.ParseSaved(table, &anySize)
	if err != nil {
		return fmt.Errorf("%s holds a checkpoint of a run on other data (%w); choose another --out", r.Settings.Out, err)
	}
	if err := r.checkContinues(settings, from.Fingerprint, from.Digest, from.Step); err != nil {
		return err
	}
	if from.LabelsChecked != r.labelsChecked && slices.Contains(r.source.Train.ClassCounts(r.source.Classes), 0) {
		return fmt.Errorf("%s holds a checkpoint whose labels may differ from this run's, and only its lost %s would tell; "+
			"choose another --out", r.Settings.Out, store.SummaryFile)
	}
	r.summary.Edition = from.Edition
	return r.loop.Restore(from.State)
}

// segmentsUpTo makes the earlier segments end where the run goes on.
func segmentsUpTo(step int64, segments []store.Segment) []store.Segment {
	for i := range segments {
		segments[i].FromStep, segments[i].ToStep = min(segments[i].FromStep, step), min(segments[i].ToStep, step)
		if i == len(segments)-1 { // it may have been killed between its checkpoint and its summary
			segments[i].ToStep = step
		}
	}
	return segments
}

func (r *Run) note(text string) { r.summary.Notes = append(r.summary.Notes, text) }

func (r *Run) segment() *store.Segment { return &r.summary.Segments[len(r.summary.Segments)-1] }

// From is the step that the run starts or resumes at.
func (r *Run) From() int64 { return r.segment().FromStep }

// Announce describes the run.
func (r *Run) Announce(log io.Writer) {
	data, name := r.summary.Data, r.Settings.Data
	if data.Name != "" {
		name += " (" + data.Name + ")"
	}
	_, _ = fmt.Fprintf(log, "data:   %s, %d training and %d test images of %v, %d classes, from %s\n",
		name, data.Train, data.Test, r.source.Shape, data.Classes, r.source.Format)
	if data.Features != "" {
		_, _ = fmt.Fprintf(log, "inputs: %d features, from %s\n", data.Shape[0], data.Features)
	}
	_, _ = fmt.Fprintf(log, "model:  %s, %d weights\n", r.summary.Model.Layers, r.summary.Model.Weights)
	if r.From() > 0 {
		_, _ = fmt.Fprintf(log, "resuming at %s %d of %d\n", r.Settings.Unit(), r.From(), r.Settings.Steps)
	}
}

func slurmIDs() map[string]string {
	ids := map[string]string{}
	for _, name := range []string{"JOB_ID", "ARRAY_JOB_ID", "ARRAY_TASK_ID", "RESTART_COUNT"} {
		if id := os.Getenv("SLURM_" + name); id != "" {
			ids[strings.ToLower(name)] = id
		}
	}
	return ids
}
