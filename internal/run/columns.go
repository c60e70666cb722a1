package run

import (
	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/store"
	"genbound/sgld"
)

// stepRow is a row with the sums and the standing of all the logged bounds.
type stepRow struct {
	sgld.Row
	totals      bounds.Totals
	bounds      []store.Bound      // in the order of [bounds.Logged]
	certificate *store.Certificate // of an evaluated row
}

func newStepRow(plain sgld.Row, totals bounds.Totals, settings *config.Train, assumptions config.Assumptions) stepRow {
	r, setting := stepRow{Row: plain, totals: totals}, settings.Bounds()
	r.Audit = assumptions.Lower(r.Audit)
	for _, b := range bounds.Logged(setting) {
		audit := assumptions.Audit
		if !totals.Records(b) {
			audit = bounds.Audit{Condition: bounds.NoFormula, Reason: setting.WhyMissing()}
		} else if b == bounds.Audited() {
			audit = r.Audit
		}
		bound := store.Bound{Column: b.Column, Name: b.NameFor(setting, settings.Method), Condition: audit.Condition,
			Reason: audit.Reason}
		if value := b.Value(setting, totals); audit.Condition != bounds.NoFormula {
			bound.Value, bound.Vacuous = new(store.Number(value)), value >= 1
		}
		r.bounds = append(r.bounds, bound)
	}
	if e := r.Evaluation; e != nil && e.Certificate != nil {
		r.certificate = new(settings.Certificate(assumptions, r.Step, e.Certificate.Errors, r.LogRatio, e.TestAccuracy))
	}
	return r
}

// stepColumns are those of steps.csv, with one for each named layer's part of g_e. A new bound's come last, so that
// no column ever moves.
func stepColumns(settings *config.Train, layers []string,
	assumptions config.Assumptions) (columns store.Columns[stepRow]) {
	columns.Set("step", func(r stepRow) any { return r.Step })
	columns.Set("lr", gradient(func(g *sgld.Gradients) float64 { return g.Rate }))
	columns.Set("sigma", gradient(func(g *sgld.Gradients) float64 { return g.Sigma }))
	columns.Set("batch_loss", gradient(func(g *sgld.Gradients) float64 { return g.BatchLoss }))
	columns.Set("grad_sq_mean", gradient(func(g *sgld.Gradients) float64 { return g.GradSqMean }))
	columns.Set("grad_variance", gradient(func(g *sgld.Gradients) float64 { return g.Variance }))
	columns.Set("grad_norm_max", gradient(func(g *sgld.Gradients) float64 { return g.MaxNorm }))
	columns.Set("clipped_fraction", gradient(func(g *sgld.Gradients) float64 { return g.ClippedFraction }))
	for _, name := range releasedBoundColumns {
		columns.Set(name, nil)
	}
	columns.Set("condition", func(r stepRow) any { return string(r.Audit.Condition) })
	columns.Set("train_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainLoss }))
	columns.Set("train_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TrainAccuracy }))
	columns.Set("test_loss", evaluated(func(e *sgld.Evaluation) float64 { return e.TestLoss }))
	columns.Set("test_acc", evaluated(func(e *sgld.Evaluation) float64 { return e.TestAccuracy }))
	columns.Set("test_acc_clean", evaluated(func(e *sgld.Evaluation) float64 { return e.CleanTestAccuracy }))
	columns.Set("gen_error", evaluated(func(e *sgld.Evaluation) float64 { return e.Gap }))
	for i, name := range layers {
		columns.Set("grad_sq_mean_"+name, gradient(func(g *sgld.Gradients) float64 { return g.LayerSqMeans[i] }))
	}
	columns.Set("assumptions", func(stepRow) any { return assumptions.Standing })
	if settings.Certify {
		columns.Set("log_ratio", func(r stepRow) any { return store.Number(r.LogRatio) })
	}
	if settings.Holdout > 0 {
		columns.Set("holdout_error", certified(func(c *store.Certificate) float64 { return float64(c.Errors) / float64(c.Examples) }))
	}
	if settings.HasCertificate() {
		columns.Set("certificate", certified(func(c *store.Certificate) float64 { return c.Value }))
	}
	for i, bound := range bounds.Logged(settings.Bounds()) {
		for _, sum := range bound.Sums {
			columns.Set(sum.Name, func(r stepRow) any {
				if !r.totals.Records(bound) {
					return nil
				}
				return store.Number(r.totals[sum.Name])
			})
		}
		columns.Set(bound.Column, func(r stepRow) any {
			return measured(r.bounds[i].Value, func(n *store.Number) float64 { return float64(*n) })
		})
	}
	return columns
}

// releasedBoundColumns have their places in the middle of a row.
var releasedBoundColumns = []string{
	"term_sum", "a_sum", "variance_sum", "mixture_sum", "bound", "condition", "bound_variance", "bound_mixture",
}

func gradient(figure func(*sgld.Gradients) float64) func(stepRow) any {
	return func(r stepRow) any { return measured(r.Gradients, figure) }
}

func evaluated(figure func(*sgld.Evaluation) float64) func(stepRow) any {
	return func(r stepRow) any { return measured(r.Evaluation, figure) }
}

func certified(figure func(*store.Certificate) float64) func(stepRow) any {
	return func(r stepRow) any { return measured(r.certificate, figure) }
}

func measured[T any](figures *T, figure func(*T) float64) any {
	if figures == nil {
		return nil
	}
	return store.Number(figure(figures))
}
