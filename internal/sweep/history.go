package sweep

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// A certificate pays for every run that its sweep has ever had, since its reader may pick the best.

// history is the content of the [store.HistoryFile], with the runs that the sweep has now.
func (s *Sweep) history() []byte {
	lines, known := store.History(s.Out), map[string]bool{}
	for _, line := range lines {
		name, _, _ := strings.Cut(line, "\t")
		known[line], known[name+"\t"] = true, true
	}
	for _, r := range s.Runs {
		line := fmt.Sprintf("%s\t%.8x", r.Name, sha256.Sum256([]byte(r.spec.Identity())))
		hasBegun := store.IsRun(r.Settings.Out)
		// An older sweep has the name alone for a run that it planned.
		if isCounted := known[line] || known[r.Name] || hasBegun && known[r.Name+"\t"]; !isCounted {
			lines = append(lines, line)
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

// stored are the runs in the sweep's folder that can be read, those that it no longer has too.
func (s *Sweep) stored() (runs []*stored.Saved) {
	entries, _ := os.ReadDir(s.Out)
	for _, entry := range entries {
		if saved, err := stored.Read(filepath.Join(s.Out, entry.Name())); err == nil {
			runs = append(runs, saved)
		}
	}
	return runs
}

// Restate makes the files of the runs so far pay for those that have joined them. It follows [Sweep.Record].
func (s *Sweep) Restate(ctx context.Context, warn func(string)) {
	loaders, elsewhere := map[string]guarantee.Loader{}, guarantee.NewLoader()
	for _, r := range s.Runs {
		loaders[r.Settings.Out] = r.spec.Loader()
	}
	for _, saved := range s.stored() {
		load := loaders[saved.Path]
		if load == nil {
			load = elsewhere
		}
		if _, err := guarantee.Refresh(ctx, saved.Path, load, warn); err != nil {
			warn(err.Error())
		}
	}
}
