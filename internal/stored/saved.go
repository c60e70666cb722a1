// Package stored reads back what a run's folder says of it: its settings, its summary, and which files it has lost.
package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/store"
)

// Saved is a run as its settings and summary describe it.
type Saved struct {
	Path     string
	Settings *config.Settings
	Summary  store.Summary
}

// Read reads a run's settings and summary. The error is [fs.ErrNotExist] if either is missing.
func Read(path string) (*Saved, error) {
	summary, err := store.ReadSummary(path)
	if err != nil {
		return nil, err
	}
	r := &Saved{Path: path, Summary: summary}
	table, err := config.ReadTable(filepath.Join(path, store.ConfigFile))
	if err == nil {
		r.Settings, err = ParseSettings(table, &r.Summary)
	}
	if err == nil && r.Settings.Name() != r.Summary.CommandName() {
		err = fmt.Errorf("it is not of the same run as %s", store.SummaryFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w", store.ConfigFile, path, err)
	}
	return r, nil
}

// ReadIfAny is [Read], with nil for a run that has not begun.
func ReadIfAny(path string) (*Saved, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // whoever makes the folder will say what is in the way
	}
	r, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return r, err
}

// ParseSettings reads the settings of the run that a summary describes.
func ParseSettings(table config.Table, s *store.Summary) (*config.Settings, error) {
	values, err := table.Settings()
	if err != nil {
		return nil, err
	}
	request, err := config.Parse(values.Override(config.Values{"out": "."}))
	if err != nil {
		return nil, err
	}
	settings := request.Draft()
	return settings, settings.Fit(config.Sizes{Train: s.Data.Train + s.Data.HeldOut + s.Data.SetAside + s.Data.Twins,
		Test: s.Data.Test, Weights: s.Model.Weights, Shape: s.Data.Shape})
}

// Files tells apart the model's files and initial weights of runs: by their digest or, for a run that is older than
// digests, by their paths.
func Files(settings *config.Settings, digest string) string {
	if paths := settings.Paths(); digest == "" && len(paths) > 0 {
		return paths.String()
	}
	return digest
}

// Inputs is the same for runs with the same data, and the same files of a model and its initial weights.
func (r *Saved) Inputs() string {
	return r.Summary.Data.Fingerprint + Files(r.Settings, r.Summary.Model.Digest)
}

// Identity is the same for two runs of which one is the start of the other.
func (r *Saved) Identity() string { return r.Inputs() + r.Settings.Identity().String() }

// Reading is how the run's data was read.
func (r *Saved) Reading() dataset.Reading {
	reading := r.Settings.Reading()
	reading.Unchecked, reading.Lenient = !r.Summary.Data.LabelsChecked, r.Summary.Edition == 0
	return reading
}

// WeightsName is the file that keeps the weights of a step taken. It has the step as --save-at counts it, but in a run
// of edition 0.
func WeightsName(settings *config.Settings, step int64, edition int) string {
	if edition > 0 {
		step *= settings.StandsFor()
	}
	return store.WeightsNamed(step)
}

// Reached is the step of the last row that was written, by a run that ended or one that has not.
func (r *Saved) Reached() int64 {
	if step, ended := r.Summary.LastStep(); ended {
		return step
	}
	return store.LastLogged(r.Path, r.Settings.Unit())
}

// Spec describes the run's model, but for its loss.
func (r *Saved) Spec() network.Spec {
	shape := r.Summary.Data.Shape
	return network.Spec{Layers: r.Summary.Model.Layers, Channels: shape[0], Height: shape[1], Width: shape[2],
		Classes: r.Summary.Data.Classes}
}
