package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"genbound/internal/store"
)

// lacks reports whether a file of the run is missing, or has fewer than so many bytes.
func (run *Saved) lacks(name string, bytes int) bool {
	info, err := os.Stat(filepath.Join(run.Path, name))
	return err != nil || info.Size() < int64(bytes)
}

// HasWeights reports whether the run's folder has a file of its weights.
func (run *Saved) HasWeights(name string) bool { return !run.lacks(name, 4*run.Summary.Model.Weights) }

// lostResults are the files that a finished run wrote last, and no longer has. Its checkpoint can give them again.
func (run *Saved) lostResults() (names []string) {
	if !run.HasWeights(store.WeightsFile) {
		names = append(names, store.WeightsFile)
	}
	if train := run.Settings.Train; train != nil && train.Examples && run.lacks(store.ExamplesFile, 1) {
		names = append(names, store.ExamplesFile)
	}
	return names
}

// Losses says which files a finished run has lost, or is empty. Without its log it is of no use, which is an error.
func (run *Saved) Losses() (string, error) {
	log, again := run.Settings.Unit()+"s.csv", "restore it, or move the folder away and the run is done again"
	if run.Summary.Status != store.Finished {
		return "", nil
	} else if run.lacks(log, 1) {
		return "", fmt.Errorf("%s has finished, but its %s is lost. Nothing was changed; %s", run.Path, log, again)
	}
	lost := run.lostResults()
	if lost != nil && store.HasCheckpoint(run.Path) {
		return fmt.Sprintf("%s has lost %s, which its checkpoint will give again", run.Path, strings.Join(lost, " and ")), nil
	}
	for _, step := range run.Settings.SaveAt {
		if name := run.Settings.WeightsName(step, run.Summary.Edition); step <= run.Reached() && !run.HasWeights(name) {
			lost = append(lost, name)
		}
	}
	if store.LastLogged(run.Path, run.Settings.Unit()) != run.Reached() {
		lost = append(lost, "the end of "+log+" as it was written")
	}
	if lost == nil {
		return "", nil
	}
	return fmt.Sprintf("%s has lost %.300s; %s", run.Path, strings.Join(lost, ", "), again), nil
}
