package boundtable

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/runfolder"
)

// experiment is the seeds of one setting, at a step where all of them were evaluated.
type experiment struct {
	bounds.Run
	runs   []*runfolder.Record
	points []runfolder.Point // one for each run
}

// Along makes a table for each step at which all the seeds of one experiment have a point.
func Along(runs []*runfolder.Record) ([]*Table, error) {
	return tablesAt(runs, bounds.NewConstants(nil), commonSteps(runs))
}

func commonSteps(runs []*runfolder.Record) (steps []int64) {
	for _, candidate := range runs[0].Points {
		if len(pointsAt(runs, candidate.Step)) == len(runs) {
			steps = append(steps, candidate.Step)
		}
	}
	return steps
}

func tablesAt(runs []*runfolder.Record, given bounds.Constants, steps []int64) (tables []*Table, err error) {
	if len(steps) == 0 {
		return nil, fmt.Errorf("%s and the other seeds have no evaluated step in common", runs[0].Path)
	}
	s := runs[0].Settings
	e := &experiment{runs: runs, Run: bounds.Run{
		Setting: s.Bounds(), Method: s.Method, Assumptions: runs[0].Assumptions().Audit, Given: given,
		FirstRate: s.RateAt(1), LastRate: s.RateAt(1), ProbesAll: s.ProbesAll(), Beta: s.Beta, Lambda: s.WeightDecay,
		BoundedObjective: s.Objective == "bounded", StartsAtPrior: s.Init == "prior", Averaged: s.Average != "off",
	}}
	e.Kink = sync.OnceValue(func() string {
		model, err := graph.New(runs[0].Summary.Spec())
		if err != nil {
			return fmt.Sprintf("a layer that this genbound does not know (%v)", err)
		}
		return model.Network().Kink()
	})
	for _, step := range steps {
		if err := e.advance(step); err != nil {
			return nil, err
		}
		tables = append(tables, e.table())
	}
	return tables, nil
}

// advance goes on to a later step.
func (e *experiment) advance(step int64) error {
	e.points, e.Totals = pointsAt(e.runs, step), bounds.NewTotals()
	for i, point := range e.points {
		if err := point.Check(e.runs[i].Path); err != nil {
			return err
		}
		for name := range e.Totals {
			sum, recorded := point.Totals[name]
			if e.Totals[name] += sum / float64(len(e.points)); !recorded {
				delete(e.Totals, name)
			}
		}
		e.LargestNorm = max(e.LargestNorm, point.MaxNorm)
	}
	for s := e.runs[0].Settings; e.Steps < step; {
		e.Steps++
		e.LastRate = s.RateAt(e.Steps)
		a := bounds.A(e.LastRate, s.SigmaAt(e.Steps))
		e.Time, e.ASum, e.LargestA = e.Time+e.LastRate, e.ASum+a, max(e.LargestA, a)
	}
	e.Audit = e.worstAudit()
	return nil
}

func (e *experiment) overSeeds(figure func(runfolder.Point) float64) (mean float64, standardError *float64) {
	var values []float64
	for _, point := range e.points {
		values = append(values, figure(point))
	}
	return MeanAndError(values)
}

// MeanAndError is the mean over seeds and its standard error, which one seed or an infinite mean lacks.
func MeanAndError(values []float64) (mean float64, standardError *float64) {
	if mean = stat.Mean(values, nil); len(values) < 2 || math.IsInf(mean, 0) {
		return mean, nil
	}
	return mean, new(stat.StdErr(stat.StdDev(values, nil), float64(len(values))))
}

func pointsAt(runs []*runfolder.Record, step int64) (points []runfolder.Point) {
	for _, run := range runs {
		if point, found := run.PointAt(step); found {
			points = append(points, point)
		}
	}
	return points
}

func (e *experiment) table() *Table {
	t := newTable(e.Evaluate)
	gap, gapError := e.overSeeds(func(p runfolder.Point) float64 { return p.Gap })
	t.Step, t.Gap, t.GapError = new(e.Steps), &gap, gapError
	for _, run := range e.runs {
		t.Runs = append(t.Runs, run.Path)
	}
	for _, bound := range bounds.Logged() { // the root of a mean sum S has the standard error value·SE(S)/(2S)
		entry := t.Find(bound)
		mean, sumError := e.overSeeds(func(p runfolder.Point) float64 { return p.Totals[bound.Sums[0].Name] })
		if sumError != nil && entry.Value != nil && !math.IsInf(float64(*entry.Value), 1) {
			entry.Error = new(float64(*entry.Value) * (*sumError / max(2*mean, math.SmallestNonzeroFloat64)))
		}
	}
	return t
}

// worstAudit is that of the worst seed. No seed is dropped for it.
func (e *experiment) worstAudit() bounds.Audit {
	for _, condition := range []bounds.Condition{bounds.NoFormula, bounds.Violated, bounds.Unchecked} {
		first := slices.IndexFunc(e.points, func(p runfolder.Point) bool { return p.Condition == condition })
		if first < 0 {
			continue
		}
		reason := "its condition is " + string(condition)
		for _, recorded := range e.runs[first].Summary.Bounds {
			if recorded.Column == bounds.Audited().Column && recorded.Condition == condition {
				reason = recorded.Reason
			}
		}
		if len(e.runs) > 1 && reason != e.runs[first].Assumptions().Reason {
			reason = fmt.Sprintf("with seed %d, %s", e.runs[first].Settings.Seed, reason)
		}
		return bounds.Audit{Condition: condition, Reason: reason}
	}
	return bounds.Audit{Condition: bounds.Holds}
}
