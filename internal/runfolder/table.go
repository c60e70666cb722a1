package runfolder

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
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

// table reads a CSV file as we write it or as a spreadsheet saves it again: with a byte-order mark,
// another separator, decimal commas, quotes, title lines, empty rows, or columns moved or added.
type table struct {
	reader  *csv.Reader
	columns map[string]int
	skipped int // lines up to and including the header
	cells   []string
	err     error // the first one sticks
}

// newTable finds the header, which is the first line to name any two of the needed columns.
func newTable(file io.Reader, needed []string) (*table, error) {
	lines := decodeLines(file)
	for t := (&table{}); t.skipped < maxTitleLines; {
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

func (t *table) setColumns(names, needed []string) error {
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

// next moves to the next row that is not empty.
func (t *table) next() bool {
	for t.err == nil {
		cells, err := t.reader.Read()
		if errors.Is(err, io.EOF) {
			return false
		}
		if t.cells, t.err = cells, err; slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			return t.err == nil
		}
	}
	return false
}

func (t *table) fail(format string, args ...any) {
	if t.err == nil {
		line, _ := t.reader.FieldPos(0)
		t.err = fmt.Errorf("line %d: %s", t.skipped+line, fmt.Sprintf(format, args...))
	}
}

// text is empty for a column that is not there, and for a cell past the end of the row, since spreadsheets drop empty
// ones there.
func (t *table) text(column string) string {
	if i, found := t.columns[column]; found && i < len(t.cells) {
		return strings.TrimSpace(t.cells[i])
	}
	return ""
}

func (t *table) number(column string) float64 {
	text := t.text(column)
	if t.reader.Comma != ',' { // where commas separate, one inside a number may mark thousands
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) {
		t.fail("%s is %q, not a plain number", column, t.text(column))
	}
	return value
}
