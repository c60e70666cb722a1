package runfolder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"genbound/bounds"
)

// Record is a run as read back from its folder.
type Record struct {
	Header
	Points []Point // by step
	Rows   []Row   // by step
}

// Row is the gradient figures of the steps since the row before.
type Row struct {
	Step                int64
	GradSqMean, MaxNorm float64
}

// Point is the state of a run at an evaluated step.
type Point struct {
	Step                                           int64
	Totals                                         bounds.Totals
	Condition                                      bounds.Condition
	TrainAccuracy, TestAccuracy, CleanTestAccuracy float64
	Gap                                            float64
	MaxNorm                                        float64 // the largest ‖g_i‖ seen so far, before clipping
	flaw                                           string
}

// PointAt finds the point of a step.
func (r *Record) PointAt(step int64) (point Point, found bool) {
	i, found := slices.BinarySearchFunc(r.Points, step, func(p Point, step int64) int { return cmp.Compare(p.Step, step) })
	if found {
		point = r.Points[i]
	}
	return point, found
}

// Check fails if the point's figures disagree with each other. path is the run's folder.
func (p Point) Check(path string) error {
	if p.flaw != "" {
		return fmt.Errorf("%s in %s: at step %d %s; it was edited, or saved with too few digits", stepsFile, path, p.Step, p.flaw)
	}
	return nil
}

// Read reads a run, finished or not.
func Read(path string) (*Record, error) {
	header, err := Peek(path)
	if err != nil {
		return nil, err
	}
	if header.Settings.Margin {
		return nil, fmt.Errorf("%s is a run of genbound margin, which has no noise and so no bounds", path)
	}
	r := &Record{Header: *header}
	if err = r.readSteps(filepath.Join(path, stepsFile)); err == nil {
		return r, nil
	}
	if now, _ := Peek(path); now != nil && !reflect.DeepEqual(now.Summary, header.Summary) { // it was resumed meanwhile
		return Read(path)
	}
	return nil, fmt.Errorf("%s in %s: %w", stepsFile, path, err)
}

// neededColumns are in every log. Those of later bounds may be missing.
var neededColumns = []string{
	"step", "grad_sq_mean", "grad_norm_max", "term_sum", "a_sum", "variance_sum", "mixture_sum", "bound", "condition",
	"bound_variance", "bound_mixture", "train_acc", "test_acc", "test_acc_clean", "gen_error",
}

func (r *Record) readSteps(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	rows, err := newTable(r.wholeRows(file), neededColumns)
	if err != nil {
		return err
	}
	setting := r.Settings.Bounds()
	for rows.next() {
		step := rows.number("step")
		if step < 0 || step > float64(r.Settings.Steps) || step != math.Trunc(step) {
			rows.fail("%s is no step of this run", rows.text("step"))
		}
		row := Row{Step: int64(step)}
		if step > 0 {
			row.GradSqMean, row.MaxNorm = rows.number("grad_sq_mean"), rows.number("grad_norm_max")
		}
		if r.Rows = append(r.Rows, row); rows.text("gen_error") != "" || rows.text("train_acc") != "" {
			r.Points = append(r.Points, r.readPoint(rows, row.Step, setting))
		}
	}
	if rows.err != nil {
		return rows.err
	}
	slices.SortFunc(r.Rows, func(a, b Row) int { return cmp.Compare(a.Step, b.Step) })
	slices.SortFunc(r.Points, func(a, b Point) int { return cmp.Compare(a.Step, b.Step) })
	return r.followRows()
}

// wholeRows leaves out a last row that a running or killed run has half written.
func (h *Header) wholeRows(file *os.File) io.Reader {
	tail, start, err := readTail(file.Name())
	if _, ended := h.Summary.LastStep(); ended || err != nil || bytes.IndexByte(tail, 0) >= 0 { // UTF-16 is a spreadsheet's doing
		return file
	}
	return io.LimitReader(file, start+int64(bytes.LastIndexByte(tail, '\n'))+1)
}

// readPoint checks a row's figures against each other, since a spreadsheet may save them rounded.
func (r *Record) readPoint(rows *table, step int64, setting bounds.Setting) Point {
	last, ended := r.Summary.LastStep()
	figure := func(column string) float64 {
		value := rows.number(column)
		if !ended || step != last {
			return value
		}
		exact, err := strconv.ParseFloat(fmt.Sprint(r.Summary.Last[column]), 64)
		if err != nil {
			return value
		}
		if !agree(value, exact, 1e-2) && math.Abs(value-exact) > 0.005 { // past three digits or two decimals
			rows.fail("%s is %s, but summary.json has %v; the two files are not of one run, or one was edited", column, rows.text(column), exact)
		}
		return exact
	}
	point := Point{
		Step: step, Gap: figure("gen_error"), Condition: bounds.NoFormula,
		TrainAccuracy: figure("train_acc"), TestAccuracy: figure("test_acc"), CleanTestAccuracy: figure("test_acc_clean"),
		Totals: bounds.Totals{},
	}
	for _, condition := range []bounds.Condition{bounds.Holds, bounds.Unchecked, bounds.Violated} {
		if strings.EqualFold(rows.text("condition"), string(condition)) {
			point.Condition = condition
		}
	}
	if point.Condition == bounds.NoFormula && (!setting.Laplace || rows.text("condition")+rows.text("bound") != "") {
		rows.fail("condition is %q, not holds, unchecked or violated", rows.text("condition"))
	}
	for _, bound := range bounds.Logged() {
		for _, sum := range bound.Sums {
			if slices.Contains(neededColumns, sum.Name) || rows.text(sum.Name) != "" {
				point.Totals[sum.Name] = figure(sum.Name)
			}
		}
		if !point.Totals.Records(bound) || bound == bounds.Audited() && point.Condition == bounds.NoFormula {
			continue
		}
		if want := bound.Value(setting, point.Totals); !agree(figure(bound.Column), want, 1e-5) {
			point.flaw = fmt.Sprintf("%s is %s, but its sum gives %g", bound.Column, rows.text(bound.Column), want)
		}
	}
	if gap := point.TrainAccuracy - point.TestAccuracy; math.Abs(gap-point.Gap) > 1e-6 {
		point.flaw = fmt.Sprintf("gen_error is %s, but the accuracies give %g", rows.text("gen_error"), gap)
	}
	return point
}

func agree(a, b, tolerance float64) bool { return a == b || math.Abs(a/b-1) <= tolerance }

// followRows checks that no row is missing or doubled, and gives each point the largest norm so far.
func (r *Record) followRows() error {
	last, ended := r.Summary.LastStep()
	want, largest, points := int64(0), 0.0, r.Points
	for i, row := range r.Rows {
		// A run that is stopped writes its last row, at any step, before its summary says so.
		isClosing := !ended && i > 0 && i == len(r.Rows)-1 && row.Step > r.Rows[i-1].Step
		switch {
		case row.Step < want && !isClosing:
			return fmt.Errorf("step %d has a row too many; is this the log of one run?", row.Step)
		case row.Step > want:
			return fmt.Errorf("the row of step %d is missing; save all rows, with no filter", want)
		}
		if largest = max(largest, row.MaxNorm); len(points) > 0 && points[0].Step == row.Step {
			points[0].MaxNorm, points = largest, points[1:]
		}
		want = row.Step + min(r.Settings.LogEvery-row.Step%r.Settings.LogEvery, r.Settings.EvalEvery-row.Step%r.Settings.EvalEvery)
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
	case r.Summary.Status == Finished && r.Points[len(r.Points)-1].Step != last:
		return fmt.Errorf("its row of step %d has lost its evaluation", last)
	}
	return nil
}
