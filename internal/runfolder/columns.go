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

// StepRow is a row with the sums of all the bounds.
type StepRow struct {
	sgld.Row
	Totals bounds.Totals
}

// StepColumns are those of steps.csv, with one for each named layer's part of g_e. A new bound's come last, so that
// no column ever moves.
func StepColumns(setting bounds.Setting, layers []string, assumptions Assumptions) Columns[StepRow] {
	columns := slices.Clone(standardColumns)
	set := func(name string, value func(StepRow) any) {
		if i := slices.Index(columns.Names(), name); i >= 0 {
			columns[i].value = value
		} else {
			columns = append(columns, column[StepRow]{name, value})
		}
	}
	for i, name := range layers {
		set("grad_sq_mean_"+name, gradient(func(g *sgld.Gradients) float64 { return g.LayerSqMeans[i] }))
	}
	set("assumptions", func(StepRow) any { return assumptions.Standing })
	for _, bound := range bounds.Logged() {
		for _, sum := range bound.Sums {
			set(sum.Name, func(r StepRow) any { return known(r.Totals[sum.Name], r.Totals.Records(bound)) })
		}
		set(bound.Column, func(r StepRow) any {
			return known(bound.Value(setting, r.Totals), r.audit(bound, assumptions).Condition != bounds.NoFormula)
		})
	}
	return columns
}

// standardColumns has a place for each of the first bounds' columns, which StepColumns fills.
var standardColumns = Columns[StepRow]{
	{"step", func(r StepRow) any { return r.Step }},
	{"lr", gradient(func(g *sgld.Gradients) float64 { return g.Rate })},
	{"sigma", gradient(func(g *sgld.Gradients) float64 { return g.Sigma })},
	{"batch_loss", gradient(func(g *sgld.Gradients) float64 { return g.BatchLoss })},
	{"grad_sq_mean", gradient(func(g *sgld.Gradients) float64 { return g.GradSqMean })},
	{"grad_variance", gradient(func(g *sgld.Gradients) float64 { return g.Variance })},
	{"grad_norm_max", gradient(func(g *sgld.Gradients) float64 { return g.MaxNorm })},
	{"clipped_fraction", gradient(func(g *sgld.Gradients) float64 { return g.ClippedFraction })},
	{name: "term_sum"},
	{name: "a_sum"},
	{name: "variance_sum"},
	{name: "mixture_sum"},
	{name: "bound"},
	{"condition", func(r StepRow) any { return string(r.Audit.Condition) }},
	{name: "bound_variance"},
	{name: "bound_mixture"},
	{"train_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainLoss })},
	{"train_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainAccuracy })},
	{"test_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TestLoss })},
	{"test_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TestAccuracy })},
	{"test_acc_clean", evaluated(func(e *sgld.Evaluation) float64 { return e.CleanTestAccuracy })},
	{"gen_error", evaluated(func(e *sgld.Evaluation) float64 { return e.Gap })},
}

func known(value float64, isKnown bool) any {
	if !isKnown {
		return nil
	}
	return Number(value)
}

func gradient(figure func(*sgld.Gradients) float64) func(StepRow) any {
	return func(r StepRow) any { return measured(r.Gradients, figure) }
}

func evaluated(figure func(*sgld.Evaluation) float64) func(StepRow) any {
	return func(r StepRow) any { return measured(r.Evaluation, figure) }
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
