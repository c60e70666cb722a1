package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PlanFile names the folders of a sweep's runs in their order, one to a line.
const PlanFile = "runs.txt"

// Find returns the folders of runs. A path is a run's folder, or a folder of them.
func Find(paths []string) (folders []string, err error) {
	for _, path := range paths {
		if IsRun(path) {
			folders = append(folders, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fmt.Errorf("%w; give the --out folder of a run", err)
		}
		before := len(folders)
		for _, entry := range entries {
			if inner := filepath.Join(path, entry.Name()); IsRun(inner) {
				folders = append(folders, inner)
			}
		}
		if len(folders) == before {
			return nil, fmt.Errorf("%s holds no run; give the --out folder of one, or a folder of such folders", path)
		}
	}
	return folders, nil
}

// Unstarted names the runs that a sweep's folder is meant to hold, and does not.
func Unstarted(path string) []string {
	content, _ := os.ReadFile(filepath.Join(path, PlanFile))
	return slices.DeleteFunc(strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' }),
		func(name string) bool { return IsRun(filepath.Join(path, name)) })
}

// Experiments reads the headers of runs, and puts together those that may be averaged: they differ in nothing but
// their seeds and their length. Where a seed comes at several lengths, each length is a group. A run that cannot be
// read goes to leaveOut, or is an error if that is nil.
func Experiments(folders []string, leaveOut func(error)) (groups [][]*Header, err error) {
	var runs []*Header
	for _, folder := range folders {
		switch header, err := Peek(folder); {
		case err == nil:
			runs = append(runs, header)
		case leaveOut == nil:
			return nil, err
		default:
			leaveOut(err)
		}
	}
	for _, group := range partition(runs, func(h *Header) any { return h.Settings.Experiment().String() + h.Summary.Data.Fingerprint }) {
		parts := [][]*Header{group}
		if twins(group) != nil {
			parts = partition(group, func(h *Header) any { return h.Settings.Steps })
		}
		for _, part := range parts {
			if same := twins(part); same != nil {
				return nil, fmt.Errorf("%s and %s have the same settings and seeds, and would count twice; give only one", same[0].Path, same[1].Path)
			}
		}
		groups = append(groups, parts...)
	}
	return groups, nil
}

// twins returns some runs with the same seeds, if there are any.
func twins(runs []*Header) []*Header {
	for _, part := range partition(runs, func(h *Header) any { return [3]int64{h.Settings.Seed, h.Settings.DataSeed, h.Settings.InitSeed} }) {
		if len(part) > 1 {
			return part
		}
	}
	return nil
}

// partition keeps the order in which keys first come.
func partition(runs []*Header, key func(*Header) any) (parts [][]*Header) {
	places := map[any]int{}
	for _, run := range runs {
		k := key(run)
		if _, known := places[k]; !known {
			places[k], parts = len(parts), append(parts, nil)
		}
		parts[places[k]] = append(parts[places[k]], run)
	}
	return parts
}
