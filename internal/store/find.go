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
