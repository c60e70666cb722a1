package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"genbound/internal/config"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// ResolvedFile is the sweep as it was last run, in its folder.
const ResolvedFile = "sweep.resolved.toml"

// Check fits every run to its data and model, and gives it the folder in which it was begun, if that
// has another name: names change when an axis is added or removed.
func (s *Sweep) Check(warn func(string)) error {
	var resolver run.Resolver
	for _, saved := range s.stored() {
		resolver.Follow(saved)
	}
	err := s.check(&resolver)
	if errors.Is(err, run.ErrFrontEnd) && s.file.giveWay("features") {
		warn("the preset's front end for pictures does not go with this data or model, and is left out")
		expanded, err := s.file.Expand()
		if err != nil {
			return err
		}
		*s = *expanded
		return s.check(&resolver)
	}
	return err
}

func (s *Sweep) check(resolver *run.Resolver) error {
	seen, paths := map[string]*Run{}, map[string]map[string]string{"data": {}, "test-data": {}, "init": {}, "model": {}}
	for _, r := range s.Runs {
		given := r.Settings.Values()
		if err := r.resolve(resolver); err != nil {
			return err
		}
		for key, resolved := range r.Settings.Values() {
			if paths[key] != nil {
				paths[key][given[key]] = resolved
			}
		}
		key := fmt.Sprint(r.spec.Identity(), r.Settings.Steps)
		if same := seen[key]; same != nil {
			return fmt.Errorf("%s and %s are the same run on this data; drop one", same.Name, r.Name)
		}
		seen[key] = r
	}
	for key, resolved := range paths {
		s.file.respell(key, resolved)
	}
	for _, r := range s.adopt() { // its folder says how its data is read
		if err := r.resolve(resolver); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) resolve(resolver *run.Resolver) error {
	spec, err := resolver.Resolve(r.request)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Name, err)
	}
	r.spec, r.Settings = spec, spec.Settings
	return nil
}

// adopt returns the runs that it has moved.
func (s *Sweep) adopt() (moved []*Run) {
	entries, _ := os.ReadDir(s.Out)
	strays := map[string]bool{}
	for _, entry := range entries {
		strays[entry.Name()] = true
	}
	homeless := map[string][]*Run{}
	for _, r := range s.Runs {
		if !strays[r.Name] {
			for _, identity := range slices.Compact([]string{r.spec.Identity(), r.spec.IdentityByPaths()}) {
				homeless[identity] = append(homeless[identity], r)
			}
		}
		delete(strays, r.Name)
	}
	for _, entry := range entries {
		if !strays[entry.Name()] {
			continue
		}
		saved, err := stored.Read(filepath.Join(s.Out, entry.Name()))
		if err != nil {
			continue
		}
		identity := saved.Identity()
		runs := homeless[identity] // several if the number of steps is varied
		i := slices.IndexFunc(runs, func(r *Run) bool { return r.Settings.Steps == saved.Settings.Steps })
		namesItsLength := strings.Contains("_"+entry.Name(), "_"+saved.Settings.Unit()+"s=") // and so must keep it
		if i < 0 && !namesItsLength && len(runs) == 1 && runs[0].Settings.Steps > saved.Settings.Steps {
			i = 0
		}
		if i >= 0 {
			s.place(runs[i], entry.Name())
			moved = append(moved, runs[i])
			homeless[identity] = slices.Delete(runs, i, i+1)
		}
	}
	return moved
}

// Record writes the resolved sweep and the lists of its runs into its folder. It needs [Sweep.Check] first.
func (s *Sweep) Record() error {
	resolved, err := s.file.TOML()
	if err != nil {
		return err
	}
	var names strings.Builder
	for _, r := range s.Runs {
		names.WriteString(r.Name + "\n")
	}
	err = os.MkdirAll(s.Out, 0o777)
	write := func(name string, content []byte) {
		path := filepath.Join(s.Out, name)
		if old, _ := os.ReadFile(path); err == nil && !bytes.Equal(old, content) {
			err = store.ReplaceFile(path, content)
		}
	}
	write(store.HistoryFile, s.history()) // before the list that it takes an older sweep's runs from is replaced
	write(ResolvedFile, resolved)
	write(store.PlanFile, []byte(names.String()))
	if err != nil {
		return fmt.Errorf("cannot write the sweep: %w; choose an --out that can be written to", err)
	}
	return nil
}

// respell replaces a key's values, so that paths mean the same from any folder and on any node.
func (f *File) respell(key string, as map[string]string) {
	for i, text := range f.Grid[key] {
		f.Grid[key][i] = cmp.Or(as[text], text)
	}
	for _, values := range append([]config.Values{f.Train}, f.Cases...) {
		if text, isSet := values[key]; isSet {
			values[key] = cmp.Or(as[text], text)
		}
	}
}

// State is how far a run is.
type State struct {
	Status store.Status // empty before it starts
	Step   int64
	Ended  bool // so that repeating it would add nothing
}

// State looks at the run's folder. After [Sweep.Check] it fails if another run is there.
func (r *Run) State() (State, error) {
	peek := func() (*stored.Saved, error) { return stored.ReadIfAny(r.Settings.Out) }
	if r.spec != nil {
		peek = r.spec.Saved
	}
	saved, err := peek()
	if saved == nil || err != nil {
		return State{}, err
	}
	return State{saved.Summary.Status, saved.Reached(), run.Ended(saved, r.Settings)}, nil
}

// Unfinished returns the runs that have work left.
func Unfinished(runs []*Run) (left []*Run, err error) {
	for _, r := range runs {
		state, err := r.State()
		if err != nil {
			return nil, err
		}
		if !state.Ended {
			left = append(left, r)
		}
	}
	return left, nil
}
