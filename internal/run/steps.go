package run

import (
	"context"
	"fmt"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/dataset"
	"genbound/internal/runfolder"
	"genbound/sgld"
)

// steps is the loop of `genbound train`.
type steps struct {
	*sgld.Trainer
	run         *Run
	columns     runfolder.Columns[runfolder.StepRow]
	examples    []runfolder.Example // if examples.csv is wanted
	last        *runfolder.StepRow
	assumptions runfolder.Assumptions
}

func newSteps(r *Run, initial graph.Weights, data *dataset.Prepared) (loop, error) {
	if r.Settings.InitIsFile() {
		r.note("the initial weights came from a file, and the bounds hold only if they do not depend on the training examples")
	}
	if data.FromData {
		r.note("the normalisation was computed from the training file, but the bounds assume that it does not " +
			"depend on the training examples; --normalize unit does not")
	}
	var layers []string
	for _, pair := range r.Model.Plan().Weights {
		if r.Settings.LayerNorms {
			layers = append(layers, pair.Layer.Name)
		}
	}
	trainer, err := sgld.New(r.Device, r.Model, initial, data.Train, data.Test, r.Settings.Training())
	assumptions := runfolder.Assume(r.Settings, r.summary.Data)
	s := &steps{Trainer: trainer, run: r, columns: runfolder.StepColumns(r.Settings.Bounds(), layers, assumptions),
		assumptions: assumptions}
	if r.Settings.Examples {
		for i, index := range data.Subset {
			s.examples = append(s.examples,
				runfolder.Example{Index: index, OriginalLabel: int(data.Train.CleanLabels[i]), UsedLabel: int(data.Train.Labels[i])})
		}
	}
	return s, err
}

func (s *steps) header() []string { return s.columns.Names() }

func (s *steps) train(ctx context.Context, pause func(step int64, figures string)) error {
	var figures string
	r := s.run
	return s.Run(ctx, sgld.Observer{
		Row: func(plain sgld.Row) error {
			row := runfolder.StepRow{Row: plain, Totals: s.Totals()}
			row.Audit = s.assumptions.Lower(row.Audit)
			if row.Audit.Condition == bounds.Violated && (s.last == nil || s.last.Audit.Condition != bounds.Violated) {
				name := bounds.Audited().NameFor(r.Settings.Bounds(), r.Settings.Method)
				r.Warn(fmt.Sprintf("the condition of %s is violated: %s", name, row.Audit.Reason))
			}
			if s.last = &row; row.Evaluation != nil {
				leading := runfolder.Leading(s.bounds(row))
				figures = fmt.Sprintf("accuracy %.3f, %s %s", row.Evaluation.TrainAccuracy, leading.Name, leading.Value.Short())
				if leading.Condition != bounds.Holds {
					figures += fmt.Sprintf(" (condition %s)", leading.Condition)
				}
			}
			return r.folder.Append(row.Step, s.columns.Cells(row), row.Evaluation != nil)
		},
		Save:     func(step int64) error { return r.saveWeights(fmt.Sprint("-", step), nil) },
		Progress: func(step int64) { pause(step, figures) },
	})
}

func (s *steps) saveResults() error {
	if err := s.run.saveWeights("", nil); err != nil || s.examples == nil {
		return err
	}
	return s.run.folder.WriteExamples(s.examples, s.ExampleSums())
}

func (s *steps) summarise(summary *runfolder.Summary) {
	summary.Last, summary.Bounds = s.columns.Figures(*s.last), s.bounds(*s.last)
}

func (s *steps) bounds(row runfolder.StepRow) []runfolder.Bound {
	return row.Bounds(s.run.Settings.Bounds(), s.run.Settings.Method, s.assumptions)
}
