package run

import (
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/store"
)

// Report is a command's part of what a run prints when it ends.
type Report struct {
	Lines   []string // of a table, with tabs between its cells
	Remarks []string // that come before the run's notes
	Closing string   // that comes after them
}

// Describe is the whole of what a run prints when it ends, with tabs between the cells of its table.
func Describe(settings *config.Settings, summary *store.Summary, folder string) []string {
	step, seconds := int64(0), 0.0
	for _, segment := range summary.Segments {
		step, seconds = segment.ToStep, seconds+segment.TrainSeconds
	}
	title := fmt.Sprintf("%s at %s %d after %.1f s; the run is in %s", summary.Status, settings.Unit(), step, seconds,
		folder)
	if summary.Last == nil {
		return []string{title}
	}
	r := CommandOf(settings).Report(summary)
	for _, note := range summary.Notes {
		r.Remarks = append(r.Remarks, "Note: "+note+".")
	}
	if r.Closing != "" {
		r.Remarks = append(r.Remarks, r.Closing)
	}
	return slices.Concat([]string{title, ""}, r.Lines, []string{""}, r.Remarks)
}

// AddAccuracies adds those of a log's last row, if it was evaluated.
func (r *Report) AddAccuracies(last map[string]any) {
	if last["gen_error"] == nil {
		return
	}
	r.Lines = append(r.Lines,
		fmt.Sprintf("training accuracy\t%.4f", last["train_acc"]),
		fmt.Sprintf("test accuracy\t%.4f", last["test_acc"]))
	if last["test_acc_clean"] != last["test_acc"] {
		r.Lines = append(r.Lines, fmt.Sprintf("  on clean labels\t%.4f", last["test_acc_clean"]))
	}
	r.Lines = append(r.Lines, fmt.Sprintf("generalization error\t%.4f", last["gen_error"]))
}

// AddCertificate adds a certificate's evidence, figure and sentence, if there is one.
func (r *Report) AddCertificate(summary *store.Summary) {
	c := summary.Certificate
	if c == nil {
		return
	}
	if c.LogRatio != nil {
		r.Lines = append(r.Lines, "log ratio Λ\t"+c.LogRatio.Short())
	} else {
		r.Lines = append(r.Lines, fmt.Sprintf("held-out errors\t%d\tof %d", c.Errors, c.Examples))
	}
	if summary.Payments != nil {
		r.Lines = append(r.Lines, fmt.Sprintf("paid nats\t%.4g", c.PaidNats))
	} else if c.PaidNats > 0 {
		r.Lines = append(r.Lines,
			fmt.Sprintf("paid nats\t%.4g\tfor the normalisation; --normalize unit costs none", c.PaidNats))
	}
	value := c.Short()
	if c.Condition == bounds.Violated {
		value = "none"
	}
	if c.TestError != nil {
		r.Lines = append(r.Lines, "test error\t"+c.ShortTestError())
	}
	r.Lines = append(r.Lines, fmt.Sprintf("certificate\t%s\tat δ = %g; condition %s", value, c.Delta, c.Condition))
	r.Remarks = append(r.Remarks, c.Sentence)
}
