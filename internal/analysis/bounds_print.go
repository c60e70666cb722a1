package analysis

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"genbound/internal/store"
)

// Printers write tables in each format.
var Printers = map[string]func(io.Writer, []*BoundTable) error{"text": printText, "csv": printCSV, "json": printJSON,
	"latex": printLaTeX}

func printJSON(out io.Writer, tables []*BoundTable) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(tables)
}

func printCSV(out io.Writer, tables []*BoundTable) error {
	rows := [][]string{{
		"runs", "seeds", "step", "gap", "gap_standard_error",
		"bound", "value", "log_value", "vacuous", "assumptions", "lipschitz", "lipschitz_source", "reasons", "notes",
		"standard_error",
	}}
	for _, t := range tables {
		notes := store.Inert(strings.Join(t.Notes, "; "))
		for _, e := range t.Entries {
			rows = append(rows, []string{
				store.Inert(strings.Join(t.Runs, "; ")), strconv.Itoa(len(t.Runs)), cell(t.Step), cell(t.Gap),
				cell(t.GapError),
				e.Name, cell(e.Value), cell(e.LogValue), strconv.FormatBool(e.Vacuous), e.Assumptions,
				cell(e.Lipschitz), e.Source,
				store.Inert(strings.Join(e.Reasons, "; ")), notes, cell(e.Error),
			})
		}
		for _, c := range t.Certificates {
			rows = append(rows, []string{
				store.Inert(c.Run), "1", cell(&c.Step), "", "", c.Name, cell(&c.Value), "",
				strconv.FormatBool(c.Value >= 1),
				c.Condition.Standing(), "", "", c.Statement(), notes, "",
			})
		}
	}
	return csv.NewWriter(out).WriteAll(rows)
}

func cell[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

func printText(out io.Writer, tables []*BoundTable) error {
	var lines []string
	for i, t := range tables {
		if i > 0 {
			lines = append(lines, "", "")
		}
		lines = append(lines, t.heading()...)
		if t.HasValues() || t.Certificates != nil {
			lines = append(lines, "bound\tvalue\tassumptions\tL")
		}
		remarks, entries := []string{""}, t.Entries
		if !t.HasValues() && len(entries) > 0 {
			remarks, entries = append(remarks, "The bounds are left out: "+entries[0].Reasons[0]+"."), nil
		}
		for _, e := range entries {
			if e.Value != nil {
				lines = append(lines, e.line())
			}
			if len(e.Reasons) > 0 {
				remarks = append(remarks, fmt.Sprintf("%s, %s: %s.", e.Name, e.Assumptions,
					strings.Join(e.Reasons, "; ")))
			}
		}
		for _, c := range t.Certificates {
			lines = append(lines, strings.Join([]string{c.Name, c.Short(), c.Condition.Standing(), "none"}, "\t"))
		}
		lines = slices.Concat(lines, remarks, t.Statements())
	}
	aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, strings.Join(lines, "\n")+"\n"); err != nil {
		return err
	}
	return aligned.Flush()
}

func (t *BoundTable) heading() []string {
	if t.Runs == nil {
		return nil
	}
	lines := []string{strings.Trim(fmt.Sprintf("%q", t.Runs), "[]")}
	if t.Gap != nil {
		gap := fmt.Sprintf("measured gap at step %d: %s", *t.Step, withError(*t.Gap, t.GapError))
		if t.GapError != nil {
			gap += fmt.Sprintf(", the mean of %d seeds and its standard error", len(t.Runs))
		}
		lines = append(lines, gap)
	}
	for _, note := range t.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	return append(lines, "")
}

func (e *Entry) line() string {
	value, l := e.Value.Short(), "none"
	if e.bound.Error != nil {
		value = store.Bound{Value: e.Value, Error: (*store.Number)(e.Error)}.Short()
	}
	if e.Vacuous {
		value += ", vacuous"
	}
	if e.LogValue != nil {
		value += fmt.Sprintf(" = exp(%.8g)", float64(*e.LogValue))
	}
	if e.Source != "" {
		l = e.Source
	}
	if e.Lipschitz != nil {
		l = e.Lipschitz.Short() + ", " + l
	}
	return strings.Join([]string{e.Name, value, e.Assumptions, l}, "\t")
}
