package sweep

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/config"
	"genbound/internal/run"
)

// Sweep is a file's runs. All settings come for one seed before any for the next, so that more seeds
// leave each run its index.
type Sweep struct {
	Out  string
	Runs []*Run
	file *File
}

// Run is one run of a sweep.
type Run struct {
	Index int
	Name  string // of its folder
	// Settings are those of the request and, once the sweep is checked, those of the spec.
	Settings *config.Settings
	request  config.Request
	spec     *run.Spec
}

// Expand lists the runs, and checks all that can be checked without the data.
func (f *File) Expand() (*Sweep, error) {
	count := float64(f.Seeds) * float64(max(1, len(f.Cases)))
	for _, values := range f.Grid {
		count *= float64(len(values))
	}
	if count > MaxRuns {
		return nil, fmt.Errorf("this sweep has %.0f runs, and the limit is %d; split it, or take fewer values or seeds",
			count, MaxRuns)
	}
	points, err := f.points()
	if err != nil {
		return nil, err
	}
	s := &Sweep{Out: f.Train["out"], file: f}
	seen := map[string]bool{}
	for offset := range int64(f.Seeds) {
		for _, p := range points {
			first, _ := config.Typed("seed", cmp.Or(p.values["seed"], "0")).(int64)
			request, err := p.parse(config.Values{"seed": strconv.FormatInt(first+offset, 10)})
			if err != nil {
				return nil, err
			}
			// Settings that differ only in a key that does not apply make one run.
			key := fmt.Sprint(request.Identity(), request.Paths(), request.Steps, request.Data, "\n", request.TestData)
			if !seen[key] {
				seen[key], s.Runs = true, append(s.Runs, &Run{Index: len(s.Runs), request: request})
			}
		}
	}
	s.name()
	return s, nil
}

// point is one case at one place in the grid.
type point struct {
	varied, values config.Values
}

func (p point) parse(with config.Values) (config.Request, error) {
	request, err := config.Parse(config.Values{"out": "."}.Override(p.values).Override(with))
	if err == nil || len(p.varied) == 0 {
		return request, err
	}
	var parts []string
	for _, key := range p.varied.Keys() {
		parts = append(parts, key+" = "+p.varied[key])
	}
	return request, fmt.Errorf("with %s: %w", strings.Join(parts, ", "), err)
}

// points leaves out of each point the keys that do not apply to it, and refuses one that applies to none.
func (f *File) points() (points []point, err error) {
	combinations := f.Cases
	if len(combinations) == 0 {
		combinations = []config.Values{{}}
	}
	for _, key := range f.axes() {
		var crossed []config.Values
		for _, combination := range combinations {
			for _, text := range f.Grid[key] {
				crossed = append(crossed, maps.Clone(combination))
				crossed[len(crossed)-1][key] = text
			}
		}
		combinations = crossed
	}

	used := config.Values{}
	for _, varied := range combinations {
		p := point{varied, f.Train.Override(varied).Applicable()}
		if _, err := p.parse(nil); err != nil {
			return nil, err
		}
		maps.Copy(used, p.values)
		points = append(points, p)
	}
	for _, p := range points {
		if unused := f.Train.Override(p.varied).Without(used.Keys()...); len(unused) > 0 {
			_, why := point{values: p.values}.parse(unused)
			return nil, fmt.Errorf("no run of the sweep has a use for %s: %w", strings.Join(unused.Keys(), " or "),
				// Relaxed, which needs n to be refused.
				cmp.Or(why, errors.New("it is for mini-batches with Gaussian noise; drop it")))
		}
	}
	return points, nil
}

// Longest parts of a folder's name, in bytes.
const (
	maxValueLength = 48
	maxNameLength  = 200
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.+-]+`)

// name calls each run by its varied settings and its seed, as in corrupt=0.5_seed=2.
func (s *Sweep) name() {
	var all []config.Values
	for _, r := range s.Runs {
		all = append(all, r.request.Values().Without("seed"))
	}
	keys := slices.DeleteFunc(config.Varied(all...), func(key string) bool {
		return s.file.Grid[key] == nil && !slices.ContainsFunc(s.file.Cases, func(c config.Values) bool {
			return c[key] != ""
		})
	})
	for i, r := range s.Runs {
		name := ""
		for _, key := range keys {
			value := all[i][key]
			if setting, _ := config.Lookup(key); setting.Switch {
				value = cmp.Or(value, "false")
			}
			if value != "" {
				name += key + "=" + shorten(unsafeInName.ReplaceAllString(value, "-"), value, maxValueLength) + "_"
			}
		}
		s.place(r, fmt.Sprintf("%sseed=%d", shorten(name, name, maxNameLength), r.request.Seed))
	}
}

// shorten keeps the end of a safe form of some text, with a digest of the text if any of it was lost.
func shorten(safe, text string, limit int) string {
	if safe == text && len(safe) <= limit {
		return safe
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x~%s", digest[:4], strings.TrimLeft(safe[max(0, len(safe)-limit):], "-"))
}

func (s *Sweep) place(r *Run, name string) {
	r.Name, r.request = name, r.request.In(filepath.Join(s.Out, name))
	r.Settings = r.request.Settings
}

// Select returns the runs of a list such as 3 or 0,4-7.
func (s *Sweep) Select(list string) (runs []*Run, err error) {
	chosen := make([]bool, len(s.Runs))
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= len(s.Runs) {
			return nil, fmt.Errorf("--index must be a run's number from 0 to %d, or a list such as 0,4-7, not %q",
				len(s.Runs)-1, item)
		}
		for i := first; i <= last; i++ {
			chosen[i] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Runs), func(r *Run) bool { return !chosen[r.Index] }), nil
}
