package analysis

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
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
		[]string{"seeds", r.unit(), "quantity", "value", "standard_error", "vacuous", "assumptions", "reasons"}))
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
				var standardError, vacuous, reasons string
				if p.standardError != nil {
					standardError = store.Number(*p.standardError).String()
				}
				if s.bound != nil {
					vacuous = strconv.FormatBool(p.value >= 1)
					if isLast {
						reasons = store.Inert(strings.Join(s.bound.Reasons, "; "))
					}
				}
				_ = rows.Write(append(first, strconv.Itoa(len(e.runs)), strconv.FormatInt(int64(p.x), 10), s.name,
					store.Number(p.value).String(), standardError, vacuous, string(p.standing), reasons))
			}
		}
	}
	rows.Flush()
	return file.Bytes()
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
	rows := [][]string{{"experiment", "seeds", "step", "training accuracy", "gap"}}
	logged := slices.DeleteFunc(slices.Clone(bounds.All), func(b *bounds.Bound) bool {
		return b.Column == "" || !slices.ContainsFunc(r.experiments, func(e *experiment) bool {
			setting := e.runs[0].Settings.Train.Bounds()
			return setting.Has(b) && !setting.Rescaled
		})
	})
	for _, bound := range logged {
		rows[0] = append(rows[0], bound.Name)
		if bound == bounds.Audited() {
			rows[0][len(rows[0])-1] = "paper's bound"
		}
	}
	for _, e := range r.experiments {
		accuracy := e.find(trainAccuracy).points
		last := accuracy[len(accuracy)-1]
		row := []string{e.Label, strconv.Itoa(len(e.runs)), fmt.Sprint(*e.Final.Step),
			withError(last.value, last.standardError), withError(*e.Final.Gap, e.Final.GapError)}
		for _, bound := range logged {
			entry := cmp.Or(e.Final.Find(bound), &Entry{Assumptions: bounds.LeftOut})
			cell := boundValue(entry)
			if entry.Assumptions != bounds.Met {
				cell = strings.TrimSpace(cell + " (" + string(entry.Assumptions) + ")")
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

func withError(value float64, standardError *float64) string {
	if standardError == nil {
		return store.Number(value).Short()
	}
	return fmt.Sprintf("%s ± %.2g", store.Number(value).Short(), *standardError)
}
