// Package table reads rows of numbers from CSV as people and spreadsheets save it.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 16 << 20

// Reader gives the rows of a table, which all have the same width.
type Reader struct {
	Titles []string // the lines above the rows, other than the header
	Header []string // the columns' names, if the table has them
	Width  int
	// Above has the cells of the titles and the header, but not of comments. Lines are counted from 1.
	Above                []Line
	HeaderLine, FirstRow int
	// Word is the last row's one cell that is no number, if it has such. The row has NaN at WordAt.
	Word   string
	WordAt int

	lines     *bufio.Scanner
	line      int // counted from 1
	separator byte
	row       []float64
	unread    bool          // the scanner is on a row that Next has yet to give
	held      *numberedLine // and so is the row before that
}

// Line is a line's number and its cells.
type Line struct {
	Number int
	Cells  []string
}

// Options say what the lines themselves may not.
type Options struct {
	Numbered   bool     // a first line of 0, 1, 2, … is a header, as pandas writes it
	LabelNames []string // so is a line of numbers with one of these words
	RowsFrom   int      // if not 0, the rows begin at this line or before
}

// NewReader reads as far as the first row.
func NewReader(from io.Reader, options Options) (*Reader, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0x80 { // perhaps a byte-order mark
		from = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	r := &Reader{lines: bufio.NewScanner(from)}
	r.lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	r.lines.Split(splitLines)
	return r, r.readPreamble(options)
}

// splitLines ends a line at LF, CRLF or a bare CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if carriage := bytes.IndexByte(data[:end], '\r'); carriage >= 0 {
		end = carriage
	}
	switch rest := data[end:]; {
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return end + 2, data[:end], nil
	case len(data) == 0, !atEOF && (len(rest) == 0 || string(rest) == "\r"):
		return 0, nil, nil
	}
	return min(end+1, len(data)), data[:end], nil
}

// scan moves to the next line that has a cell, and gives io.EOF if there is none.
func (r *Reader) scan() error {
	for r.lines.Scan() {
		if r.line++; r.lines.Err() != nil { // the line is whatever came before the error
			break
		}
		if len(bytes.TrimLeft(r.lines.Bytes(), ",;|\t \"\x1a")) > 0 {
			return nil
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than the limit of %d MiB; use npz for such images", r.line+1, maxLineBytes>>20)
	case err != nil:
		return ReadError{err}
	}
	return io.EOF
}

// ReadError is a failure of the stream, as opposed to a fault in the text.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// Line is the place in the file of the last row, counted from 1.
func (r *Reader) Line() int { return r.line }

// LineLength is the length in bytes of the last row, or of the first before any is read.
func (r *Reader) LineLength() int { return len(r.lines.Bytes()) }

// Next gives a row, which is valid until the next call, or io.EOF.
func (r *Reader) Next() ([]float64, error) {
	r.Word = ""
	if held := r.held; held != nil {
		r.held = nil
		return r.parse(held.text)
	}
	if !r.unread {
		if err := r.scan(); err != nil {
			return nil, err
		}
	}
	r.unread = false
	if r.readPlainRow(r.lines.Bytes()) {
		return r.row, nil
	}
	return r.parse(r.lines.Text())
}

func (r *Reader) parse(line string) ([]float64, error) {
	cells := split(line, r.separator)
	if len(cells) != r.Width {
		return nil, fmt.Errorf("line %d has %d cells but line %d has %d; mend or remove the line, which may be cut off",
			r.line, len(cells), r.FirstRow, r.Width)
	}
	for i, cell := range cells {
		var ok bool
		if r.row[i], ok = number(cell); !ok && (cell == "" || r.Word != "") {
			return nil, notANumber(r.line, i, cell)
		} else if !ok {
			r.row[i], r.Word, r.WordAt = math.NaN(), strings.Clone(cell), i
		}
		if mayHaveThousands(cells, i) {
			return nil, fmt.Errorf("line %d, column %d has %q, whose mark may be for decimals or for thousands; write the number without it", r.line, i+1, cell)
		}
	}
	return r.row, nil
}

func notANumber(line, column int, cell string) error {
	if cell == "" {
		return fmt.Errorf("line %d, column %d is empty; every label and pixel needs a number", line, column+1)
	}
	return fmt.Errorf("line %d, column %d has %.24q, which is not a number; only labels may be text", line, column+1, cell)
}

// readPlainRow is the quick way, for a row of nothing but short whole numbers.
func (r *Reader) readPlainRow(line []byte) bool {
	const mostDigits = 9
	row, separator, column, value, digits := r.row, r.separator, 0, 0, 0
	for _, char := range line {
		if digit := char - '0'; digit < 10 {
			value, digits = 10*value+int(digit), digits+1
			continue
		}
		if char != separator || digits == 0 || digits > mostDigits || column == len(row) {
			return false
		}
		row[column], column, value, digits = float64(value), column+1, 0, 0
	}
	if column != len(row)-1 || digits == 0 || digits > mostDigits {
		return false
	}
	row[column] = float64(value)
	return true
}
