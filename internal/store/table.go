package store

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// maxTitleLines is how far down a table's header may be.
const maxTitleLines = 20

// Table reads a CSV file as we write it or as a spreadsheet saves it again: with a byte-order mark,
// another separator, decimal commas, quotes, title lines, empty rows, or columns moved or added.
type Table struct {
	reader  *csv.Reader
	columns map[string]int
	skipped int // lines up to and including the header
	cells   []string
	Err     error // the first one sticks
}

// NewTable finds the header, which is the first line to name any two of the needed columns.
func NewTable(file io.Reader, needed []string) (*Table, error) {
	lines := decodeLines(file)
	for t := (&Table{}); t.skipped < maxTitleLines; {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		t.skipped++
		for _, separator := range ",;\t|" {
			names, _ := newCSVReader(strings.NewReader(line), separator).Read()
			for i := range names {
				names[i] = strings.ToLower(strings.TrimSpace(names[i]))
			}
			if missing := slices.DeleteFunc(slices.Clone(needed), func(name string) bool { return slices.Contains(names, name) }); len(missing) <= len(needed)-2 {
				t.reader = newCSVReader(lines, separator)
				return t, t.setColumns(names, needed)
			}
		}
	}
	return nil, fmt.Errorf("its first %d lines have no header with the columns %s; it must be CSV, not a workbook",
		maxTitleLines, strings.Join(needed, ", "))
}

// decodeLines gives UTF-8 whose lines end in a line feed, where the file has UTF-16 or bare carriage returns.
func decodeLines(file io.Reader) *bufio.Reader {
	lines := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if start, _ := lines.Peek(lines.Size()); bytes.ContainsRune(start, '\n') {
		return lines
	}
	return bufio.NewReader(transform.NewReader(lines, runes.Map(func(r rune) rune {
		if r == '\r' {
			return '\n'
		}
		return r
	})))
}

func newCSVReader(from io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(from)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.ReuseRecord = separator, -1, true, true
	return reader
}

func (t *Table) setColumns(names, needed []string) error {
	t.columns = map[string]int{}
	for i, name := range names {
		t.columns[name] = i
	}
	for _, name := range needed {
		if i := slices.Index(names, name); i < 0 {
			return fmt.Errorf("the column %s is missing", name)
		} else if i != t.columns[name] {
			return fmt.Errorf("the column %s is there twice", name)
		}
	}
	return nil
}

// Columns are in no order.
func (t *Table) Columns() []string { return slices.Collect(maps.Keys(t.columns)) }

// Next moves to the next row that is not empty.
func (t *Table) Next() bool {
	for t.Err == nil {
		cells, err := t.reader.Read()
		if errors.Is(err, io.EOF) {
			return false
		}
		t.cells, t.Err = cells, err
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			return t.Err == nil
		}
	}
	return false
}

// Fail sets Err, with the line of the row.
func (t *Table) Fail(format string, args ...any) {
	if t.Err == nil {
		line, _ := t.reader.FieldPos(0)
		t.Err = fmt.Errorf("line %d: %s", t.skipped+line, fmt.Sprintf(format, args...))
	}
}

// Text is empty for a column that is not there, and for a cell past the end of the row, since spreadsheets drop empty
// ones there.
func (t *Table) Text(column string) string {
	if i, found := t.columns[column]; found && i < len(t.cells) {
		return strings.TrimSpace(t.cells[i])
	}
	return ""
}

// Number fails for a cell that is none.
func (t *Table) Number(column string) float64 {
	text := t.Text(column)
	if t.reader.Comma != ',' { // where commas separate, one inside a number may mark thousands
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) {
		t.Fail("%s is %q, not a plain number", column, t.Text(column))
	}
	return value
}
