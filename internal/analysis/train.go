package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"genbound/internal/store"
	"genbound/internal/stored"
	"genbound/internal/train"
)

// The runs of `genbound train`.

func init() {
	reporters["train"] = reporter{
		read: func(l loader, groups [][]*stored.Saved) ([]*experiment, error) {
			experiments, err := readExperiments(l, groups, reading.read, (*experiment).average)
			l.certifyBest(experiments)
			return experiments, err
		},
		tables: func(r *Report) {
			r.Tables = []Table{r.overview()}
			r.addCertificates()
		},
		panels: plotting.trainPanels, subject: "Accuracy, gradients and bounds", hasBounds: true,
	}
}

// trainSettings are those of a run of train.
func trainSettings(run *stored.Saved) *train.Command { return run.Settings.Command.(*train.Command) }

// thinned is what a report keeps of a run.
type thinned struct {
	*record
	moving map[int64]float64 // g_e, by step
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

func (e *experiment) average(runs []thinned) error {
	var records []*record
	for _, run := range runs {
		records, e.runs = append(records, run.record), append(e.runs, run.Saved)
	}
	steps := commonSteps(records)
	if !e.curves {
		steps = steps[max(0, len(steps)-1):]
	}
	tables, err := tablesAt(records, e.given, steps)
	if err != nil {
		return err
	}
	e.Final = tables[len(tables)-1]
	e.step = *e.Final.Step
	e.describe()
	if remark := speedupRemark(e.runs[0]); remark != "" {
		e.Final.Notes = append(e.Final.Notes, strings.TrimSuffix(remark, "."))
	}
	for _, run := range records {
		e.logged, e.Final.Notes = append(e.logged, run.Columns...), appendNew(e.Final.Notes, run.Summary.Notes)
		if last := run.Points[len(run.Points)-1].Step; run.Summary.Status != store.Finished || last != e.step {
			e.Final.Notes = append(e.Final.Notes, fmt.Sprintf("%q has the status %s, and was last evaluated at step %d",
				run.Path, run.Summary.Status, last))
		}
	}

	mean := func(name string, step int64, figure func(thinned) (float64, bool)) {
		var values []float64
		for _, run := range runs {
			if value, found := figure(run); found {
				values = append(values, value)
			}
		}
		if len(values) == len(runs) && step <= *e.Final.Step {
			value, standardError := meanAndError(values)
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
	for _, column := range e.columns {
		if isNew := e.find(column).points == nil && boundOf(column) == nil && column != certified; isNew {
			for _, step := range steps {
				mean(column, step, func(run thinned) (float64, bool) {
					p, _ := run.PointAt(step)
					value, found := p.Asked[column]
					return value, found
				})
			}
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
				e.add(entry.Name, point{float64(*table.Step), float64(*entry.Value), entry.Error,
					entry.condition}).bound = last
			}
		}
	}
	e.certify(records, steps)
	return nil
}
