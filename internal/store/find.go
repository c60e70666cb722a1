package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PlanFile names the folders of a sweep's runs in their order, one to a line.
const PlanFile = "runs.txt"

// IsRun reports whether a folder holds a run.
func IsRun(path string) bool {
	_, stepsErr := os.Stat(filepath.Join(path, StepsFile))
	_, configErr := os.Stat(filepath.Join(path, ConfigFile))
	return stepsErr == nil || configErr == nil
}

// Find returns the folders of runs. A path is a run's folder, or a folder of them. A sweep's folder stands for the runs
// that the sweep has now, and warn is told of any others.
func Find(paths []string, warn func(string)) (folders []string, err error) {
	for _, path := range paths {
		if IsRun(path) {
			folders = append(folders, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fmt.Errorf("%w; give the --out folder of a run", err)
		}
		before, names := len(folders), planned(path)
		var dropped []string
		for _, entry := range entries {
			switch inner := filepath.Join(path, entry.Name()); {
			case !IsRun(inner):
			case names != nil && !slices.Contains(names, entry.Name()):
				dropped = append(dropped, entry.Name())
			default:
				folders = append(folders, inner)
			}
		}
		if dropped != nil {
			warn(fmt.Sprintf("Runs that the sweep in %s no longer has are left out, unless you give their own "+
				"folders: %.300s", path, strings.Join(dropped, ", ")))
		}
		if len(folders) == before {
			return nil, fmt.Errorf("%s holds no run; give the --out folder of one, or a folder of such folders", path)
		}
	}
	return folders, nil
}

// planned names the runs of the sweep in a folder, and is nil if it has none.
func planned(path string) []string { return readLines(filepath.Join(path, PlanFile)) }

// Unstarted names the runs that a sweep's folder is meant to hold, and does not.
func Unstarted(path string) []string {
	return slices.DeleteFunc(planned(path), func(name string) bool { return IsRun(filepath.Join(path, name)) })
}
