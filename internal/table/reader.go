// Package table reads CSV as programs and spreadsheets save it: in UTF-8 or UTF-16, with any usual separator and line
// ending, and with quotes, blank lines and titles.
//
// [OpenNamed], [OpenHeaded] and [OpenNumeric] find where the rows begin. Each row's cells then come as text, and the
// caller decides what a column holds.
package table

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"
)

// separators are in the order in which they are tried. The comma is last, since it may be a decimal mark.
const separators = ";|\t,"

// Reader gives the rows of a table. Lines are counted from 1.
type Reader struct {
	Separator  byte
	Header     []string // the names of the columns, or nil
	HeaderLine int

	lines   *lineScanner
	pending []line // scanned, but not yet returned as rows
	rowLine int
	input   csvInput
	parser  *csv.Reader
}

func newReader(from io.Reader) *Reader {
	r := &Reader{lines: newLineScanner(from)}
	r.parser = csv.NewReader(&r.input)
	r.parser.FieldsPerRecord, r.parser.LazyQuotes, r.parser.ReuseRecord = -1, true, true
	return r
}

// Read returns the cells of the next row, or io.EOF. Cells have no quotes or padding, and empty ones at the row's end
// are dropped, as spreadsheets drop them. The next call reuses the slice.
func (r *Reader) Read() ([]string, error) {
	row, err := r.peek()
	if err != nil {
		return nil, err
	}
	r.advance()
	cells := r.split(row.text, r.Separator)
	return cells, r.lines.err // a quoted cell may have run into an unreadable line
}

// ReadIntegers is a shortcut for tables of pixels, which allocates nothing. If the next row is exactly len(values)
// short runs of digits, it reads them and returns true. Otherwise it leaves the row, or the error, to [Reader.Read].
func (r *Reader) ReadIntegers(values []float64) bool {
	row, err := r.peek()
	if err != nil || !parseIntegers(row.text, r.Separator, values) {
		return false
	}
	r.advance()
	return true
}

// Line is the line on which the row that was read last begins.
func (r *Reader) Line() int { return r.rowLine }

func (r *Reader) peek() (line, error) {
	if len(r.pending) == 0 {
		next, err := r.lines.nextNonBlank()
		if err != nil {
			return line{}, err
		}
		r.pending = append(r.pending, next)
	}
	return r.pending[0], nil
}

func (r *Reader) advance() {
	r.rowLine = r.pending[0].number
	r.pending = slices.Delete(r.pending, 0, 1)
}

// split parses one line, and drops the empty cells at its end. The next call reuses the slice.
func (r *Reader) split(text []byte, separator byte) []string {
	return withoutEmptyEnd(r.splitAll(text, separator))
}

func (r *Reader) splitAll(text []byte, separator byte) []string {
	hasQuotes := bytes.IndexByte(text, '"') >= 0
	if separator == ' ' && !hasQuotes { // any run of white space is one separator
		return strings.Fields(string(text))
	}
	r.input.addLine(bytes.Trim(text, " "))
	r.parser.Comma = rune(separator)
	r.parser.TrimLeadingSpace = hasQuotes && separator != '\t' // so that a padded quote still opens a cell
	cells, _ := r.parser.Read()                                // with lazy quotes, only an empty line fails
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

func withoutEmptyEnd(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// csvInput hands encoding/csv one line at a time, so that it never reads ahead. The separator can then change between
// lines, and rows can bypass it.
type csvInput struct {
	buffer bytes.Buffer
	// continuation has the further lines of a quoted cell. If it is nil, a cell ends with its line.
	continuation *lineScanner
}

func (in *csvInput) addLine(text []byte) {
	in.buffer.Write(text)
	in.buffer.WriteByte('\n')
}

func (in *csvInput) Read(to []byte) (int, error) {
	if in.buffer.Len() == 0 && in.continuation != nil {
		if next, err := in.continuation.next(); err == nil {
			in.addLine(next.text)
		}
	}
	return in.buffer.Read(to)
}
