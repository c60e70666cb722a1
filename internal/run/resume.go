package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"genbound/internal/checkpoint"
	"genbound/internal/config"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// begin writes nothing until all is checked. The summary goes first: it marks a new folder as ours,
// and tells readers of an old one that its log is about to change.
func (r *Run) begin() error {
	saved, err := r.Saved() // again, now that no other process can change it
	if err != nil {
		return err
	}
	from, err := r.Folder.Recover(r.Warn)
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
		if err := r.loop.Resume(saved); err != nil {
			return err
		}
		if from, err = r.Folder.Recover(func(string) {}); err != nil { // the log may have been restated
			return err
		}
		step = from.Step
	}
	if saved != nil {
		r.Summary.Segments = segmentsUpTo(step, saved.Summary.Segments)
	}
	r.Summary.Segments = append(r.Summary.Segments, store.Segment{
		Device: r.Device.String(), Version: r.Version, FromStep: step, ToStep: step, Slurm: slurmIDs(),
		Started: r.Started.UTC().Truncate(time.Second), SetupSeconds: time.Since(r.Started).Seconds(),
	})
	if err := r.Folder.WriteSummary(&r.Summary); err != nil {
		return err
	}
	if err := r.Folder.WriteConfig(r.config); err != nil {
		return err
	}
	return r.Folder.OpenLog(from)
}

// restore trusts the checkpoint's own settings, since config.toml may have been edited.
func (r *Run) restore(from *checkpoint.Checkpoint) error {
	table, err := config.DecodeTable("the checkpoint's settings", strings.NewReader(from.Settings))
	if err != nil {
		return err
	}
	anySize := r.Summary
	anySize.Data.Train = len(r.Source.Train.Labels)
	settings, err := stored.ParseSettings(table, &anySize)
	if err != nil {
		return fmt.Errorf("%s holds a checkpoint of a run on other data (%w); choose another --out", r.Settings.Out,
			err)
	}
	if err := r.checkContinues(settings, from.Fingerprint, from.Digest, from.Step); err != nil {
		return err
	}
	if from.LabelsChecked != r.labelsChecked && slices.Contains(r.Source.Train.ClassCounts(r.Source.Classes), 0) {
		return fmt.Errorf("%s holds a checkpoint whose labels may differ from this run's, and only its lost %s would "+
			"tell; choose another --out", r.Settings.Out, store.SummaryFile)
	}
	r.Summary.Edition = from.Edition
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
