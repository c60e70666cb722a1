package store

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"genbound/internal/table"
)

// Table reads a log by the names of its columns, so a spreadsheet may have moved them or added others.
type Table struct {
	rows    *table.Reader
	columns map[string]int
	cells   []string // of the current row
	Err     error    // the first error, after which Next returns false
}

// NewTable finds the header, which must have each of the needed columns once.
func NewTable(file io.Reader, needed []string) (*Table, error) {
	rows, err := table.OpenNamed(file, needed)
	if err != nil {
		return nil, err
	}
	t := &Table{rows: rows, columns: map[string]int{}}
	for i, name := range rows.Header {
		t.columns[name] = i
	}
	for _, name := range needed {
		if first := slices.Index(rows.Header, name); first < 0 {
			return nil, fmt.Errorf("the column %s is missing", name)
		} else if first != t.columns[name] {
			return nil, fmt.Errorf("the column %s is there twice", name)
		}
	}
	return t, nil
}

// Columns returns the names in the header, in no order.
func (t *Table) Columns() []string { return slices.Collect(maps.Keys(t.columns)) }

// Next moves to the next row that is not empty.
func (t *Table) Next() bool {
	for t.Err == nil {
		cells, err := t.rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		t.cells, t.Err = cells, err
		if err == nil && len(cells) > 0 {
			return true
		}
	}
	return false
}

// Fail sets Err, with the line of the current row.
func (t *Table) Fail(format string, args ...any) {
	if t.Err == nil {
		t.Err = fmt.Errorf("line %d: %s", t.rows.Line(), fmt.Sprintf(format, args...))
	}
}

// Text returns a cell of the current row. It is empty if the column is not there, or the row ends before it.
func (t *Table) Text(column string) string {
	if i, found := t.columns[column]; found && i < len(t.cells) {
		return t.cells[i]
	}
	return ""
}

// Number returns a cell of the current row, and sets Err if it is not a number.
func (t *Table) Number(column string) float64 {
	text := t.Text(column)
	value, ok := table.Number(text)
	if t.rows.Separator == ',' && strings.Contains(text, ",") { // that comma may mark thousands
		value, ok = 0, false
	}
	if !ok || math.IsNaN(value) {
		t.Fail("%s is %q, not a plain number", column, text)
	}
	return value
}
