package guarantee

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/bounds"
	"genbound/internal/store"
	"genbound/internal/store/lease"
	"genbound/internal/stored"
)

// Run is a stored run whose summary says what it may claim today.
type Run struct {
	*stored.Saved
	Terms Terms // empty unless its command is a [Claimant]
	// Last is the claim of its last row, if that has one.
	Last *bounds.Claim
	// IsStale says that its files say something else: its sweep has grown, or it is older than some rule.
	IsStale bool
}

// Read reads a run and restates it. The loader serves a run that is older than the count of repeats.
func Read(path string, load Loader) (*Run, error) {
	saved, err := stored.Read(path)
	if err != nil {
		return nil, err
	}
	r, summary := &Run{Saved: saved}, &saved.Summary
	if _, isClaimant := saved.Settings.Command.(Claimant); !isClaimant {
		return r, nil
	}
	var uncounted error
	if summary.Data.Repeats == nil {
		summary.Data.Repeats, uncounted = countRepeats(saved, load)
		r.IsStale = true
	}
	if HasCertificate(saved.Settings) {
		budget := BudgetOf(saved)
		r.IsStale, summary.Budget = r.IsStale || summary.Budget == nil || *summary.Budget != budget, &budget
	}
	if r.Terms = NewTerms(saved.Settings, summary); uncounted != nil {
		// So it is not written down, and is tried again.
		r.IsStale, r.Terms.Premises.Uncounted = false, uncounted.Error()
	}
	r.restateSummary()
	return r, nil
}

// BudgetOf is that of a stored run today.
func BudgetOf(saved *stored.Saved) store.Budget {
	budget := store.Budget{PlannedStep: saved.Settings.Steps}
	// An older run does not say whether it was resumed or extended. Its first stop is where it was to end, or was no
	// choice.
	switch segments := saved.Summary.Segments; {
	case saved.Summary.Budget != nil:
		budget = *saved.Summary.Budget
	case len(segments) > 0 && segments[0].FromStep > 0:
		budget.PlannedStep = segments[0].FromStep
	case len(segments) > 1:
		budget.PlannedStep = segments[0].ToStep
	}
	budget.Runs = max(budget.Runs, store.RunsBeside(saved.Path))
	return budget
}

func (r *Run) restateSummary() {
	summary, setting := &r.Summary, r.Terms.Command.Bounds()
	text := func(column string) string { return store.Text(summary.Last[column]) }
	hasWeights := summary.Status == store.Finished || summary.Status == store.Diverged ||
		summary.Certificate != nil && summary.Certificate.Weights != ""
	if summary.Certificate = nil; summary.Last == nil {
		return
	}
	r.Last = r.Terms.restateRow(numbers(text), text, func(column string, cell any) { summary.Last[column] = cell })
	if r.Last != nil && hasWeights && r.HasWeights(store.WeightsFile) {
		summary.Certificate = r.Terms.Certificate(*r.Last, store.WeightsFile)
	}

	totals := bounds.NewTotals(setting)
	for name := range totals {
		if totals[name] = numbers(text)(name); math.IsNaN(totals[name]) {
			delete(totals, name)
		}
	}
	var audit bounds.Audit
	if i := slices.IndexFunc(summary.Bounds, func(b store.Bound) bool {
		return b.Column == bounds.Audited().Column
	}); i >= 0 {
		audit = bounds.Audit{Condition: summary.Bounds[i].Condition, Reason: summary.Bounds[i].Reason}
	}
	summary.Bounds = Bounds(setting, setting.Figures(r.Terms.Command.MethodName(), totals, audit, r.Premises()))
}

// Premises are those of the run's bounds, where it ended.
func (r *Run) Premises() bounds.Premises {
	premises := r.Terms.Premises
	premises.Refuted = r.Last != nil && r.Last.Refuted
	return premises
}

// WeightsAt names the file that has the network of the last step or one of --save-at, or is empty if there is none.
func (r *Run) WeightsAt(step int64) string {
	if c := r.Summary.Certificate; c != nil && c.Step == step {
		return c.Weights
	}
	if name := stored.WeightsName(r.Settings, step, r.Summary.Edition); slices.Contains(r.Settings.SaveAt, step) &&
		r.HasWeights(name) {
		return name
	}
	return ""
}

// Refresh reads a run, and restates its files if they are stale. It leaves that to a process that is at work on the
// run. The run is returned even if its files cannot be written.
func Refresh(ctx context.Context, path string, load Loader, warn func(string)) (r *Run, err error) {
	if r, err = Read(path, load); err != nil || !r.IsStale {
		return r, err
	}
	folder, err := store.Claim(ctx, path, []string{"step"}, warn)
	if err == nil {
		err = errors.Join(rewrite(folder, path, load), folder.Release())
	}
	if err != nil && !errors.Is(err, lease.ErrHeld) {
		warn(fmt.Sprintf("the files in %s still have its earlier figures; quote those that genbound prints: %v", path,
			err))
	}
	return r, nil
}

// rewrite writes the summary last, so that a run stays stale until all is done.
func rewrite(folder *store.Folder, path string, load Loader) error {
	r, err := Read(path, load) // again, now that no other process can change it
	if err == nil {
		err = r.Terms.RestateLog(folder)
	}
	if err != nil {
		return err
	}
	return folder.WriteSummary(&r.Summary)
}
