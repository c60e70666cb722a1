package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/store"
)

// record is a run as read back from its folder.
type record struct {
	*guarantee.Run
	// All three are by step.
	Points   []evaluation
	Rows     []logRow
	Evidence []bounds.Evidence

	Columns []string // of its log
	asked   []string
}

// logRow is the gradient figures of the steps since the row before.
type logRow struct {
	Step                int64
	GradSqMean, MaxNorm float64
}

// evaluation is the state of a run at an evaluated step.
type evaluation struct {
	Step                                           int64
	Totals                                         bounds.Totals
	Condition                                      bounds.Condition
	TrainAccuracy, TestAccuracy, CleanTestAccuracy float64
	Gap                                            float64
	MaxNorm                                        float64            // the largest ‖g_i‖ seen so far, before clipping
	Asked                                          map[string]float64 // the cells of the columns that were asked for
	flaw                                           string
}

// PointAt finds the point of a step.
func (r *record) PointAt(step int64) (point evaluation, found bool) {
	i, found := slices.BinarySearchFunc(r.Points, step,
		func(p evaluation, step int64) int { return cmp.Compare(p.Step, step) })
	if found {
		point = r.Points[i]
	}
	return point, found
}

// Check fails if the point's figures disagree with each other. path is the run's folder.
func (p evaluation) Check(path string) error {
	if p.flaw != "" {
		return fmt.Errorf("%s in %s: at step %d %s; it was edited, or saved with too few digits", store.StepsFile, path,
			p.Step, p.flaw)
	}
	return nil
}

// readRecord reads a run, finished or not.
func readRecord(path string, columns []string, data guarantee.Loader) (*record, error) {
	header, err := guarantee.Read(path, data)
	if err != nil {
		return nil, err
	}
	r := &record{Run: header, asked: columns}
	if err = r.readSteps(filepath.Join(path, store.StepsFile)); err == nil {
		return r, nil
	}
	if now, _ := guarantee.Read(path, data); now != nil &&
		!reflect.DeepEqual(now.Summary, header.Summary) { // it was resumed meanwhile
		return readRecord(path, columns, data)
	}
	return nil, fmt.Errorf("%s in %s: %w", store.StepsFile, path, err)
}

// neededColumns are those that the run's log must have.
func (r *record) neededColumns() []string {
	switch settings := trainSettings(r.Saved); {
	case settings.Certify:
		return append(slices.Clone(basicColumns), "log_ratio", "certificate")
	case settings.Holdout > 0:
		return append(slices.Clone(basicColumns), "holdout_error", "certificate")
	}
	return basicColumns
}

// basicColumns are in every log. Those of later bounds may be missing.
var basicColumns = []string{
	"step", "grad_sq_mean", "grad_norm_max", "term_sum", "a_sum", "variance_sum", "mixture_sum", "bound", "condition",
	"bound_variance", "bound_mixture", "train_acc", "test_acc", "test_acc_clean", "gen_error",
}

func (r *record) readSteps(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	rows, err := store.NewTable(r.Summary.WholeRows(file), r.neededColumns())
	if err != nil {
		return err
	}
	setting := trainSettings(r.Saved).Bounds()
	r.Columns = rows.Columns()
	for rows.Next() {
		step := rows.Number("step")
		if step < 0 || step > float64(r.Settings.Steps) || step != math.Trunc(step) {
			rows.Fail("%s is no step of this run", rows.Text("step"))
		}
		row := logRow{Step: int64(step)}
		if step > 0 {
			row.GradSqMean, row.MaxNorm = rows.Number("grad_sq_mean"), rows.Number("grad_norm_max")
		}
		r.Rows = append(r.Rows, row)
		if rows.Text("gen_error") != "" || rows.Text("train_acc") != "" {
			r.Points = append(r.Points, r.readPoint(rows, row.Step, setting))
		}
	}
	if rows.Err != nil {
		return rows.Err
	}
	slices.SortFunc(r.Rows, func(a, b logRow) int { return cmp.Compare(a.Step, b.Step) })
	slices.SortFunc(r.Points, func(a, b evaluation) int { return cmp.Compare(a.Step, b.Step) })
	slices.SortFunc(r.Evidence, func(a, b bounds.Evidence) int { return cmp.Compare(a.Step, b.Step) })
	return r.followRows()
}

// readPoint checks a row's figures against each other, since a spreadsheet may save them rounded.
func (r *record) readPoint(rows *store.Table, step int64, setting bounds.Setting) evaluation {
	last, ended := r.Summary.LastStep()
	figure := func(column string) float64 {
		value := rows.Number(column)
		if !ended || step != last {
			return value
		}
		exact, err := strconv.ParseFloat(fmt.Sprint(r.Summary.Last[column]), 64)
		if err != nil {
			return value
		}
		if !agree(value, exact, 1e-2) && math.Abs(value-exact) > 0.005 { // past three digits or two decimals
			rows.Fail("%s is %s, but summary.json has %v; the two files are not of one run, or one was edited", column,
				rows.Text(column), exact)
		}
		return exact
	}
	point := evaluation{
		Step: step, Gap: figure("gen_error"), Condition: bounds.NoFormula,
		TrainAccuracy: figure("train_acc"), TestAccuracy: figure("test_acc"),
		CleanTestAccuracy: figure("test_acc_clean"),
		Totals:            bounds.Totals{}, Asked: map[string]float64{},
	}
	for _, column := range r.asked {
		if rows.Text(column) != "" && !slices.Contains(wordColumns, column) {
			point.Asked[column] = rows.Number(column)
		}
	}
	for _, condition := range []bounds.Condition{bounds.Holds, bounds.Unchecked, bounds.Violated} {
		if strings.EqualFold(rows.Text("condition"), string(condition)) {
			point.Condition = condition
		}
	}
	if point.Condition == bounds.NoFormula && (!setting.Laplace && !setting.Rescaled ||
		rows.Text("condition")+rows.Text("bound") != "") {
		rows.Fail("condition is %q, not holds, unchecked or violated", rows.Text("condition"))
	}
	for _, bound := range bounds.Logged(setting) {
		for _, sum := range bound.Kept() {
			if slices.Contains(basicColumns, sum.Name) && !setting.Rescaled || rows.Text(sum.Name) != "" {
				point.Totals[sum.Name] = figure(sum.Name)
			}
		}
		if !point.Totals.Records(bound) || bound == bounds.Audited() && point.Condition == bounds.NoFormula {
			continue
		}
		if want := bound.Value(setting, point.Totals); !agree(figure(bound.Column), want, 1e-5) {
			point.flaw = fmt.Sprintf("%s is %s, but its sum gives %g", bound.Column, rows.Text(bound.Column), want)
		}
	}
	if gap := point.TrainAccuracy - point.TestAccuracy; math.Abs(gap-point.Gap) > 1e-6 {
		point.flaw = fmt.Sprintf("gen_error is %s, but the accuracies give %g", rows.Text("gen_error"), gap)
	}
	if trainSettings(r.Saved).HasCertificate() {
		r.readEvidence(rows, step, figure)
	}
	return point
}

// readEvidence takes that of an evaluated row. The summary has the last row's with all its digits.
func (r *record) readEvidence(rows *store.Table, step int64, figure func(column string) float64) {
	if r.Last != nil && r.Last.Step == step {
		if trainSettings(r.Saved).Certify {
			figure("log_ratio") // for its check against the summary
		}
		r.Evidence = append(r.Evidence, r.Last.Evidence)
		return
	}
	e, err := r.Terms.Evidence(func(column string) float64 {
		if rows.Text(column) == "" && strings.HasPrefix(column, "certificate") {
			return math.NaN()
		}
		return rows.Number(column)
	})
	if err != nil {
		rows.Fail("%v", err)
	}
	r.Evidence = append(r.Evidence, e)
}

func agree(a, b, tolerance float64) bool { return a == b || math.Abs(a/b-1) <= tolerance }

// followRows checks that no row is missing or doubled, and gives each point the largest norm so far.
func (r *record) followRows() error {
	last, ended := r.Summary.LastStep()
	want, largest, points := int64(0), 0.0, r.Points
	for i, row := range r.Rows {
		// A run that is stopped writes its last row, at any step, before its summary says so.
		isClosing := !ended && i > 0 && i == len(r.Rows)-1 && row.Step > r.Rows[i-1].Step
		// A run with certificates keeps the row at which it was first planned to end.
		isPlanned := r.Summary.Budget != nil && row.Step == r.Terms.PlannedStep && i > 0 && row.Step > r.Rows[i-1].Step
		switch {
		case row.Step < want && !isClosing && !isPlanned:
			return fmt.Errorf("step %d has a row too many; is this the log of one run?", row.Step)
		case row.Step > want:
			return fmt.Errorf("the row of step %d is missing; save all rows, with no filter", want)
		}
		largest = max(largest, row.MaxNorm)
		if len(points) > 0 && points[0].Step == row.Step {
			points[0].MaxNorm, points = largest, points[1:]
		}
		want = row.Step + min(r.Settings.LogEvery-row.Step%r.Settings.LogEvery,
			r.Settings.EvalEvery-row.Step%r.Settings.EvalEvery)
		for _, end := range []int64{r.Settings.Steps, last} {
			if row.Step < end {
				want = min(want, end)
			}
		}
	}
	switch {
	case len(r.Points) == 0:
		return errors.New("it has no evaluated row")
	case ended && r.Rows[len(r.Rows)-1].Step != last:
		return fmt.Errorf("it ends at step %d, but the run ended at step %d; a spreadsheet keeps only 1,048,576 rows",
			r.Rows[len(r.Rows)-1].Step, last)
	case r.Summary.Status == store.Finished && r.Points[len(r.Points)-1].Step != last:
		return fmt.Errorf("its row of step %d has lost its evaluation", last)
	}
	return nil
}
