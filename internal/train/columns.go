package train

import (
	"math"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/sgld"
)

// stepColumns are those of steps.csv, with one for each named layer's part of g_e. Those of the bounds that
// only some runs have come last.
func stepColumns(settings *Command, layers []string) (columns store.Columns[sgld.Row]) {
	columns.Set("step", func(r sgld.Row) any { return r.Step })
	columns.Set("lr", gradient(func(g *sgld.Gradients) float64 { return g.Rate }))
	columns.Set("sigma", gradient(func(g *sgld.Gradients) float64 { return g.Sigma }))
	columns.Set("batch_loss", gradient(func(g *sgld.Gradients) float64 { return g.BatchLoss }))
	columns.Set("grad_sq_mean", gradient(func(g *sgld.Gradients) float64 { return g.GradSqMean }))
	columns.Set("grad_variance", gradient(func(g *sgld.Gradients) float64 { return g.Variance }))
	columns.Set("grad_norm_max", gradient(func(g *sgld.Gradients) float64 { return g.MaxNorm }))
	columns.Set("clipped_fraction", gradient(func(g *sgld.Gradients) float64 { return g.ClippedFraction }))
	logged := bounds.Logged(settings.Bounds())
	for _, bound := range logged {
		if bound.Only == nil {
			addSums(&columns, bound)
		}
	}
	for i, bound := range logged {
		if bound.Only == nil {
			addBound(&columns, bound, i)
		}
	}
	columns.Set("train_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainLoss }))
	columns.Set("train_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainAccuracy }))
	columns.Set("test_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TestLoss }))
	columns.Set("test_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TestAccuracy }))
	columns.Set("test_acc_clean", evaluated(func(e *sgld.Evaluation) float64 { return e.CleanTestAccuracy }))
	columns.Set("gen_error", evaluated(func(e *sgld.Evaluation) float64 { return e.Gap }))
	for i, name := range layers {
		columns.Set("grad_sq_mean_"+name, gradient(func(g *sgld.Gradients) float64 { return g.LayerSqMeans[i] }))
	}
	columns.Set("assumptions", func(r sgld.Row) any {
		return r.Assumptions.Condition.Assumptions(settings.PretrainedElsewhere)
	})
	if settings.Certify {
		columns.Set("log_ratio", func(r sgld.Row) any { return store.Number(r.LogRatio) })
	}
	if settings.Holdout > 0 {
		columns.Set("holdout_error", evaluated(func(e *sgld.Evaluation) float64 { return e.HoldoutError }))
	}
	for _, column := range guarantee.Columns {
		if settings.HasCertificate() {
			columns.Set(column, func(r sgld.Row) any {
				if claim := claimOf(r); claim != nil {
					return guarantee.Cell(*claim, column)
				}
				return nil
			})
		}
	}
	for i, bound := range logged {
		if bound.Only != nil {
			addSums(&columns, bound)
			addBound(&columns, bound, i)
		}
	}
	return columns
}

func addSums(columns *store.Columns[sgld.Row], bound *bounds.Bound) {
	for _, sum := range bound.Kept() {
		columns.Set(sum.Name, func(r sgld.Row) any {
			if total, recorded := r.Totals[sum.Name]; recorded {
				return store.Number(total)
			}
			return nil
		})
	}
}

// addBound adds the columns of a row's i-th bound.
func addBound(columns *store.Columns[sgld.Row], bound *bounds.Bound, i int) {
	columns.Set(bound.Column, func(r sgld.Row) any {
		if value := r.Bounds[i].Value; !math.IsNaN(value) {
			return store.Number(value)
		}
		return nil
	})
	if bound == bounds.Audited() {
		columns.Set("condition", func(r sgld.Row) any { return string(r.Audit.Condition) })
	}
	if bound.Error != nil {
		columns.Set(bound.Column+"_error", func(r sgld.Row) any {
			return measured(r.Bounds[i].Error, func(e *float64) float64 { return *e })
		})
	}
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
	return store.Number(figure(figures))
}
