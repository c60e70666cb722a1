package runfolder

import (
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/sgld"
)

// Columns are those of a log. A cell is an int64, a Number, a string, or nil if not measured.
type Columns[R any] []column[R]

type column[R any] struct {
	name  string
	value func(R) any
}

// StepColumns are those of steps.csv, with one for each named layer's part of g_e.
func StepColumns(layers []string, assumptions Assumptions) Columns[sgld.Row] {
	columns := slices.Clone(standardColumns)
	for i, name := range layers {
		columns = append(columns, column[sgld.Row]{"grad_sq_mean_" + name, gradient(func(g *sgld.Gradients) float64 { return g.LayerSqMeans[i] })})
	}
	return append(columns, column[sgld.Row]{"assumptions", func(sgld.Row) any { return assumptions.Standing }})
}

var standardColumns = Columns[sgld.Row]{
	{"step", func(r sgld.Row) any { return r.Step }},
	{"lr", gradient(func(g *sgld.Gradients) float64 { return g.Rate })},
	{"sigma", gradient(func(g *sgld.Gradients) float64 { return g.Sigma })},
	{"batch_loss", gradient(func(g *sgld.Gradients) float64 { return g.BatchLoss })},
	{"grad_sq_mean", gradient(func(g *sgld.Gradients) float64 { return g.GradSqMean })},
	{"grad_variance", gradient(func(g *sgld.Gradients) float64 { return g.Variance })},
	{"grad_norm_max", gradient(func(g *sgld.Gradients) float64 { return g.MaxNorm })},
	{"clipped_fraction", gradient(func(g *sgld.Gradients) float64 { return g.ClippedFraction })},
	{"term_sum", func(r sgld.Row) any { return Number(r.Sums.Term) }},
	{"a_sum", func(r sgld.Row) any { return Number(r.Sums.A) }},
	{"variance_sum", func(r sgld.Row) any { return Number(r.Sums.Variance) }},
	{"mixture_sum", func(r sgld.Row) any { return Number(r.Sums.Mixture) }},
	{"bound", paperBound},
	{"condition", func(r sgld.Row) any { return string(r.Audit.Condition) }},
	{"bound_variance", func(r sgld.Row) any { return Number(r.BoundVariance) }},
	{"bound_mixture", func(r sgld.Row) any { return Number(r.BoundMixture) }},
	{"train_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainLoss })},
	{"train_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainAccuracy })},
	{"test_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TestLoss })},
	{"test_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TestAccuracy })},
	{"test_acc_clean", evaluated(func(e *sgld.Evaluation) float64 { return e.CleanTestAccuracy })},
	{"gen_error", evaluated(func(e *sgld.Evaluation) float64 { return e.Gap })},
}

func paperBound(r sgld.Row) any {
	if r.Audit.Condition == bounds.NoFormula {
		return nil
	}
	return Number(r.Bound)
}

func gradient(figure func(*sgld.Gradients) float64) func(sgld.Row) any {
	return func(r sgld.Row) any { return measured(r.Gradients, figure) }
}

func evaluated(figure func(*sgld.Evaluation) float64) func(sgld.Row) any {
	return func(r sgld.Row) any { return measured(r.Evaluation, figure) }
}

func measured[T any](figures *T, figure func(*T) float64) any {
	if figures == nil {
		return nil
	}
	return Number(figure(figures))
}

// Names is the header.
func (columns Columns[R]) Names() []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// Cells is a row as text.
func (columns Columns[R]) Cells(row R) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		if value := c.value(row); value != nil {
			texts[i] = fmt.Sprint(value)
		}
	}
	return texts
}

// Figures is a row by the names of its columns.
func (columns Columns[R]) Figures(row R) map[string]any {
	figures := map[string]any{}
	for _, c := range columns {
		figures[c.name] = c.value(row)
	}
	return figures
}
