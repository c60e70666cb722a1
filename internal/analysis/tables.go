package analysis

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"genbound/bounds"
	"genbound/internal/store"
)

// Which points a table has.
const (
	lastPoint  = false
	everyPoint = true
)

// table is tidy: a row for each experiment, quantity and step. Reasons stand at a bound's last step.
func (r *Report) table(all bool) []byte {
	var file bytes.Buffer
	rows := csv.NewWriter(&file)
	_ = rows.Write(slices.Concat([]string{"experiment"}, r.varied,
		[]string{"seeds", r.unit(), "quantity", "value", "standard_error", "vacuous", "assumptions", "reasons",
			"status"}))
	for _, e := range r.experiments {
		first := []string{store.Inert(e.Label)}
		for _, key := range r.varied {
			first = append(first, store.Inert(e.values[key]))
		}
		for _, s := range e.quantities {
			for i, p := range s.points {
				isLast := i == len(s.points)-1
				if !all && !isLast {
					continue
				}
				var standardError, vacuous, standing, reasons string
				value := store.Number(p.value).String()
				if p.standardError != nil {
					standardError = store.Number(*p.standardError).String()
				}
				if s.bound != nil {
					vacuous, standing = strconv.FormatBool(p.value >= 1), p.standing.Standing()
					if isLast {
						reasons = store.Inert(strings.Join(s.bound.Reasons, "; "))
					}
				}
				if !all && e.divergence != "" { // its last point is no result
					value, standardError, vacuous, standing, reasons = "", "", "", "", e.divergence
				}
				_ = rows.Write(append(first, strconv.Itoa(len(e.runs)), strconv.FormatInt(int64(p.x), 10), s.name,
					value, standardError, vacuous, standing, reasons, e.status()))
			}
		}
	}
	rows.Flush()
	return file.Bytes()
}

// status is that of the first seed that has not finished, unless one diverged.
func (e *experiment) status() string {
	status := store.Finished
	for _, run := range e.runs {
		if status == store.Finished || run.Summary.Status == store.Diverged {
			status = run.Summary.Status
		}
	}
	return string(status)
}

// Table is a header and rows of rounded figures, each after a name.
type Table struct {
	Rows [][]string
	File string // if it is also written as CSV
}

func (t Table) csv() []byte {
	var file bytes.Buffer
	rows := csv.NewWriter(&file)
	for _, row := range t.Rows {
		_ = rows.Write(append([]string{store.Inert(row[0])}, row[1:]...))
	}
	rows.Flush()
	return file.Bytes()
}

func (r *Report) overview() Table {
	rows := [][]string{{"experiment", "seeds", "step", "training accuracy", "test accuracy", "gap"}}
	logged := slices.DeleteFunc(bounds.All(), func(b *bounds.Bound) bool {
		return b.Column == "" || !slices.ContainsFunc(r.experiments, func(e *experiment) bool {
			setting := trainSettings(e.runs[0]).Bounds()
			return setting.Has(b) && setting.HasBounds()
		})
	})
	for _, bound := range logged {
		rows[0] = append(rows[0], bound.Name)
		if bound == bounds.Audited() {
			rows[0][len(rows[0])-1] = "paper's bound"
		}
	}
	for _, e := range r.experiments {
		row := []string{e.Label, strconv.Itoa(len(e.runs)), fmt.Sprint(*e.Final.Step)}
		if e.divergence != "" {
			rows = append(rows, slices.Concat(row[:2], []string{"diverged"}, make([]string, len(rows[0])-len(row))))
			continue
		}
		for _, name := range []string{trainAccuracy, testAccuracy, gap} {
			points := e.find(name).points
			row = append(row, withError(points[len(points)-1].value, points[len(points)-1].standardError))
		}
		for _, bound := range logged {
			entry := cmp.Or(e.Final.Find(bound), &Entry{condition: bounds.NoFormula})
			cell := boundValue(entry)
			if entry.condition != bounds.Holds {
				cell = strings.TrimSpace(cell + " (" + entry.condition.Standing() + ")")
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return Table{Rows: rows}
}

func boundValue(entry *Entry) string {
	if entry.Value == nil {
		return ""
	}
	return withError(float64(*entry.Value), entry.Error)
}

// withError rounds both to the error's first digit, as in 0.009 ± 0.006.
func withError(value float64, standardError *float64) string {
	switch {
	case standardError == nil:
		return store.Number(value).Short()
	case *standardError <= 1e-9*math.Abs(value): // the seeds agree but for rounding
		return store.Number(value).Short() + " ± 0"
	}
	_, exponent, _ := strings.Cut(fmt.Sprintf("%.0e", *standardError), "e")
	place, _ := strconv.Atoi(exponent)
	rounded := func(x float64) string {
		x = math.Round(x/math.Pow10(place))*math.Pow10(place) + 0 // which makes −0 into 0
		if x != 0 && (place < -6 || place > 6) {
			return strconv.FormatFloat(x, 'e', max(0, int(math.Floor(math.Log10(math.Abs(x))+1e-9))-place), 64)
		}
		return strconv.FormatFloat(x, 'f', max(0, -place), 64)
	}
	return rounded(value) + " ± " + rounded(*standardError)
}
