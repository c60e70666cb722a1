package boundtable

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/runfolder"
)

// experiment is the seeds of one setting, at a step where all of them were evaluated.
type experiment struct {
	*Table
	runs     []*runfolder.Record
	points   []runfolder.Point // one for each run
	settings *config.Train
	given    Constants
	kink     func() string // what keeps the model from being smooth, if anything

	sums        bounds.Sums // the mean over the seeds
	largestNorm float64     // seen by any seed, before clipping

	// Σγ, Σa and max a over the steps so far. The schedule gives them exactly, whatever a spreadsheet did to the log.
	scheduled            int64
	time, aSum, largestA float64
}

// Along makes a table for each step at which all the seeds of one experiment have a point.
func Along(runs []*runfolder.Record) ([]*Table, error) {
	return tablesAt(runs, NewConstants(nil), commonSteps(runs))
}

func commonSteps(runs []*runfolder.Record) (steps []int64) {
	for _, candidate := range runs[0].Points {
		if len(pointsAt(runs, candidate.Step)) == len(runs) {
			steps = append(steps, candidate.Step)
		}
	}
	return steps
}

func tablesAt(runs []*runfolder.Record, given Constants, steps []int64) (tables []*Table, err error) {
	if len(steps) == 0 {
		return nil, fmt.Errorf("%s and the other seeds have no evaluated step in common", runs[0].Path)
	}
	e := &experiment{runs: runs, settings: runs[0].Settings, given: given}
	e.kink = sync.OnceValue(func() string {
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
		tables = append(tables, e.fill())
	}
	return tables, nil
}

// advance starts a new table at a later step.
func (e *experiment) advance(step int64) error {
	e.Table, e.points = &Table{Step: &step}, pointsAt(e.runs, step)
	var sums []bounds.Sums
	for i, run := range e.runs {
		point := e.points[i]
		if err := point.Check(run.Path); err != nil {
			return err
		}
		e.Runs, sums, e.largestNorm = append(e.Runs, run.Path), append(sums, point.Sums), max(e.largestNorm, point.MaxNorm)
	}
	for e.scheduled < step {
		e.scheduled++
		rate := e.settings.RateAt(e.scheduled)
		a := bounds.A(rate, e.settings.SigmaAt(e.scheduled))
		e.time, e.aSum, e.largestA = e.time+rate, e.aSum+a, max(e.largestA, a)
	}
	gap, gapError := e.overSeeds(func(p runfolder.Point) float64 { return p.Gap })
	e.sums, e.Gap, e.GapError = bounds.Mean(sums...), &gap, gapError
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

// addRoot adds a bound that goes as the root of a mean sum S, and so has the standard error value·SE(S)/(2S).
func (e *experiment) addRoot(name string, value float64, sum func(bounds.Sums) float64) *Entry {
	entry := e.add(name, value, 1)
	mean, sumError := e.overSeeds(func(p runfolder.Point) float64 { return sum(p.Sums) })
	if sumError != nil && !math.IsInf(value, 1) {
		entry.Error = new(value * (*sumError / max(2*mean, math.SmallestNonzeroFloat64)))
	}
	return entry
}

func pointsAt(runs []*runfolder.Record, step int64) (points []runfolder.Point) {
	for _, run := range runs {
		if point, found := run.PointAt(step); found {
			points = append(points, point)
		}
	}
	return points
}

func (e *experiment) fill() *Table {
	e.addLogged()
	if e.settings.Method != "langevin" || e.settings.Laplace() {
		e.leaveOut("it is for Langevin dynamics with Gaussian noise", mouName, pensiaName, theorem15Name, theorem39Name)
	} else {
		e.addMou(int(e.settings.N), int(e.settings.Batch), e.lipschitz(), e.aSum, e.largestA, 1)
		e.addPensia(int(e.settings.N), e.lipschitz(), e.aSum, 1)
		e.addRegularised()
	}
	e.leaveOut("it bounds the gap of a convex loss, not of the 0/1 loss; the calculator has it", hardtName)

	verdict := e.runs[0].Assumptions()
	for _, entry := range e.Entries {
		if entry.Value != nil && verdict.Condition != bounds.Holds {
			entry.lower(standingOf[verdict.Condition], "%s", verdict.Reason)
		}
	}
	return e.Table
}

// addLogged adds the three bounds of steps.csv.
func (e *experiment) addLogged() {
	setting := e.settings.Bounds()
	var paper *Entry
	if slices.ContainsFunc(e.points, func(p runfolder.Point) bool { return p.Condition == bounds.NoFormula }) {
		e.leaveOut("with Laplace noise and mini-batches it needs a constant σ", e.settings.Theorem())
	} else {
		paper = e.addRoot(e.settings.Theorem(), setting.Paper(e.sums), func(s bounds.Sums) float64 { return s.Term })
		e.auditPaper(paper)
	}
	e.addRoot("variance bound", setting.Variance(e.sums), func(s bounds.Sums) float64 { return s.Variance })
	mixture := e.addRoot("mixture bound", setting.Mixture(e.sums), func(s bounds.Sums) float64 { return s.Mixture })

	if setting.Batch == setting.N { // none of them has an L
		return
	}
	if paper != nil {
		paper.show(e.ownLipschitz())
	}
	switch {
	case setting.Laplace:
	case e.settings.ProbesAll():
		mixture.Source = "each step's largest norm over all examples"
	case setting.Clip > 0:
		mixture.show(e.ownLipschitz())
	}
}

// standingOf names a condition that falls short.
var standingOf = map[bounds.Condition]Standing{bounds.Violated: NotMet, bounds.Unchecked: NotCheckable}

// auditPaper gives the entry the worst standing among the seeds. No seed is dropped for it.
func (e *experiment) auditPaper(entry *Entry) {
	for _, condition := range []bounds.Condition{bounds.Violated, bounds.Unchecked} {
		first := slices.IndexFunc(e.points, func(p runfolder.Point) bool { return p.Condition == condition })
		if first < 0 {
			continue
		}
		reason := "its condition is " + string(condition)
		if recorded := e.runs[first].Summary.Bounds; len(recorded) > 0 && recorded[0].Condition == condition {
			reason = recorded[0].Reason
		}
		if len(e.runs) > 1 && reason != e.runs[first].Assumptions().Reason {
			reason = fmt.Sprintf("with seed %d, %s", e.runs[first].Settings.Seed, reason)
		}
		entry.lower(standingOf[condition], "%s", reason)
		return
	}
}

// ownLipschitz is the L that the runs themselves supply.
func (e *experiment) ownLipschitz() lipschitz {
	if e.settings.Clip > 0 {
		return lipschitz{value: e.settings.Clip, source: "clipping", standing: Met}
	}
	return lipschitz{e.largestNorm, "largest norm seen", NotCheckable, "the largest norm seen is only a lower bound on L"}
}

// lipschitz is the user's L, unless clipping proves a smaller one.
func (e *experiment) lipschitz() lipschitz {
	value, isGiven := e.given.get("lipschitz")
	switch own := e.ownLipschitz(); {
	case !isGiven || own.standing == Met && own.value <= value:
		return own
	case !bounds.Within(e.largestNorm, value):
		return lipschitz{value, "given", NotMet, fmt.Sprintf("a gradient of norm %.4g was seen, above the given L", e.largestNorm)}
	}
	return lipschitz{value, "given", NotCheckable, "no gradient seen was above the given L, but one elsewhere might be"}
}

// addRegularised adds Theorems 15 and 39.
func (e *experiment) addRegularised() {
	s := e.settings
	if s.Beta == 0 || s.WeightDecay == 0 {
		e.leaveOut("it is for runs with --beta and --weight-decay", theorem15Name, theorem39Name)
		return
	}
	dynamics := bounds.Langevin{N: int(s.N), Beta: s.Beta, Lambda: s.WeightDecay, C: 1, Time: e.time}
	for _, l := range []*lipschitz{new(e.lipschitz()), nil} {
		entry := e.addLangevin(dynamics, l, &discrete{*e.Step, s.RateAt(1)}, e.given)
		entry.require(s.Objective == "bounded", "it needs --objective bounded")
		entry.require(s.Init == "prior", "it needs --init prior")
		entry.require(s.Batch == s.N, "it needs full batches")
		entry.require(s.RateAt(max(*e.Step, 1)) == s.RateAt(1), "it needs a constant step size")
		entry.require(s.Average == "off", "it is for the last point of the path, not an average")
		entry.require(s.Clip == 0, "clipped gradients are not the objective's")
		entry.require(e.kink() == "", "the network is not smooth, because of %s", e.kink())
		entry.lower(NotCheckable, "a run cannot show that its objective is Lipschitz and smooth everywhere")
	}
}
