package margin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
	"genbound/sgld"
)

// epochs is the loop of `genbound margin`.
type epochs struct {
	*Trainer
	run     *run.Run
	command *Command
	last    Row
}

// Start implements [run.Command].
func (c *Command) Start(r *run.Run, initial network.Weights, data *dataset.Prepared) (run.Loop, error) {
	order, biased, _ := Order(r.Model) // Accept has checked it
	r.Summary.Margin = &store.Margin{Order: order, Homogeneous: biased == nil}
	if biased != nil {
		note := fmt.Sprintf("the network is not homogeneous, because of the bias of %s; its margins are divided by "+
			"ρ^%d all the same, but change with the scale of θ, and the theorems do not apply. margin-mlp and "+
			"bias=false are homogeneous", strings.Join(biased, ", "), order)
		r.Note(note)
		r.Warn(note)
	}
	trainer, err := New(r.Device, r.Model, initial, data.Train, data.Test, c.Training())
	return &epochs{Trainer: trainer, run: r, command: c}, err
}

func (e *epochs) Header() []string { return Columns.Names() }

func (e *epochs) Train(ctx context.Context, pause func(step int64, figures string)) error {
	err := e.Run(ctx, Observer{
		Row: func(row Row) error {
			e.last = row
			return e.run.Folder.Append(row.Epoch, Columns.Cells(row), row.Epoch == 0)
		},
		Save: func(row Row, threshold int) error {
			if threshold < 0 {
				return e.save(store.WeightsNamed(row.Epoch), row)
			}
			return e.save(store.WeightsNamed("loss-"+e.command.SaveAtLoss[threshold].Text), row)
		},
		Progress: func(epoch int64) {
			pause(epoch, fmt.Sprintf("log10 loss %.2f, margin %.4g", e.last.Log10Loss, e.last.Margin))
		},
	})
	switch {
	case errors.Is(err, sgld.ErrDiverged):
		return &run.Ending{Status: store.Diverged, Err: fmt.Errorf("%w; try a smaller --lr", err)}
	case errors.Is(err, ErrStuck):
		return &run.Ending{Status: store.Stuck, Err: err}
	}
	return err
}

// save notes in the file where the weights stand, for the tables of `genbound robustness`.
func (e *epochs) save(name string, row Row) error {
	figures, metadata := Columns.Figures(row), map[string]string{}
	for _, column := range store.SavedFigures {
		if figures[column] != nil {
			metadata[column] = fmt.Sprint(figures[column])
		}
	}
	return e.run.SaveWeights(name, metadata)
}

func (e *epochs) Resume(*stored.Saved) error { return nil }
func (e *epochs) SaveOnStop() error          { return nil }

func (e *epochs) SaveResults() (err error) {
	if err := e.save(store.WeightsFile, e.last); err != nil || !e.command.SVM ||
		e.run.Summary.Status != store.Finished {
		return err
	}
	e.run.Summary.Margin.SVM, err = e.SolveSVM()
	return err
}

func (e *epochs) Summarise() {
	summary := &e.run.Summary
	summary.Last = Columns.Figures(e.last)
	if !(e.last.LeastQ > 0) {
		e.run.Note("the training data is not fitted, so the margins are not positive")
	}
}
