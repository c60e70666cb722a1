// Package analysis reads runs back, averages their seeds, and makes the tables of `genbound bound` and the figures and
// page of `genbound report`.
package analysis

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// loader reads runs, and averages those that differ in nothing but their seeds and their length.
type loader struct {
	given bounds.Constants
	// curves keeps some hundreds of steps of each experiment, and not the last alone. It also sets aside the seeds that
	// are under way, so that they do not cut the curves short.
	curves bool
	// columns are read at each evaluated step, beside those that every report has.
	columns []string
	// leaveOut is told of each run that cannot be read. If it is nil, such a run is an error.
	leaveOut func(error)

	choice choice
	data   guarantee.Loader
}

// load returns the experiments among the runs in some folders.
func (l loader) load(folders []string) ([]*experiment, error) {
	groups, err := l.groupSeeds(folders)
	if err != nil || groups == nil {
		return nil, err
	}
	for _, group := range groups {
		switch first, run := groups[0][0], group[0]; {
		case reporters[run.Settings.Name()].claimsNothing != "" && !l.curves:
			return nil, fmt.Errorf("%s is a run of genbound %s, which %s", run.Path, run.Settings.Name(),
				reporters[run.Settings.Name()].claimsNothing)
		case run.Settings.Name() != first.Settings.Name():
			return nil, fmt.Errorf("%s is a run of %s, and %s of another command; report on each kind by itself",
				run.Path, run.Settings.Name(), first.Path)
		}
	}
	l.choice, l.data = choiceAmong(slices.Concat(groups...), l.given), guarantee.NewLoader()
	return reporters[groups[0][0].Settings.Name()].read(l, groups)
}

// skip returns the error of a run that cannot be read, unless such runs are left out.
func (l loader) skip(err error) error {
	if l.leaveOut == nil {
		return err
	}
	l.leaveOut(err)
	return nil
}

// reading is a run to read, thinned for a curve that ends at the horizon.
type reading struct {
	*experiment
	path    string
	horizon int64
}

// keeps reports whether a curve has a point at a step, among those that come every so many. The last
// step that all seeds share is among the final multiples of near.
func (r reading) keeps(step, every, near int64) bool {
	stride := every * max(1, (r.horizon/every+curvePoints-1)/curvePoints)
	isNearEnd := step == r.horizon || step%near == 0 && step >= r.horizon-near
	return step <= r.horizon && (step%stride == 0 || isNearEnd)
}

func readExperiments[Run any](l loader, groups [][]*stored.Saved, read func(reading) (Run, error),
	average func(*experiment, []Run) error) (experiments []*experiment, err error) {
	var readings []reading
	for _, group := range groups {
		readings = append(readings, l.choose(group)...)
	}
	runs, errs := inParallel(readings, read)
	var ready []Run
	for i, reading := range readings {
		if errs[i] == nil {
			ready = append(ready, runs[i])
		} else if err := l.skip(errs[i]); err != nil {
			return nil, err
		}
		if isLast := i == len(readings)-1 || readings[i+1].experiment != reading.experiment; isLast && ready != nil {
			if err := average(reading.experiment, ready); err != nil {
				return nil, err
			}
			experiments, ready = append(experiments, reading.experiment), nil
		}
	}
	return experiments, nil
}

// choose leaves out the seeds that are under way, if others have finished. That does not depend on how
// they turn out. A seed that diverged stays, and ends the curves: to drop it would bias the mean.
func (l loader) choose(group []*stored.Saved) (readings []reading) {
	slices.SortStableFunc(group, func(a, b *stored.Saved) int { return cmp.Compare(a.Settings.Seed, b.Settings.Seed) })
	anyFinished := l.curves && slices.ContainsFunc(group,
		func(h *stored.Saved) bool { return h.Summary.Status == store.Finished })
	e, horizon := &experiment{loader: l}, int64(math.MaxInt64)
	group = slices.DeleteFunc(group, func(run *stored.Saved) bool {
		status, reached := run.Summary.Status, run.Reached()
		e.isUnderWay = e.isUnderWay || status == store.Running || status == store.Interrupted
		if status == store.Diverged {
			e.divergence = fmt.Sprintf("seed %d diverged at %s %d", run.Settings.Seed, run.Settings.Unit(), reached)
		}
		switch {
		case status == store.Finished:
		case anyFinished && status != store.Diverged && status != store.Stuck:
			e.note("seed %d is left out until it finishes; it is %s at %s %d of %d", run.Settings.Seed, status,
				run.Settings.Unit(), reached, run.Settings.Steps)
			return true
		default:
			e.note("seed %d is %s at %s %d of %d", run.Settings.Seed, status, run.Settings.Unit(), reached,
				run.Settings.Steps)
		}
		horizon = min(horizon, reached)
		return false
	})
	for _, run := range group {
		readings = append(readings, reading{e, run.Path, horizon})
	}
	return readings
}

// maxWorkers limits the logs and images that are in memory at once.
const maxWorkers = 4

func inParallel[In, Out any](items []In, work func(In) (Out, error)) ([]Out, []error) {
	results, errs := make([]Out, len(items)), make([]error, len(items))
	free := make(chan struct{}, min(maxWorkers, runtime.GOMAXPROCS(0)))
	var workers sync.WaitGroup
	for i, item := range items {
		free <- struct{}{}
		workers.Go(func() {
			results[i], errs[i] = work(item)
			<-free
		})
	}
	workers.Wait()
	return results, errs
}
