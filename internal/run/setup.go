package run

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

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
func (s *Spec) Setup(ctx context.Context, options Options) (_ *Run, err error) {
	if s.Choices != nil {
		if s, err = s.Command().(Adapter).Choose(ctx, s); err != nil {
			return nil, err
		}
	}
	r := &Run{Spec: s, Options: options}
	if err := s.checkRoom(weightCopies); err != nil {
		return nil, err
	}
	initial, err := s.wholeWeights()
	if err != nil {
		return nil, err
	}
	if r.config, err = s.Settings.TOML(); err != nil {
		return nil, err
	}
	data, err := r.examples(ctx)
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
	if r.loop, err = s.Command().Start(r, s.Trained(initial), data); err != nil {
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

// Note adds a note to the summary.
func (r *Run) Note(text string) { r.Summary.Notes = append(r.Summary.Notes, text) }

func (r *Run) segment() *store.Segment { return &r.Summary.Segments[len(r.Summary.Segments)-1] }

// From is the step that the run starts or resumes at.
func (r *Run) From() int64 { return r.segment().FromStep }

func slurmIDs() map[string]string {
	ids := map[string]string{}
	for _, name := range []string{"JOB_ID", "ARRAY_JOB_ID", "ARRAY_TASK_ID", "RESTART_COUNT"} {
		if id := os.Getenv("SLURM_" + name); id != "" {
			ids[strings.ToLower(name)] = id
		}
	}
	return ids
}
