package run

import (
	"context"
	"fmt"
	"reflect"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/sgld"
)

// steps is the loop of `genbound train`.
type steps struct {
	*sgld.Trainer
	run      *Run
	columns  store.Columns[sgld.Row]
	examples []store.Example // if examples.csv is wanted
	last     *sgld.Row
	warned   bool // that a certificate is not valid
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
	train := r.Settings.Train
	if train.HasCertificate() {
		r.summary.Budget = &store.Budget{PlannedStep: train.Steps, Runs: store.RunsBeside(r.Settings.Out)}
		if saved, _ := config.ReadSavedIfAny(r.Settings.Out); saved != nil {
			r.summary.Budget.Runs = guarantee.BudgetOf(saved).Runs
		}
	}
	training, terms := train.Training(data), guarantee.NewTerms(train, &r.summary)
	training.Premises, training.Choices, training.PaidNats = terms.Premises, terms.Choices(), terms.PaidNats()
	trainer, err := sgld.New(r.Device, r.Model, initial, data.Train, data.Test, training)
	if err != nil {
		return nil, err
	}
	r.summary.Data.Repeats = new(store.Repeats(trainer.Repeats()))
	s := &steps{Trainer: trainer, run: r, columns: stepColumns(train, layers)}
	if train.Examples {
		for i, place := range data.Places {
			s.examples = append(s.examples, store.Example{
				Index: place, OriginalLabel: int(data.Train.CleanLabels[i]), UsedLabel: int(data.Train.Labels[i]),
			})
		}
	}
	return s, nil
}

func (s *steps) header() []string { return s.columns.Names() }

func (s *steps) terms() guarantee.Terms {
	return guarantee.NewTerms(s.run.Settings.Train, &s.run.summary)
}

func (s *steps) weightsName(step int64) string {
	return s.run.Settings.WeightsName(step, s.run.summary.Edition)
}

// resume restates the rows so far, and keeps the network of an earlier end, whose certificate may have been quoted.
func (s *steps) resume(saved *config.Saved) error {
	r := s.run
	if budget := r.summary.Budget; budget != nil {
		budget.PlannedStep = s.Budget().PlannedStep
	}
	if saved == nil || saved.Summary.Data.Repeats == nil || !reflect.DeepEqual(saved.Summary.Budget, r.summary.Budget) {
		if err := s.terms().RestateLog(r.folder); err != nil {
			return err
		}
	}
	if saved == nil || r.summary.Budget == nil || saved.Summary.Status != store.Finished ||
		saved.Reached() == r.Settings.Steps || !saved.HasWeights(store.WeightsFile) {
		return nil
	}
	name := s.weightsName(saved.Reached())
	r.note("the network with which the run had ended before is kept as " + name)
	return r.folder.KeepWeights(name)
}

func (s *steps) train(ctx context.Context, pause func(step int64, figures string)) error {
	var evaluated sgld.Row
	r, setting := s.run, s.run.Settings.Train.Bounds()
	return s.Run(ctx, sgld.Observer{
		Row: func(row sgld.Row) error {
			if setting.HasBounds() && row.Audit.Condition == bounds.Violated &&
				(s.last == nil || s.last.Audit.Condition != bounds.Violated) {
				name := bounds.Audited().NameFor(setting, r.Settings.Train.Method)
				r.Warn(fmt.Sprintf("the condition of %s is violated: %s", name, row.Audit.Reason))
			}
			if c := claimOf(row); c != nil && c.Condition == bounds.Violated && !s.warned {
				r.Warn(fmt.Sprintf("the certificate of step %d is not valid: %s", row.Step, c.Reason))
				s.warned = true
			}
			s.last = &row
			if row.Evaluation != nil {
				evaluated = row
			}
			return r.folder.Append(row.Step, s.columns.Cells(row), row.Evaluation != nil)
		},
		Save: func(step int64) error { return r.saveWeights(s.weightsName(step), nil) },
		Progress: func(step int64) {
			if s.last == nil { // the run was resumed between two rows
				pause(step, "")
				return
			}
			pause(step, headline(setting, *s.last, evaluated))
		},
	})
}

// claimOf is nil for a row without a certificate.
func claimOf(row sgld.Row) *bounds.Claim {
	if row.Evaluation == nil {
		return nil
	}
	return row.Evaluation.Certificate
}

// saveOnStop saves the network that the last row certifies.
func (s *steps) saveOnStop() error {
	if claimOf(*s.last) == nil {
		return nil
	}
	return s.run.saveWeights(store.WeightsFile, nil)
}

func (s *steps) saveResults() error {
	if err := s.run.saveWeights(store.WeightsFile, nil); err != nil || s.examples == nil {
		return err
	}
	for i, sum := range s.ExampleSums() {
		s.examples[i].TermSum, s.examples[i].Squares, s.examples[i].Steps = sum.Term, sum.Squares, sum.Steps
	}
	return s.run.folder.WriteExamples(s.examples)
}

func (s *steps) summarise(summary *store.Summary) {
	summary.Last, summary.Bounds = s.columns.Figures(*s.last), guarantee.Bounds(s.run.Settings.Train.Bounds(), s.last.Bounds)
	if claim := claimOf(*s.last); claim != nil {
		summary.Certificate = s.terms().Certificate(*claim, store.WeightsFile)
	}
}
