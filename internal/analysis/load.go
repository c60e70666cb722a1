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
	"genbound/internal/config"
	"genbound/internal/guarantee"
	"genbound/internal/store"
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
		case run.Settings.Margin != nil && !l.curves:
			return nil, fmt.Errorf("%s is a run of genbound margin, which has no noise and so no bounds", run.Path)
		case run.Settings.Command() != first.Settings.Command():
			return nil, fmt.Errorf("%s is a run of %s, and %s of the other command; report on each kind by itself",
				run.Path, run.Settings.Command(), first.Path)
		}
	}
	l.choice, l.data = choiceAmong(slices.Concat(groups...), l.given), guarantee.NewLoader()
	if groups[0][0].Settings.Margin != nil {
		return readExperiments(l, groups, reading.readMargins, (*experiment).averageMargins)
	}
	experiments, err := readExperiments(l, groups, reading.read, (*experiment).average)
	l.certifyBest(experiments)
	return experiments, err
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

// thinned is what a report keeps of a run.
type thinned struct {
	*record
	moving map[int64]float64 // g_e, by step
}

// keeps reports whether a curve has a point at a step, among those that come every so many. The last
// step that all seeds share is among the final multiples of near.
func (r reading) keeps(step, every, near int64) bool {
	stride := every * max(1, (r.horizon/every+curvePoints-1)/curvePoints)
	isNearEnd := step == r.horizon || step%near == 0 && step >= r.horizon-near
	return step <= r.horizon && (step%stride == 0 || isNearEnd)
}

func readExperiments[Run any](l loader, groups [][]*config.Saved, read func(reading) (Run, error),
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
func (l loader) choose(group []*config.Saved) (readings []reading) {
	slices.SortStableFunc(group, func(a, b *config.Saved) int { return cmp.Compare(a.Settings.Seed, b.Settings.Seed) })
	anyFinished := l.curves && slices.ContainsFunc(group,
		func(h *config.Saved) bool { return h.Summary.Status == store.Finished })
	e, horizon := &experiment{loader: l}, int64(math.MaxInt64)
	group = slices.DeleteFunc(group, func(run *config.Saved) bool {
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

func (r reading) read() (thinned, error) {
	record, err := readRecord(r.path, r.columns, r.data)
	if err != nil {
		return thinned{}, err
	}
	if !r.curves {
		record.Rows = nil // no bound needs them
		return thinned{record: record}, nil
	}
	t, evalEvery := thinned{record, map[int64]float64{}}, record.Settings.EvalEvery
	for i, row := range record.Rows {
		if row.Step > 0 && r.keeps(row.Step, record.Settings.LogEvery, evalEvery) {
			t.moving[row.Step] = movingAverage(record.Rows[:i+1])
		}
	}
	// The clone lets go of the long slice.
	record.Rows, record.Points = nil, slices.Clone(slices.DeleteFunc(record.Points,
		func(p evaluation) bool { return !r.keeps(p.Step, evalEvery, evalEvery) }))
	for _, point := range record.Points {
		if err := point.Check(r.path); err != nil {
			return thinned{}, err
		}
	}
	return t, nil
}

// movingAverage is the mean of g_e over the fewest last rows that span the window, or over all steps so far.
func movingAverage(rows []logRow) float64 {
	end, sum, i := rows[len(rows)-1].Step, 0.0, len(rows)-1
	for ; i > 0 && end-rows[i].Step < movingWindow; i-- {
		sum += rows[i].GradSqMean * float64(rows[i].Step-rows[i-1].Step)
	}
	return sum / float64(end-rows[i].Step)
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
