package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 16 << 20
	maxTopLines  = 100 // above the rows, not counting blank ones
)

// ErrLongLine is wrapped by the error for a line that is past the limit.
var ErrLongLine = fmt.Errorf("longer than the limit of %d MiB", maxLineBytes>>20)

// ReadError is a failure of the stream, as opposed to a fault in the text.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

type line struct {
	number int
	text   []byte // without its ending
}

func (l line) clone() line { return line{l.number, bytes.Clone(l.text)} }

// lineScanner decodes a stream and cuts it into lines. A line's text is valid until the next line is scanned.
type lineScanner struct {
	scanner  *bufio.Scanner
	count    int
	searched int   // bytes of the unfinished line that hold no ending, so that a long line is searched only once
	err      error // the first failure; never io.EOF
}

func newLineScanner(from io.Reader) *lineScanner {
	s := &lineScanner{scanner: bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))}
	s.scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	s.scanner.Split(s.cutLine)
	return s
}

// cutLine is a [bufio.SplitFunc] that ends a line at LF, CRLF or a bare CR.
func (s *lineScanner) cutLine(data []byte, atEOF bool) (advance int, text []byte, err error) {
	end := len(data)
	for _, ending := range []byte("\n\r") {
		if at := bytes.IndexByte(data[s.searched:end], ending); at >= 0 {
			end = s.searched + at
		}
	}
	rest := data[end:]
	if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") { // an LF may follow
		s.searched = end
		return 0, nil, nil
	}
	s.searched = 0
	if bytes.HasPrefix(rest, []byte("\r\n")) {
		return end + 2, data[:end], nil
	}
	return min(end+1, len(data)), data[:end], nil
}

// next returns io.EOF after the last line.
func (s *lineScanner) next() (line, error) {
	if s.err != nil {
		return line{}, s.err
	}
	found := s.scanner.Scan()
	switch err := s.scanner.Err(); { // after a failure, the scanner still returns the part of a line that it has
	case errors.Is(err, bufio.ErrTooLong):
		s.err = fmt.Errorf("line %d is %w", s.count+1, ErrLongLine)
	case err != nil:
		s.err = ReadError{err}
	case !found:
		return line{}, io.EOF
	default:
		s.count++
		return line{s.count, s.scanner.Bytes()}, nil
	}
	return line{}, s.err
}

// isBlank reports whether a line has only separators, quotes, spaces and DOS's end-of-file mark.
func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, separators+"\" \x1a")) == 0 }

func (s *lineScanner) nextNonBlank() (line, error) {
	for {
		next, err := s.next()
		if err != nil || !isBlank(next.text) {
			return next, err
		}
	}
}
