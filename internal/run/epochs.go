package run

import (
	"context"
	"fmt"
	"strings"

	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/margin"
	"genbound/internal/store"
)

// epochs is the loop of `genbound margin`.
type epochs struct {
	*margin.Trainer
	run  *Run
	last margin.Row
}

func newEpochs(r *Run, initial graph.Weights, data *dataset.Prepared) (loop, error) {
	order, biased, _ := margin.Order(r.Model) // the job has checked it
	r.summary.Margin = (&store.Margin{Order: order, Homogeneous: biased == nil})
	if biased != nil {
		note := fmt.Sprintf("the network is not homogeneous, because of the bias of %s; its margins are divided by ρ^%d all the same, "+
			"but change with the scale of θ, and the theorems do not apply. margin-mlp and bias=false are homogeneous", strings.Join(biased, ", "), order)
		r.note(note)
		r.Warn(note)
	}
	trainer, err := margin.New(r.Device, r.Model, initial, data.Train, data.Test, r.Settings.Margin.Training())
	return &epochs{Trainer: trainer, run: r}, err
}

func (e *epochs) header() []string { return margin.Columns.Names() }

func (e *epochs) train(ctx context.Context, pause func(step int64, figures string)) error {
	return e.Run(ctx, margin.Observer{
		Row: func(row margin.Row) error {
			e.last = row
			return e.run.folder.Append(row.Epoch, margin.Columns.Cells(row), row.Epoch == 0)
		},
		Save: func(row margin.Row, threshold int) error {
			if threshold < 0 {
				return e.save(store.WeightsNamed(row.Epoch), row)
			}
			return e.save(store.WeightsNamed("loss-"+e.run.Settings.Margin.SaveAtLoss[threshold].Text), row)
		},
		Progress: func(epoch int64) {
			pause(epoch, fmt.Sprintf("log10 loss %.2f, margin %.4g", e.last.Log10Loss, e.last.Margin))
		},
	})
}

// save notes in the file where the weights stand, for the tables of `genbound robustness`.
func (e *epochs) save(name string, row margin.Row) error {
	figures, metadata := margin.Columns.Figures(row), map[string]string{}
	for _, column := range store.SavedFigures {
		if figures[column] != nil {
			metadata[column] = fmt.Sprint(figures[column])
		}
	}
	return e.run.saveWeights(name, metadata)
}

func (e *epochs) resume(*config.Saved) error { return nil }
func (e *epochs) saveOnStop() error          { return nil }

func (e *epochs) saveResults() (err error) {
	if err := e.save(store.WeightsFile, e.last); err != nil || !e.run.Settings.Margin.SVM || e.run.summary.Status != store.Finished {
		return err
	}
	e.run.summary.Margin.SVM, err = e.SolveSVM()
	return err
}

func (e *epochs) summarise(summary *store.Summary) {
	summary.Last = margin.Columns.Figures(e.last)
	if !(e.last.LeastQ > 0) {
		e.run.note("the training data is not fitted, so the margins are not positive")
	}
}
