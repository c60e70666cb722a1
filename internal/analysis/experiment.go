package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/stored"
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
	bound  *Entry // at the last point; nil for other quantities
}

type point struct {
	x, value      float64
	standardError *float64
	standing      bounds.Condition // of a bound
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
	loader
	Label string
	Notes []string
	Final *BoundTable // nil for margin runs

	step       int64 // the last
	isUnderWay bool
	divergence string       // which seed diverged and when, if one did. The experiment then has no final figures
	logged     []string     // the columns of its logs
	marks      [][]epochRow // for each margin run
	runs       []*stored.Saved
	values     config.Values
	certifying []*record // its runs, if they have certificates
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

// describe needs the runs and the last step.
func (e *experiment) describe() {
	first := e.runs[0]
	e.values = first.Settings.Experiment()
	maps.Copy(e.values, first.Settings.Paths())
	e.values["data"] = cmp.Or(first.Summary.Data.Name, filepath.Base(first.Settings.Data))
	e.values[weightsKey] = fmt.Sprint(first.Summary.Model.Weights)
	if slices.ContainsFunc(e.runs, func(h *stored.Saved) bool { return h.Reached() != first.Reached() }) {
		e.note("its seeds have different lengths, and all are taken to %s %d", first.Settings.Unit(), e.step)
	}
}

// theorem names the paper's bound, or the certificate of a run that has no such bound.
func (e *experiment) theorem() string {
	switch {
	case e.certifying != nil && !e.certifying[0].Terms.Command.Bounds().HasBounds():
		return certified
	case e.Final == nil || len(e.Final.Entries) == 0:
		return ""
	}
	return e.Final.Find(bounds.Audited()).Name
}

// leastValid names the least of the logged bounds whose assumptions are met at the end, or is empty.
func (e *experiment) leastValid() (name string) {
	var least *Entry
	for _, s := range e.quantities {
		if b := s.bound; b != nil && b.bound != nil && b.bound.Column != "" && b.condition == bounds.Holds &&
			(least == nil || *b.Value < *least.Value) {
			least, name = b, s.name
		}
	}
	return name
}

// appendNew adds the notes that are not there yet.
func appendNew(notes, more []string) []string {
	for _, note := range more {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func speedupRemark(run *stored.Saved) string {
	k := run.Settings.StandsFor()
	if k == 1 {
		return ""
	}
	return fmt.Sprintf("With --speedup %d, each step taken stands for %[1]d; conditions are judged for the steps "+
		"taken.", k)
}
