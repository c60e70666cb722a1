package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// With this many numbers a line is a row, even if a word has strayed into it.
	manyNumbers = 8
	// Pixels are below 256, so a line that counts further is no image.
	maxCountingPixels = 256
)

// Numeric is a table whose rows are numbers, apart from a label that may be text. It need not have a header. Each row
// is one line, so that a stray quote cannot swallow the rows below it.
type Numeric struct {
	*Reader
	Width         int      // cells in the first row
	FirstRow      int      // its line
	FirstRowBytes int      // its length, from which a caller can estimate the number of rows
	Titles        []string // the lines above the rows, other than the header
	Above         []Record // the titles and the header, without comments
}

// Record is a line's number and its cells.
type Record struct {
	Line  int
	Cells []string
}

// Options help to tell a header that has numbers from a row.
type Options struct {
	NumberedHeader bool     // a first line of 0, 1, 2, … is a header, as pandas writes it
	LabelNames     []string // so is a line of numbers and one of these words
	RowsFrom       int      // if not 0, the rows begin at this line or before
}

// OpenNumeric reads as far as the first row, which decides the separator and the width.
func OpenNumeric(from io.Reader, options Options) (*Numeric, error) {
	search := rowSearch{Numeric: &Numeric{Reader: newReader(from)}, Options: options}
	if err := search.findFirstRow(); err != nil {
		return nil, err
	}
	if err := search.findHeader(); err != nil {
		return nil, err
	}
	return search.Numeric, nil
}

// rowSearch is the state of the search for the first row.
type rowSearch struct {
	*Numeric
	Options
	top []line // the lines above the rows
	// labelledWidth is the width of the last of those if it could be a row whose label is text, and otherwise 0.
	labelledWidth int
}

// lineKind is what a line at the top of a table turns out to be.
type lineKind int

const (
	titleOrHeader  lineKind = iota // the width of the rows will tell which
	numericHeader                  // numbers, and the name of the labels
	firstRow                       // the rows begin here
	secondRow                      // the rows began on the line before
	headerOrPixels                 // 0, 1, 2, …, which could be either
)

func (s *rowSearch) findFirstRow() error {
	for size := 0; ; {
		next, err := s.lines.nextNonBlank()
		if errors.Is(err, io.EOF) || len(s.top) > maxTopLines || size > maxLineBytes {
			return noRows(s.top)
		} else if err != nil {
			return err
		}
		next, size = next.clone(), size+len(next.text)
		s.Separator = separatorOf(next.text)
		p := s.profileOf(next.text)
		kind := s.classify(next.number, p)
		switch kind {
		case headerOrPixels:
			return fmt.Errorf("line %d counts up from 0, so it may be a header as pandas writes it, or an image; "+
				"if it is the header, say where the labels are with --label-column, or else give the file a header",
				next.number)
		case secondRow:
			last := len(s.top) - 1
			s.top, s.pending = s.top[:last], []line{s.top[last]}
			fallthrough
		case firstRow:
			s.pending = append(s.pending, next)
			s.Width, s.FirstRow, s.FirstRowBytes = len(p.cells), s.pending[0].number, len(next.text)
			return nil
		}
		s.top, s.labelledWidth = append(s.top, next), 0
		if kind == numericHeader {
			s.HeaderLine = next.number
		} else if p.mayHaveTextLabel() {
			s.labelledWidth = len(p.cells)
		}
	}
}

// classify applies the first rule that fits.
func (s *rowSearch) classify(number int, p profile) lineKind {
	width := len(p.cells)
	if number == s.RowsFrom {
		return firstRow
	}
	if s.LabelNames != nil && p.hasOneWord() && s.labelledWidth == 0 {
		switch named, belowHeader := p.hasAnyWord(s.LabelNames), s.hasLineOfWidth(width); {
		case belowHeader && !named:
			return firstRow
		case named && (!belowHeader || p.isSequence()):
			return numericHeader
		}
	}
	switch {
	case p.mayHaveTextLabel() && width == s.labelledWidth:
		return secondRow
	case p.mayHaveTextLabel() && s.hasLineOfWidth(width):
		return firstRow
	case !p.allNumbers():
		if p.countsUp || p.numbers < max(manyNumbers, width/2) {
			return titleOrHeader
		}
	case width < 2:
		return titleOrHeader
	case p.isSequence():
		if width > maxCountingPixels || s.NumberedHeader && s.top == nil && width > manyNumbers {
			return titleOrHeader
		}
		if p.cells[0] == "0" && !s.hasLineOfWidth(width) {
			return headerOrPixels
		}
	}
	return firstRow
}

// hasLineOfWidth reports whether a line seen so far could be the header of rows that wide.
func (s *rowSearch) hasLineOfWidth(width int) bool {
	return slices.ContainsFunc(s.top, func(l line) bool { return len(s.split(l.text, s.Separator)) == width })
}

// findHeader sorts the lines above the rows into a header and titles. It refuses any that could be a faulty row.
func (s *rowSearch) findHeader() error {
	for _, l := range s.top {
		p := s.profileOf(bytes.TrimLeft(l.text, "# "))
		isComment := bytes.HasPrefix(l.text, []byte("# ")) // unlike a spreadsheet's #N/A
		if !isComment {
			s.Above = append(s.Above, Record{l.number, p.cells})
		}
		switch width := len(p.cells); {
		case width == s.Width && (p.countsUp || l.number == s.HeaderLine):
			s.Header, s.HeaderLine = p.cells, l.number
		case width == s.Width:
			word := slices.IndexFunc(p.cells, func(cell string) bool { return !IsNumber(cell) })
			if word >= 0 && !isComment {
				return NotANumber(l.number, word, p.cells[word])
			}
		case width >= max(manyNumbers, s.Width*3/4), p.allNumbers() && width > 0 && !isComment:
			return fmt.Errorf("line %d has %d cells but line %d has %d; "+
				"give the header a name for every column, or remove the line", l.number, width, s.FirstRow, s.Width)
		default:
			s.Titles = append(s.Titles, string(l.text))
		}
	}
	return nil
}

func noRows(top []line) error {
	const wanted = "each row needs a label and its pixels as numbers, or else " + headerAdvice
	if len(top) == 0 {
		return errors.New("it is empty; " + wanted)
	}
	shown := top[min(1, len(top)-1)] // the first line may well be a header
	return fmt.Errorf("it has no rows of numbers (line %d is %.40q); %s", shown.number, shown.text, wanted)
}

// separatorOf finds the separator of a line of numbers.
func separatorOf(text []byte) byte {
	text = bytes.TrimSpace(text)
	for _, separator := range []byte(separators) {
		if bytes.IndexByte(text, separator) >= 0 {
			return separator
		}
	}
	return ' ' // as numpy.savetxt writes
}

// profile is what the rules need to know about a line.
type profile struct {
	cells   []string
	numbers int // how many of the cells are numbers
	// countsUp says that any numbers go 0, 1, 2, … or 1, 2, 3, …, as the names of columns may.
	countsUp       bool
	startsWithHash bool
}

func (r *Reader) profileOf(text []byte) profile {
	p := profileOfCells(slices.Clone(r.split(text, r.Separator)))
	p.startsWithHash = bytes.HasPrefix(text, []byte("#"))
	return p
}

func profileOfCells(cells []string) profile {
	p, first := profile{cells: cells, countsUp: true}, 0.0
	for _, cell := range p.cells {
		if value, ok := Number(cell); ok {
			if p.numbers == 0 {
				first = value
			}
			p.countsUp = p.countsUp && value == first+float64(p.numbers) && (first == 0 || first == 1)
			p.numbers++
		}
	}
	return p
}

func (p profile) allNumbers() bool { return p.numbers == len(p.cells) }

// isSequence reports whether the numbers count up for too long to do so by chance.
func (p profile) isSequence() bool { return p.countsUp && p.numbers > 2 }

// hasOneWord reports whether the line is numbers and a single other cell, and is no comment.
func (p profile) hasOneWord() bool {
	return p.numbers > 0 && p.numbers == len(p.cells)-1 && !p.startsWithHash
}

func (p profile) mayHaveTextLabel() bool { return p.hasOneWord() && !p.isSequence() }

func (p profile) hasAnyWord(words []string) bool {
	return slices.ContainsFunc(p.cells, func(cell string) bool {
		isCell := func(word string) bool { return strings.EqualFold(word, cell) }
		return cell != "" && !IsNumber(cell) && slices.ContainsFunc(words, isCell)
	})
}
