package guarantee

import (
	"fmt"
	"math"

	"genbound/bounds"
	"genbound/internal/store"
)

// Columns are those that a claim has in the log.
var Columns = []string{"certificate", "certificate_condition", "certificate_errors", "certificate_delta"}

// Cell is a claim's cell in one of the [Columns]. A figure that is known to be invalid is not there to be quoted.
func Cell(claim bounds.Claim, column string) any {
	switch {
	case column == "certificate_condition":
		return string(claim.Condition)
	case column == "certificate_errors":
		return int64(claim.Errors)
	case column == "certificate_delta":
		return store.Number(claim.Spent)
	case claim.Condition == bounds.Violated:
		return nil
	}
	return store.Number(claim.Value)
}

// Row gives the number in a column of a row of the log, or NaN if it has none.
type Row func(column string) float64

// Evidence is that of an evaluated row. It fails unless the row's own certificate follows from it, as it would not
// after a spreadsheet has rounded the row.
func (t Terms) Evidence(row Row) (bounds.Evidence, error) {
	count := func(share float64, of int) int {
		if of == 0 { // a set without examples has no share
			return 0
		}
		return int(math.Round(share * float64(of)))
	}
	e := bounds.Evidence{
		Step: int64(row("step")), TestExamples: t.Data.Test, TestErrors: count(1-row("test_acc"), t.Data.Test),
	}
	if e.HeldOut = t.Settings.Holdout > 0; e.HeldOut {
		e.Examples = int(t.Settings.Holdout)
		e.Errors = count(row("holdout_error"), e.Examples)
	} else {
		e.Examples, e.LogRatio = int(t.Settings.N), row("log_ratio")
		e.Errors = count(1-row("train_acc"), e.Examples)
	}
	measured, spent := e, row("certificate_delta")
	e.PaidNats = t.PaidNats()
	var want float64
	if math.IsNaN(spent) { // an older row, which paid for the tries alone and does not say which repeats were errors
		want = measured.Certificate(t.Settings.Delta / float64(max(1, t.Settings.Tries)))
		if t.Data.Repeats != nil {
			e.Errors = min(e.Examples, e.Errors+t.Data.Repeats.Counted)
		}
	} else {
		e.Errors = int(row("certificate_errors"))
		want = e.Certificate(spent)
	}
	logged := row("certificate")
	if isBlank := math.IsNaN(logged) && !math.IsNaN(spent); !isBlank && logged != want &&
		!(math.Abs(logged/want-1) <= 1e-5) {
		return e, fmt.Errorf("certificate is %g, but the row's other figures give %g; it was edited, or saved with "+
			"too few digits", logged, want)
	}
	return e, nil
}

// restateRow changes the cells that follow from the terms, and returns the row's claim if it has one.
func (t Terms) restateRow(row Row, text func(column string) string, set func(column string, cell any)) *bounds.Claim {
	premises, claim := t.Premises, (*bounds.Claim)(nil)
	if t.Command.HasCertificate() && !math.IsNaN(row("train_acc")) {
		if e, err := t.Evidence(row); err == nil {
			claim = new(t.Claim(e))
			premises.Refuted = claim.Refuted
			for _, column := range Columns {
				set(column, Cell(*claim, column))
			}
		}
	}
	limit := premises.ForBounds().Condition
	if t.Command.MethodName() == "" { // a command without one has only its certificate
		limit = premises.ForCertificate(false).Condition
	}
	if text("assumptions") != "" {
		set("assumptions", limit.Assumptions(t.Settings.PretrainedElsewhere))
	}
	if own := bounds.Condition(text("condition")); own != bounds.NoFormula && own.Rank() >= 0 {
		set("condition", string(bounds.Worse(own, limit)))
	}
	return claim
}

// RestateLog makes the log in a folder say what the terms give.
func (t Terms) RestateLog(folder *store.Folder) error {
	restatement := store.Restatement{Change: func(cells map[string]string) {
		text := func(column string) string { return cells[column] }
		t.restateRow(numbers(text), text, func(column string, cell any) { cells[column] = store.Text(cell) })
	}}
	if t.Command.HasCertificate() {
		restatement.Columns, restatement.PlannedStep = Columns, &t.PlannedStep
	}
	return folder.Restate(restatement)
}

// numbers reads a row's text.
func numbers(text func(column string) string) Row {
	return func(column string) float64 {
		var n store.Number
		if n.UnmarshalJSON([]byte(text(column))) != nil {
			return math.NaN()
		}
		return float64(n)
	}
}
