package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"genbound/graph"
	"genbound/internal/store"
)

// Saved is a run as its settings and summary describe it.
type Saved struct {
	Path     string
	Settings *Run
	Summary  store.Summary
}

// ReadSaved reads a run's settings and summary. The error is [fs.ErrNotExist] if either is missing.
func ReadSaved(path string) (*Saved, error) {
	summary, err := store.ReadSummary(path)
	if err != nil {
		return nil, err
	}
	run := &Saved{Path: path, Summary: summary}
	table, err := ReadTable(filepath.Join(path, store.ConfigFile))
	if err == nil {
		run.Settings, err = ParseSaved(table, &run.Summary)
	}
	if err == nil && (run.Settings.Margin == nil) != (run.Summary.Margin == nil) {
		err = fmt.Errorf("it is not of the same run as %s", store.SummaryFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w", store.ConfigFile, path, err)
	}
	return run, nil
}

// ReadSavedIfAny is [ReadSaved], with nil for a run that has not begun.
func ReadSavedIfAny(path string) (*Saved, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // whoever makes the folder will say what is in the way
	}
	run, err := ReadSaved(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return run, err
}

// ParseSaved reads the settings of the run that a summary describes.
func ParseSaved(table Table, s *store.Summary) (*Run, error) {
	values, err := table.Settings()
	if err != nil {
		return nil, err
	}
	settings, err := Parse(values.Override(Values{"out": "."}))
	if err != nil {
		return nil, err
	}
	return settings, settings.Fit(Sizes{Train: s.Data.Train + s.Data.HeldOut + s.Data.Twins, Test: s.Data.Test,
		Weights: s.Model.Weights, Shape: s.Data.Shape})
}

// Ended reports whether training with the given settings could add nothing: the run finished where they
// end, or diverged and would again.
func (run *Saved) Ended(settings *Run) bool {
	last, _ := run.Summary.LastStep()
	loss, hasLoss := run.Summary.Last["log10_loss"].(float64)
	atEnd := last == settings.Steps || settings.Margin != nil && hasLoss && loss <= settings.Margin.StopAt()
	lacksSVM := settings.Margin != nil && settings.Margin.SVM &&
		(run.Summary.Margin == nil || run.Summary.Margin.SVM == nil)
	canRestore := run.lostResults() != nil && store.HasCheckpoint(run.Path)
	return run.Summary.Status == store.Finished && atEnd && !lacksSVM && !canRestore || run.Summary.Status == store.Diverged
}

// Reached is the step of the last row that was written, by a run that ended or one that has not.
func (run *Saved) Reached() int64 {
	if step, ended := run.Summary.LastStep(); ended {
		return step
	}
	return store.LastLogged(run.Path, run.Settings.Unit())
}

// Spec describes the run's model, but for its loss.
func (run *Saved) Spec() graph.Spec {
	shape := run.Summary.Data.Shape
	return graph.Spec{Layers: run.Summary.Model.Layers, Channels: shape[0], Height: shape[1], Width: shape[2],
		Classes: run.Summary.Data.Classes}
}

// Extending lays values over those of the run in their --out, if they are too few to describe a run of their own. Its
// steps to save at are then kept beside theirs.
func Extending(values Values) Values {
	saved, _ := ReadSavedIfAny(values["out"])
	_, err := Parse(values)
	onlyLength := len(values.Without(slices.Concat(PlaceKeys, EndingKeys, []string{CommandKey, "steps", "epochs", "save-at"})...)) == 0
	if saved == nil || saved.Settings.Command() != values[CommandKey] || !onlyLength && !errors.As(err, &incomplete{}) {
		return values
	}
	own := saved.Settings.Values().Without("out", "time-limit")
	extended := own.Override(values)
	if own.has("save-at") && values.has("save-at") {
		extended["save-at"] += "," + own["save-at"]
	}
	return extended
}
