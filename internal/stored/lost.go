package stored

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"genbound/internal/store"
)

// lacks reports whether a file of the run is missing, or has fewer than so many bytes.
func (r *Saved) lacks(name string, bytes int) bool {
	info, err := os.Stat(filepath.Join(r.Path, name))
	return err != nil || info.Size() < int64(bytes)
}

// HasWeights reports whether the run's folder has a file of its weights.
func (r *Saved) HasWeights(name string) bool { return !r.lacks(name, 4*r.Summary.Model.Weights) }

// lostResults are the files that a finished run wrote last, and no longer has. Its checkpoint can give them again.
func (r *Saved) lostResults() (names []string) {
	if !r.HasWeights(store.WeightsFile) {
		names = append(names, store.WeightsFile)
	}
	if command, hasMore := r.Settings.Command.(interface{ Results() []string }); hasMore {
		names = append(names, slices.DeleteFunc(command.Results(), func(name string) bool {
			return !r.lacks(name, 1)
		})...)
	}
	return names
}

// CanRestore reports whether a finished run has lost files that its checkpoint can give again.
func (r *Saved) CanRestore() bool { return r.lostResults() != nil && store.HasCheckpoint(r.Path) }

// Losses says which files a finished run has lost, or is empty. Without its log it is of no use, which is an error.
func (r *Saved) Losses() (string, error) {
	log, again := r.Settings.Unit()+"s.csv", "restore it, or move the folder away and the run is done again"
	if r.Summary.Status != store.Finished {
		return "", nil
	} else if r.lacks(log, 1) {
		return "", fmt.Errorf("%s has finished, but its %s is lost. Nothing was changed; %s", r.Path, log, again)
	}
	lost := r.lostResults()
	if r.CanRestore() {
		return fmt.Sprintf("%s has lost %s, which its checkpoint will give again", r.Path, strings.Join(lost, " and ")),
			nil
	}
	for _, step := range r.Settings.SaveAt {
		if name := WeightsName(r.Settings, step, r.Summary.Edition); step <= r.Reached() && !r.HasWeights(name) {
			lost = append(lost, name)
		}
	}
	if store.LastLogged(r.Path, r.Settings.Unit()) != r.Reached() {
		lost = append(lost, "the end of "+log+" as it was written")
	}
	if lost == nil {
		return "", nil
	}
	return fmt.Sprintf("%s has lost %.300s; %s", r.Path, strings.Join(lost, ", "), again), nil
}
