package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"genbound/bounds"
	"genbound/internal/boundtable"
	"genbound/internal/config"
	"genbound/internal/runfolder"
)

// The quantities other than bounds, by their names in the tables.
const (
	trainAccuracy = "train_acc"
	testAccuracy  = "test_acc"
	cleanAccuracy = "test_acc_clean"
	gap           = "gen_error"
	gradient      = "grad_sq_mean_moving"
)

const (
	// movingWindow is the number of steps over which g_e is averaged, as in the paper.
	movingWindow = 100
	// curvePoints is about the most that a curve keeps. A printed panel resolves no more.
	curvePoints = 400
)

// series is one quantity, averaged over seeds, against the step or a setting.
type series struct {
	name   string
	points []point
	bound  *boundtable.Entry // at the last point; nil for other quantities
}

type point struct {
	x, value      float64
	standardError *float64
	standing      bounds.Standing // of a bound
}

// quantities are the five that are no bounds, and then the bounds, the paper's first.
type quantities []*series

func (q quantities) find(name string) *series {
	if i := slices.IndexFunc(q, func(s *series) bool { return s.name == name }); i >= 0 {
		return q[i]
	}
	return &series{name: name}
}

func (q *quantities) add(name string, p point) *series {
	s := q.find(name)
	if s.points = append(s.points, p); len(s.points) == 1 {
		*q = append(*q, s)
	}
	return s
}

// experiment is the seeds of one setting, up to the last step at which all of them were evaluated.
type experiment struct {
	Label string
	Notes []string
	Final *boundtable.Table // nil for margin runs

	step   int64               // the last
	marks  [][]runfolder.Epoch // for each margin run
	runs   []*runfolder.Header
	values config.Values
	quantities
}

func (e *experiment) Seeds() (seeds []int64) {
	for _, run := range e.runs {
		seeds = append(seeds, run.Settings.Seed)
	}
	return seeds
}

func (e *experiment) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

// reading is a run to read, thinned for a curve that ends at the horizon.
type reading struct {
	*experiment
	path    string
	horizon int64
}

// thinned is what a report keeps of a run.
type thinned struct {
	*runfolder.Record
	moving map[int64]float64 // g_e, by step
}

// keeps reports whether a curve has a point at a step, among those that come every so many. The last
// step that all seeds share is among the final multiples of near.
func (r reading) keeps(step, every, near int64) bool {
	stride := every * max(1, (r.horizon/every+curvePoints-1)/curvePoints)
	isNearEnd := step == r.horizon || step%near == 0 && step >= r.horizon-near
	return step <= r.horizon && (step%stride == 0 || isNearEnd)
}

func readExperiments[Run any](r *Report, groups [][]*runfolder.Header, read func(reading) (Run, error), average func(*experiment, []Run) error) error {
	var readings []reading
	for _, group := range groups {
		readings = append(readings, choose(group)...)
	}
	runs, errs := inParallel(readings, read)
	var ready []Run
	for i, reading := range readings {
		if errs[i] != nil {
			r.leaveOut(errs[i])
		} else {
			ready = append(ready, runs[i])
		}
		if isLast := i == len(readings)-1 || readings[i+1].experiment != reading.experiment; isLast && ready != nil {
			if err := average(reading.experiment, ready); err != nil {
				return err
			}
			r.experiments, ready = append(r.experiments, reading.experiment), nil
		}
	}
	return nil
}

// choose leaves out the seeds that are under way, if others have finished. That does not depend on how
// they turn out. A seed that diverged stays, and ends the curves: to drop it would bias the mean.
func choose(group []*runfolder.Header) (readings []reading) {
	slices.SortStableFunc(group, func(a, b *runfolder.Header) int { return cmp.Compare(a.Settings.Seed, b.Settings.Seed) })
	anyFinished := slices.ContainsFunc(group, func(h *runfolder.Header) bool { return h.Summary.Status == runfolder.Finished })
	e, horizon := &experiment{}, int64(math.MaxInt64)
	group = slices.DeleteFunc(group, func(run *runfolder.Header) bool {
		status, reached := run.Summary.Status, run.Reached()
		switch {
		case status == runfolder.Finished:
		case anyFinished && status != runfolder.Diverged && status != runfolder.Stuck:
			e.note("seed %d is left out until it finishes; it is %s at %s %d of %d", run.Settings.Seed, status, run.Settings.Unit(), reached, run.Settings.Steps)
			return true
		default:
			e.note("seed %d is %s at %s %d of %d", run.Settings.Seed, status, run.Settings.Unit(), reached, run.Settings.Steps)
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
	record, err := runfolder.Read(r.path)
	if err != nil {
		return thinned{}, err
	}
	t, evalEvery := thinned{record, map[int64]float64{}}, record.Settings.EvalEvery
	for i, row := range record.Rows {
		if row.Step > 0 && r.keeps(row.Step, record.Settings.LogEvery, evalEvery) {
			t.moving[row.Step] = movingAverage(record.Rows[:i+1])
		}
	}
	// The clone lets go of the long slice.
	record.Rows, record.Points = nil, slices.Clone(slices.DeleteFunc(record.Points, func(p runfolder.Point) bool { return !r.keeps(p.Step, evalEvery, evalEvery) }))
	for _, point := range record.Points {
		if err := point.Check(r.path); err != nil {
			return thinned{}, err
		}
	}
	return t, nil
}

// movingAverage is the mean of g_e over the fewest last rows that span the window, or over all steps so far.
func movingAverage(rows []runfolder.Row) float64 {
	end, sum, i := rows[len(rows)-1].Step, 0.0, len(rows)-1
	for ; i > 0 && end-rows[i].Step < movingWindow; i-- {
		sum += rows[i].GradSqMean * float64(rows[i].Step-rows[i-1].Step)
	}
	return sum / float64(end-rows[i].Step)
}

// describe needs the runs and the last step.
func (e *experiment) describe() {
	first := e.runs[0]
	e.values = first.Settings.Experiment()
	e.values["data"] = cmp.Or(first.Summary.Data.Name, filepath.Base(first.Settings.Data))
	if slices.ContainsFunc(e.runs, func(h *runfolder.Header) bool { return h.Reached() != first.Reached() }) {
		e.note("its seeds have different lengths, and all are taken to %s %d", first.Settings.Unit(), e.step)
	}
}

// theorem names the paper's bound, if there is one.
func (e *experiment) theorem() string {
	if e.Final == nil {
		return ""
	}
	return e.Final.Find(bounds.Audited()).Name
}

func (e *experiment) average(runs []thinned) error {
	var records []*runfolder.Record
	for _, run := range runs {
		records, e.runs = append(records, run.Record), append(e.runs, &run.Header)
	}
	tables, err := boundtable.Along(records)
	if err != nil {
		return err
	}
	e.Final = tables[len(tables)-1]
	e.step = *e.Final.Step
	e.describe()

	mean := func(name string, step int64, figure func(thinned) (float64, bool)) {
		var values []float64
		for _, run := range runs {
			if value, found := figure(run); found {
				values = append(values, value)
			}
		}
		if len(values) == len(runs) && step <= *e.Final.Step {
			value, standardError := boundtable.MeanAndError(values)
			e.add(name, point{x: float64(step), value: value, standardError: standardError})
		}
	}
	for _, table := range tables {
		for i, name := range []string{trainAccuracy, testAccuracy, cleanAccuracy, gap} {
			mean(name, *table.Step, func(run thinned) (float64, bool) {
				p, found := run.PointAt(*table.Step)
				return []float64{p.TrainAccuracy, p.TestAccuracy, p.CleanTestAccuracy, p.Gap}[i], found
			})
		}
	}
	for _, step := range slices.Sorted(maps.Keys(runs[0].moving)) {
		mean(gradient, step, func(run thinned) (float64, bool) {
			value, found := run.moving[step]
			return value, found
		})
	}
	for _, table := range tables {
		for i, entry := range table.Entries {
			if last := e.Final.Entries[i]; entry.Value != nil && last.Value != nil {
				e.add(entry.Name, point{float64(*table.Step), float64(*entry.Value), entry.Error, entry.Assumptions}).bound = last
			}
		}
	}
	return nil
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
