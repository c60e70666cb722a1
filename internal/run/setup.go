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

	"genbound/internal/dataset"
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
	*Spec
	Options
	Folder  *store.Folder // once its loop has started
	Summary store.Summary
	loop    Loop
	config  []byte

	trainingSince, savedAt time.Time
}

// Setup loads the device, and then claims the folder and resumes from its checkpoint, if it has one.
func (s *Spec) Setup(ctx context.Context, options Options) (*Run, error) {
	r := &Run{Spec: s, Options: options}
	if err := s.checkRoom(weightCopies); err != nil {
		return nil, err
	}
	initial, err := s.initialWeights()
	if err != nil {
		return nil, err
	}
	if r.config, err = s.Settings.TOML(); err != nil {
		return nil, err
	}
	inputs, err := s.inputs(ctx, options.Log)
	if err != nil {
		return nil, err
	}
	data, err := inputs.Prepare(s.Command().Drawing())
	if err != nil {
		return nil, err
	}
	r.describe(data)
	for _, text := range r.Summary.Notes {
		r.Warn(text)
	}
	if err := s.checkRoom(startingCopies); err != nil {
		return nil, err
	}
	if r.loop, err = s.Command().Start(r, initial, data); err != nil {
		return nil, err
	}
	if r.Loaded != nil {
		r.Loaded()
	}
	hostmem.CollectInTime()
	if err = s.checkRoom(s.savingCopies()); err == nil {
		r.Folder, err = store.Claim(ctx, s.Settings.Out, r.loop.Header(), r.Warn)
	}
	if err == nil {
		if err = r.begin(); err != nil {
			err = errors.Join(err, r.Folder.Release())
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
		data.Mean, data.Deviation = data.Mean[:r.Source.Shape.Channels], data.Deviation[:r.Source.Shape.Channels]
	}
	r.Summary = store.Summary{
		FormatVersion: store.FormatVersion, Version: r.Version, Edition: r.edition, Status: store.Running,
		Notes: slices.Concat(r.Source.Notes, r.warnings),
		Model: store.Model{Layers: r.Model.String(), Weights: r.Model.Plan().Size, Digest: r.digest},
		Data: store.Data{
			Name: r.Source.Name, Fingerprint: r.Source.Fingerprint, Train: len(data.Train.Labels),
			Test:    len(data.Test.Labels),
			HeldOut: len(data.Holdout.Labels), Twins: len(data.Twins.Labels), Features: r.Settings.Features,
			Shape:   r.inputDims(),
			Classes: r.Classes, Normalization: store.Normalization(data.Normalization),
			NormalizedFromData: data.FromData, LabelsChecked: r.labelsChecked, DroppedRepeats: r.Source.Repeats.Dropped,
		},
	}
	for class, label := range r.Source.Labels {
		if label != strconv.Itoa(class) {
			r.Summary.Data.Labels = r.Source.Labels
		}
	}
}

// Note adds a note to the summary.
func (r *Run) Note(text string) { r.Summary.Notes = append(r.Summary.Notes, text) }

func (r *Run) segment() *store.Segment { return &r.Summary.Segments[len(r.Summary.Segments)-1] }

// From is the step that the run starts or resumes at.
func (r *Run) From() int64 { return r.segment().FromStep }

// Announce describes the run.
func (r *Run) Announce(log io.Writer) {
	data, name := r.Summary.Data, r.Settings.Data
	if data.Name != "" {
		name += " (" + data.Name + ")"
	}
	_, _ = fmt.Fprintf(log, "data:   %s, %d training and %d test images of %v, %d classes, from %s\n",
		name, data.Train, data.Test, r.Source.Shape, data.Classes, r.Source.Format)
	if data.Features != "" {
		_, _ = fmt.Fprintf(log, "inputs: %d features, from %s\n", data.Shape[0], data.Features)
	}
	_, _ = fmt.Fprintf(log, "model:  %s, %d weights\n", r.Summary.Model.Layers, r.Summary.Model.Weights)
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
