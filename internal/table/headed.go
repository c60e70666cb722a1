package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrNoHeader says that no line at the top of a table is clearly its header.
var ErrNoHeader = errors.New("it has no header that names its columns")

// Headed is a table whose header names its columns. Its cells may be numbers, text or empty, and may span lines.
type Headed struct {
	Separator  byte
	Header     []string
	HeaderLine int
	Titles     []string // the lines above the header
	// FirstLegacyLine is the first line so far that was not UTF-8, and was taken as Windows-1252, or else 0.
	FirstLegacyLine int

	reader *Reader
	ahead  []line // scanned while the header was looked for
}

// OpenHeaded reads as far as the header. isKnown reports whether some cells have a name that the header is expected to
// have, which tells it from a title, and from a row if its other names are numbers.
func OpenHeaded(from io.Reader, isKnown func(cells []string) bool) (*Headed, error) {
	h := &Headed{reader: newReader(from)}
	for count, size := 0, 0; count < 3*maxTopLines && (size < 1<<18 || count < 12); {
		next, err := h.scan()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if h.ahead, size = append(h.ahead, next.clone()), size+len(next.text)+1; !isBlank(next.text) {
			count++
		} else if size > maxLineBytes {
			break
		}
	}
	top := h.sampleTop()
	if top.separator == ' ' && isKnown([]string{strings.Trim(top.records[0].text, `" `)}) {
		top = h.sampleBy(';') // a single column, whose cells have spaces
	}
	header, err := top.findHeader(isKnown)
	if err != nil {
		return nil, err
	}
	for _, title := range top.records[:header] {
		h.Titles = append(h.Titles, title.text)
	}
	found := top.records[header]
	h.Separator, h.Header, h.HeaderLine = top.separator, found.cells[:max(found.used, top.used)], found.line
	h.ahead = h.ahead[found.end:]
	return h, nil
}

// scan gives the next line of the stream. One that is not UTF-8 is as Excel saves it in western languages.
func (h *Headed) scan() (line, error) {
	next, err := h.reader.lines.next()
	if !utf8.Valid(next.text) {
		next.text, _ = charmap.Windows1252.NewDecoder().Bytes(next.text)
		h.FirstLegacyLine = cmp.Or(h.FirstLegacyLine, next.number)
	}
	return next, err
}

func (h *Headed) next() (next line, err error) {
	if len(h.ahead) == 0 {
		return h.scan()
	}
	next, h.ahead = h.ahead[0], h.ahead[1:]
	return next, nil
}

// Read returns the next row's line and a cell for each name of the header, or io.EOF. The next call reuses the slice.
func (h *Headed) Read() (number int, cells []string, err error) {
	row, err := h.next()
	for err == nil && isBlank(row.text) {
		row, err = h.next()
	}
	if err != nil {
		return 0, nil, err
	}
	if row.text, err = joinQuoted(row.text, h.Separator, h.next); errors.Is(err, errOpenQuote) {
		return 0, nil, fmt.Errorf("line %d %w; close or remove it", row.number, err)
	} else if err != nil {
		return 0, nil, err
	}
	cells = h.reader.splitAll(row.text, h.Separator)
	if used := len(withoutEmptyEnd(cells)); len(cells) < len(h.Header) || used > len(h.Header) {
		return 0, nil, fmt.Errorf("line %d has %d cells but the header, line %d, has %d; mend or remove the line, "+
			"which may be cut off, and put quotes around a cell that has a %q in it",
			row.number, len(cells), h.HeaderLine, len(h.Header), h.Separator)
	}
	if cells = cells[:len(h.Header)]; slices.Equal(cells, h.Header) {
		return 0, nil, fmt.Errorf("line %d repeats the header, as when files are joined; remove it", row.number)
	}
	return row.number, cells, nil
}

var errOpenQuote = errors.New("opens a quote that is not closed")

// joinQuoted adds lines to a record for as long as a quoted cell of it is open.
func joinQuoted(text []byte, separator byte, next func() (line, error)) ([]byte, error) {
	isOpen, _ := endsInQuote(text, separator, false)
	if isOpen {
		text = bytes.Clone(text)
	}
	for isOpen {
		more, err := next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		text = append(append(text, '\n'), more.text...)
		var isSound bool
		isOpen, isSound = endsInQuote(more.text, separator, true)
		if err != nil || !isSound || len(text) > maxLineBytes {
			return nil, errOpenQuote
		}
	}
	return text, nil
}

// endsInQuote follows the quotes of a line. It is not sound if a quoted cell has a lone quote within it.
func endsInQuote(text []byte, separator byte, isOpen bool) (_, isSound bool) {
	padding := " "
	if separator == ' ' {
		padding = ""
	}
	for at := 0; ; {
		found := bytes.IndexByte(text[at:], '"')
		if found < 0 {
			return isOpen, true
		}
		at += found + 1
		before, after := bytes.TrimRight(text[:at-1], padding), bytes.TrimLeft(text[at:], padding)
		switch {
		case !isOpen:
			isOpen = len(before) == 0 || before[len(before)-1] == separator
		case bytes.HasPrefix(text[at:], []byte(`"`)):
			at++
		case len(after) == 0 || after[0] == separator:
			isOpen = false
		default:
			return false, false
		}
	}
}
