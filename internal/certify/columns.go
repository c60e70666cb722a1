package certify

import (
	"genbound/internal/guarantee"
	"genbound/internal/store"
)

// Row is one of steps.csv. Only the last step's has an outcome.
type Row struct {
	Progress
	Outcome *Outcome
}

// Columns are those of steps.csv.
var Columns = func() (columns store.Columns[Row]) {
	columns.Set("step", func(r Row) any { return r.Step })
	columns.Set("batch_error", afterStart(func(r Row) float64 { return r.BatchError }))
	columns.Set("log_ratio", func(r Row) any { return store.Number(r.LogRatio) })
	columns.Set("planned_nats", afterStart(func(r Row) float64 { return r.PlannedNats }))
	columns.Set("nats_per_error", func(r Row) any { return store.Number(r.NatsPerError) })
	accuracy := func(o *Outcome) float64 { return float64(o.Right) / float64(o.Examples) }
	onTest := func(o *Outcome, right int) float64 { return float64(right) / float64(o.TestExamples) }
	columns.Set("train_acc", atEnd(func(o *Outcome) any { return store.Number(accuracy(o)) }))
	columns.Set("test_acc", ifTested(func(o *Outcome) float64 { return onTest(o, o.TestExamples-o.TestErrors) }))
	columns.Set("test_acc_clean", ifTested(func(o *Outcome) float64 { return onTest(o, o.CleanTestRight) }))
	columns.Set("gen_error", ifTested(func(o *Outcome) float64 {
		return accuracy(o) - onTest(o, o.TestExamples-o.TestErrors)
	}))
	columns.Set("assumptions", atEnd(func(o *Outcome) any { return o.Assumptions }))
	for _, column := range guarantee.Columns {
		columns.Set(column, atEnd(func(o *Outcome) any { return guarantee.Cell(o.Claim, column) }))
	}
	return columns
}()

func afterStart(figure func(Row) float64) func(Row) any {
	return func(r Row) any {
		if r.Step == 0 {
			return nil
		}
		return store.Number(figure(r))
	}
}

func atEnd(cell func(*Outcome) any) func(Row) any {
	return func(r Row) any {
		if r.Outcome == nil {
			return nil
		}
		return cell(r.Outcome)
	}
}

func ifTested(figure func(*Outcome) float64) func(Row) any {
	return atEnd(func(o *Outcome) any {
		if o.TestExamples == 0 {
			return nil
		}
		return store.Number(figure(o))
	})
}
