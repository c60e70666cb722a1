package run

import (
	"context"
	"fmt"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/store"
	"genbound/sgld"
)

// steps is the loop of `genbound train`.
type steps struct {
	*sgld.Trainer
	run         *Run
	columns     store.Columns[stepRow]
	examples    []store.Example // if examples.csv is wanted
	last        *stepRow
	assumptions config.Assumptions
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
		if r.Settings.Train.LayerNorms {
			layers = append(layers, pair.Layer.Name)
		}
	}
	training := r.Settings.Train.Training()
	if r.Settings.Train.Holdout > 0 {
		training.Holdout = &data.Holdout
	}
	if data.TwinOf != nil {
		training.Twins = &sgld.Twins{Examples: data.Twins, Of: data.TwinOf}
	}
	if training.Augment != nil { // the padding is black
		for channel, mean := range data.Mean {
			training.Augment.Fill = append(training.Augment.Fill, float32(-mean/data.Deviation[channel]))
		}
	}
	trainer, err := sgld.New(r.Device, r.Model, initial, data.Train, data.Test, training)
	assumptions := config.Assume(r.Settings, r.summary.Data)
	s := &steps{Trainer: trainer, run: r, columns: stepColumns(r.Settings.Train, layers, assumptions),
		assumptions: assumptions}
	if r.Settings.Train.Examples {
		for i, index := range data.Subset {
			s.examples = append(s.examples,
				store.Example{Index: index, OriginalLabel: int(data.Train.CleanLabels[i]),
					UsedLabel: int(data.Train.Labels[i])})
		}
	}
	return s, err
}

func (s *steps) header() []string { return s.columns.Names() }

func (s *steps) train(ctx context.Context, pause func(step int64, figures string)) error {
	var latest, evaluated stepRow
	r := s.run
	return s.Run(ctx, sgld.Observer{
		Row: func(plain sgld.Row) error {
			row := newStepRow(plain, s.Totals(), r.Settings.Train, s.assumptions)
			if row.Audit.Condition == bounds.Violated && (s.last == nil || s.last.Audit.Condition != bounds.Violated) {
				name := bounds.Audited().NameFor(r.Settings.Train.Bounds(), r.Settings.Train.Method)
				r.Warn(fmt.Sprintf("the condition of %s is violated: %s", name, row.Audit.Reason))
			}
			if c := row.certificate; c != nil && s.last == nil && c.Condition == bounds.Violated {
				r.Warn("the certificate is not valid: " + c.Reason)
			}
			s.last, latest = &row, row
			if row.Evaluation != nil {
				evaluated = row
			}
			return r.folder.Append(row.Step, s.columns.Cells(row), row.Evaluation != nil)
		},
		Save:     func(step int64) error { return r.saveWeights(fmt.Sprint("-", step), nil) },
		Progress: func(step int64) { pause(step, headline(latest, evaluated)) },
	})
}

func (s *steps) saveResults() error {
	if err := s.run.saveWeights("", nil); err != nil || s.examples == nil {
		return err
	}
	for i, sum := range s.ExampleSums() {
		s.examples[i].TermSum, s.examples[i].Steps = sum.Term, sum.Steps
	}
	return s.run.folder.WriteExamples(s.examples)
}

func (s *steps) summarise(summary *store.Summary) {
	summary.Last, summary.Bounds = s.columns.Figures(*s.last), s.last.bounds
	summary.Certificate = s.last.certificate
}
