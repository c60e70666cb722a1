package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"genbound/bounds"
	"genbound/internal/network"
	"genbound/internal/store"
)

// seeds are the runs of one experiment, at a step where all of them were evaluated.
type seeds struct {
	bounds.Run
	runs   []*record
	points []evaluation // one for each run
}

// ForRuns makes a table for each experiment among the runs, at the last step where all its seeds were
// evaluated. A path is a run's folder, or a folder of them.
func ForRuns(paths []string, given bounds.Constants, warn func(string)) (tables []*BoundTable, err error) {
	folders, err := store.Find(paths, warn)
	if err != nil {
		return nil, err
	}
	experiments, err := loader{given: given}.load(folders)
	if err != nil {
		return nil, err
	}
	for _, e := range experiments {
		tables = append(tables, e.Final)
	}
	if unused := given.Unused(); len(unused) > 0 {
		return nil, fmt.Errorf("--%s enters no bound of these runs; drop it, or give constants without run folders",
			unused[0])
	}
	return tables, nil
}

func commonSteps(runs []*record) (steps []int64) {
	for _, candidate := range runs[0].Points {
		if len(pointsAt(runs, candidate.Step)) == len(runs) {
			steps = append(steps, candidate.Step)
		}
	}
	return steps
}

func tablesAt(runs []*record, given bounds.Constants, steps []int64) (tables []*BoundTable, err error) {
	if len(steps) == 0 {
		return nil, fmt.Errorf("%s and the other seeds have no evaluated step in common", runs[0].Path)
	}
	s := trainSettings(runs[0].Saved)
	e := &seeds{runs: runs, Run: bounds.Run{
		Setting: s.Bounds(), Method: s.Method, Premises: worstPremises(runs), Given: given,
		FirstRate: s.RateAt(1), ProbesAll: s.ProbesAll(), Beta: s.Beta, Lambda: s.WeightDecay,
		BoundedObjective: s.Objective == "bounded", StartsAtPrior: s.Init == "prior", Averaged: s.Average != "off",
		Augmented: s.Augment != "",
	}}
	e.Kink = sync.OnceValue(func() string {
		model, err := network.New(runs[0].Spec())
		if err != nil {
			return fmt.Sprintf("a layer that this genbound does not know (%v)", err)
		}
		return model.Graph().Kink()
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
func (e *seeds) advance(step int64) error {
	e.points, e.Totals = pointsAt(e.runs, step), bounds.NewTotals(e.Setting)
	for i, point := range e.points {
		if err := point.Check(e.runs[i].Path); err != nil {
			return err
		}
		for name := range e.Totals {
			sum, recorded := point.Totals[name]
			e.Totals[name] += sum / float64(len(e.points))
			if !recorded {
				delete(e.Totals, name)
			}
		}
		e.LargestNorm = max(e.LargestNorm, point.MaxNorm)
	}
	for s := trainSettings(e.runs[0].Saved); e.Steps < step; {
		e.Steps++
		rate := s.RateAt(e.Steps)
		a := bounds.A(rate, s.SigmaAt(e.Steps))
		e.RateVaries = e.RateVaries || rate != e.FirstRate
		e.Time, e.ASum, e.LargestA = e.Time+rate, e.ASum+a, max(e.LargestA, a)
	}
	e.Audit = e.worstAudit()
	return nil
}

func (e *seeds) overSeeds(figure func(evaluation) float64) (mean float64, standardError *float64) {
	var values []float64
	for _, point := range e.points {
		values = append(values, figure(point))
	}
	return meanAndError(values)
}

// meanAndError is the mean over seeds and its standard error, which one seed or an infinite mean lacks.
func meanAndError(values []float64) (mean float64, standardError *float64) {
	if mean = stat.Mean(values, nil); len(values) < 2 || math.IsInf(mean, 0) {
		return mean, nil
	}
	return mean, new(stat.StdErr(stat.StdDev(values, nil), float64(len(values))))
}

func pointsAt(runs []*record, step int64) (points []evaluation) {
	for _, run := range runs {
		if point, found := run.PointAt(step); found {
			points = append(points, point)
		}
	}
	return points
}

func (e *seeds) table() *BoundTable {
	t := newTable(e.Evaluate)
	gap, gapError := e.overSeeds(func(p evaluation) float64 { return p.Gap })
	t.Step, t.Gap, t.GapError = new(e.Steps), &gap, gapError
	for _, run := range e.runs {
		t.Runs = append(t.Runs, run.Path)
	}
	for _, bound := range bounds.Logged(e.Setting) {
		entry := t.Find(bound)
		mean, sumError := e.overSeeds(func(p evaluation) float64 { return p.Totals[bound.Sums[0].Name] })
		switch {
		case sumError == nil || entry.Value == nil || math.IsInf(float64(*entry.Value), 1):
		case bound.Sums[0].Latest:
			entry.Error = sumError
		default: // the root of a mean sum S has the standard error value·SE(S)/(2S)
			entry.Error = new(float64(*entry.Value) * (*sumError / max(2*mean, math.SmallestNonzeroFloat64)))
		}
		// The seeds may agree by chance.
		if bound.Error != nil && entry.Value != nil && !math.IsInf(float64(*entry.Value), 1) {
			own, _ := e.overSeeds(func(p evaluation) float64 { return bound.Error(e.Setting, p.Totals) })
			if own /= math.Sqrt(float64(len(e.runs))); !math.IsInf(own, 1) {
				entry.Error = new(max(own, *cmp.Or(entry.Error, &own)))
			}
		}
	}
	return t
}

// worstPremises are those of the worst seed, since each has other examples.
func worstPremises(runs []*record) bounds.Premises {
	return slices.MaxFunc(runs, func(a, b *record) int {
		return a.Premises().ForBounds().Condition.Rank() - b.Premises().ForBounds().Condition.Rank()
	}).Premises()
}

// worstAudit is that of the worst seed. No seed is dropped for it.
func (e *seeds) worstAudit() bounds.Audit {
	worst := slices.MaxFunc(e.points, func(a, b evaluation) int {
		return a.Condition.Rank() - b.Condition.Rank()
	}).Condition
	if worst == bounds.Holds {
		return bounds.Audit{Condition: worst}
	}
	run := e.runs[slices.IndexFunc(e.points, func(p evaluation) bool { return p.Condition == worst })]
	reason := "its condition is " + string(worst)
	for _, recorded := range run.Summary.Bounds {
		if recorded.Column == bounds.Audited().Column && recorded.Condition == worst {
			reason = recorded.Reason
		}
	}
	if len(e.runs) > 1 && reason != run.Premises().ForBounds().Reason {
		reason = fmt.Sprintf("with seed %d, %s", run.Settings.Seed, reason)
	}
	return bounds.Audit{Condition: worst, Reason: reason}
}
