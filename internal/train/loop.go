package train

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/checkpoint"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/network"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
	"genbound/sgld"
)

// steps is the loop of `genbound train`.
type steps struct {
	*sgld.Trainer
	checkpoint.Resumable
	run      *run.Run
	command  *Command
	columns  store.Columns[sgld.Row]
	examples []store.Example // if examples.csv is wanted
	last     *sgld.Row
	warned   bool // that a certificate is not valid
}

// Start implements [run.Command].
func (c *Command) Start(r *run.Run, initial network.Weights, data *dataset.Prepared) (run.Loop, error) {
	if r.Settings.InitIsFile() && !c.PretrainedElsewhere {
		r.Note("the initial weights came from a file, and the bounds hold only if they do not depend on the training " +
			"examples; --pretrained-elsewhere vouches for that")
	}
	if data.FromData {
		r.Note("the normalisation was computed from the training file, but the bounds assume that it does not " +
			"depend on the training examples; --normalize unit does not")
	}
	var layers []string
	for _, pair := range r.Model.Plan().Weights {
		if c.LayerNorms {
			layers = append(layers, pair.Layer.Name)
		}
	}
	if c.HasCertificate() {
		r.Summary.Budget = r.Budget()
	}
	training, terms := c.Training(data), guarantee.NewTerms(r.Settings, &r.Summary)
	training.Premises, training.Choices, training.PaidNats = terms.Premises, terms.Choices(), terms.PaidNats()
	trainer, err := sgld.New(r.Device, (*graph.Model)(r.Model), initial, data.Train, data.Test, training)
	if err != nil {
		return nil, err
	}
	r.Summary.Data.Repeats = new(store.Repeats(trainer.Repeats()))
	s := &steps{Trainer: trainer, Resumable: checkpoint.OfTrainer(trainer), run: r, command: c,
		columns: stepColumns(c, layers)}
	if c.Examples {
		for i, place := range data.Places {
			s.examples = append(s.examples, store.Example{
				Index: place, OriginalLabel: int(data.Train.CleanLabels[i]), UsedLabel: int(data.Train.Labels[i]),
			})
		}
	}
	return s, nil
}

func (s *steps) Header() []string { return s.columns.Names() }

func (s *steps) terms() guarantee.Terms {
	return guarantee.NewTerms(s.run.Settings, &s.run.Summary)
}

func (s *steps) weightsName(step int64) string {
	return stored.WeightsName(s.run.Settings, step, s.run.Summary.Edition)
}

// Resume restates the rows so far, and keeps the network of an earlier end, whose certificate may have been quoted.
func (s *steps) Resume(saved *stored.Saved) error {
	r := s.run
	if budget := r.Summary.Budget; budget != nil {
		budget.PlannedStep = s.Budget().PlannedStep
	}
	if saved == nil || saved.Summary.Data.Repeats == nil || !reflect.DeepEqual(saved.Summary.Budget, r.Summary.Budget) {
		if err := s.terms().RestateLog(r.Folder); err != nil {
			return err
		}
	}
	if saved == nil || r.Summary.Budget == nil || saved.Summary.Status != store.Finished ||
		saved.Reached() == r.Settings.Steps || !saved.HasWeights(store.WeightsFile) {
		return nil
	}
	name := s.weightsName(saved.Reached())
	r.Note("the network with which the run had ended before is kept as " + name)
	return r.Folder.KeepWeights(name)
}

func (s *steps) Train(ctx context.Context, pause func(step int64, figures string)) error {
	var latest, evaluated sgld.Row
	r, setting := s.run, s.command.Bounds()
	err := s.Run(ctx, sgld.Observer{
		Row: func(row sgld.Row) error {
			if setting.HasBounds() && row.Audit.Condition == bounds.Violated &&
				(s.last == nil || s.last.Audit.Condition != bounds.Violated) {
				name := bounds.Audited().NameFor(setting, s.command.Method)
				r.Warn(fmt.Sprintf("the condition of %s is violated: %s", name, row.Audit.Reason))
			}
			if c := claimOf(row); c != nil && c.Condition == bounds.Violated && !s.warned {
				r.Warn(fmt.Sprintf("the certificate of step %d is not valid: %s", row.Step, c.Reason))
				s.warned = true
			}
			s.last, latest = &row, row
			if row.Evaluation != nil {
				evaluated = row
			}
			return r.Folder.Append(row.Step, s.columns.Cells(row), row.Evaluation != nil)
		},
		Save:     func(step int64) error { return r.SaveWeights(s.weightsName(step), nil) },
		Progress: func(step int64) { pause(step, headline(setting, latest, evaluated)) },
	})
	if errors.Is(err, sgld.ErrDiverged) {
		return &run.Ending{Status: store.Diverged, Err: fmt.Errorf("%w; try a smaller --lr, less noise, or --clip",
			err)}
	}
	return err
}

// claimOf is nil for a row without a certificate.
func claimOf(row sgld.Row) *bounds.Claim {
	if row.Evaluation == nil {
		return nil
	}
	return row.Evaluation.Certificate
}

// SaveOnStop saves the network that the last row certifies.
func (s *steps) SaveOnStop() error {
	if claimOf(*s.last) == nil {
		return nil
	}
	return s.run.SaveWeights(store.WeightsFile, nil)
}

func (s *steps) SaveResults() error {
	if err := s.run.SaveWeights(store.WeightsFile, nil); err != nil || s.examples == nil {
		return err
	}
	for i, sum := range s.ExampleSums() {
		s.examples[i].TermSum, s.examples[i].Squares, s.examples[i].Steps = sum.Term, sum.Squares, sum.Steps
	}
	return s.run.Folder.WriteExamples(s.examples)
}

func (s *steps) Summarise() {
	summary := &s.run.Summary
	summary.Last, summary.Bounds = s.columns.Figures(*s.last), guarantee.Bounds(s.command.Bounds(), s.last.Bounds)
	if claim := claimOf(*s.last); claim != nil {
		summary.Certificate = s.terms().Certificate(*claim, store.WeightsFile)
	}
}
