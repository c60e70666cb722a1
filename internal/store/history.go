package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HistoryFile has a line for each run that a sweep has ever had: the name of its folder, a tab, and a digest of its
// settings. So a run still counts after it was dropped from the sweep, deleted, or replaced by another of its name.
const HistoryFile = "history.txt"

// History is the lines of a sweep's [HistoryFile], and one without a digest for each run that it lacks.
func History(path string) []string {
	lines, known := readLines(filepath.Join(path, HistoryFile)), map[string]bool{}
	for _, line := range lines {
		name, _, _ := strings.Cut(line, "\t")
		known[name] = true
	}
	names := planned(path)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !known[entry.Name()] && IsRun(filepath.Join(path, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return append(lines, slices.DeleteFunc(slices.Compact(names), func(name string) bool { return known[name] })...)
}

// SweepOf is the folder of the sweep that a run is in, or else the run's own. Either is absolute and has no links.
func SweepOf(run string) (path string, isSweep bool) {
	path, _ = filepath.Abs(run)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), PlanFile)); err == nil {
		return filepath.Dir(path), true
	}
	return path, false
}

// RunsBeside is the number of runs that a run's sweep has ever had, itself included.
func RunsBeside(run string) int64 {
	if path, isSweep := SweepOf(run); isSweep {
		return int64(max(1, len(History(path))))
	}
	return 1
}

func readLines(path string) []string {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
}
