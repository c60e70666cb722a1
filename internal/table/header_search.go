package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// sample is the top of a table, as one separator divides it.
type sample struct {
	separator byte
	records   []record
	width     int // the commonest number of cells
	agreeing  int // how many lines the records with that many take
	used      int // the width without the columns at the end that are always empty
}

type record struct {
	line  int
	end   int // the index of the line after it, among those that were scanned
	text  string
	cells []string
	used  int // the cells up to the last that is not empty
}

// sampleTop takes the separator under which most lines have one number of cells.
func (h *Headed) sampleTop() (best sample) {
	for _, separator := range []byte(separators + " ") {
		if !slices.ContainsFunc(h.ahead, func(l line) bool { return bytes.IndexByte(l.text, separator) >= 0 }) {
			continue
		}
		// Words have spaces between them, so those separate cells only if nothing else does.
		if s := h.sampleBy(separator); s.width > 1 && s.agreeing > best.agreeing && (separator != ' ' ||
			s.agreeing > 2*best.agreeing) {
			best = s
		}
	}
	if best.width == 0 { // a single column
		return h.sampleBy(';')
	}
	return best
}

func (h *Headed) sampleBy(separator byte) sample {
	s, counts := sample{separator: separator}, map[int]int{}
	for at := 0; at < len(h.ahead); {
		first, end := h.ahead[at], at+1
		text, err := joinQuoted(bytes.TrimPrefix(first.text, []byte("# ")), separator, func() (line, error) {
			if end++; end > len(h.ahead) {
				return line{}, io.EOF
			}
			return h.ahead[end-1], nil
		})
		if err != nil {
			text, end = first.text, at+1
		}
		lines := end - at
		if at = end; isBlank(text) {
			continue
		}
		cells := slices.Clone(h.reader.splitAll(text, separator))
		s.records = append(s.records, record{first.number, end, string(text), cells, len(withoutEmptyEnd(cells))})
		if counts[len(cells)] += lines; counts[len(cells)] >= s.agreeing {
			s.width, s.agreeing = len(cells), counts[len(cells)]
		}
	}
	for _, r := range s.records {
		if len(r.cells) == s.width {
			s.used = max(s.used, r.used)
		}
	}
	s.nameRowNames()
	return s
}

// nameRowNames mends the header of R's write.table, which has no cell above the rows' names. All of those are quoted.
func (s *sample) nameRowNames() {
	if len(s.records) < 2 {
		return
	}
	top := &s.records[0]
	if len(top.cells) == s.width-1 && top.used == s.used-1 && strings.Count(top.text, `"`) == 2*top.used &&
		!slices.ContainsFunc(s.records, func(r record) bool { return r.text[0] != '"' }) {
		top.cells, top.used = slices.Insert(top.cells, 0, ""), s.used
	}
}

// isWord reports whether a cell is text that stands for no number, truth value or gap.
func isWord(cell string) bool {
	_, isNumber := ParseNumeral(cell)
	_, isBoolean := Boolean(cell)
	return !isNumber && !isBoolean && !IsMissingNumber(cell)
}

// columnTally counts what a column of the sample holds.
type columnTally struct {
	numbers, words int
	counts         map[string]int // of each word
}

func (c columnTally) isNumeric() bool { return c.numbers > 0 && c.numbers >= c.words }

func (s sample) tally() []columnTally {
	columns := make([]columnTally, s.used)
	for _, r := range s.records {
		for i, cell := range r.cells[:min(r.used, s.used)] {
			switch c := &columns[i]; {
			case len(r.cells) < s.used:
			case isWord(cell):
				if c.words++; c.counts == nil {
					c.counts = map[string]int{}
				}
				c.counts[cell]++
			case cell != "" && (cell[len(cell)-1]-'0' < 10 || !IsMissingNumber(cell)):
				c.numbers++
			}
		}
	}
	return columns
}

// evidence says how a line compares with the columns that it lies in.
type evidence struct {
	filled, words int
	overNumbers   int // words in columns of numbers
	recurring     int // words that their column has again
	numeric       int // columns of numbers
	empty, dashes int // its cells in those: gaps as programs write them, and marks such as - that units may be too
}

func evidenceOf(r record, columns []columnTally) (e evidence) {
	for i, c := range columns[:min(len(columns), len(r.cells))] {
		if r.cells[i] != "" {
			e.filled++
		}
		if c.isNumeric() {
			if e.numeric++; IsMissing(r.cells[i]) {
				e.empty++
			} else if IsMissingNumber(r.cells[i]) {
				e.dashes++
			}
		}
		if !isWord(r.cells[i]) {
			continue
		}
		if e.words++; c.isNumeric() {
			e.overNumbers++
		} else if c.counts[r.cells[i]] > 1 {
			e.recurring++
		}
	}
	return e
}

func (e evidence) isRow() bool {
	return e.overNumbers == 0 && (e.words == 0 || 2*e.recurring > e.words || e.recurring > 0 && e.numeric > 0)
}

func (e evidence) isNames() bool {
	return 2*e.words >= e.filled && (e.numeric == 0 || 2*e.overNumbers > e.numeric)
}

// mayBeUnits reports whether a line has several words above numbers, or some and nothing that a row would have.
func (e evidence) mayBeUnits() bool {
	marks := e.overNumbers + e.dashes
	return e.overNumbers > 1 || marks > 0 && marks+e.empty == e.numeric && e.recurring == 0
}

// findHeader looks above the first line that is clearly a row. It takes the first line with a known name, or else the
// first that has words where the rows have numbers.
func (s sample) findHeader(isKnown func([]string) bool) (header int, err error) {
	const mostUnsure = 3 // titles that look like rows
	columns, header, unsure := s.tally(), -1, 0
	for i, r := range s.records[:min(len(s.records), maxTopLines+1)] {
		e := evidenceOf(r, columns)
		if len(r.cells) < s.used || 2*e.filled <= s.used && !isKnown(r.cells) {
			continue // a title
		}
		if isKnown(r.cells) && (!e.isRow() || e.words == 0) && (header < 0 || e.isNames()) {
			header = i
			break
		}
		if unsure++; e.isRow() || unsure > mostUnsure && e.overNumbers == 0 {
			break
		}
		if header < 0 && (e.isNames() || e.overNumbers > 0 && countsUp(r.cells)) {
			header = i
		}
	}
	if header < 0 {
		return 0, ErrNoHeader
	}
	if header+1 < len(s.records) {
		below := s.records[header+1]
		if evidenceOf(below, columns).mayBeUnits() {
			return 0, fmt.Errorf("line %d has words where the rows have numbers (%.40q), so it may be units or a "+
				"second header below line %d; remove the one that does not name the columns",
				below.line, below.text, s.records[header].line)
		}
	}
	return header, nil
}

// countsUp reports whether the numbers among some cells go 0, 1, 2, … or 1, 2, 3, …, as the names of columns may.
func countsUp(cells []string) bool { return profileOfCells(cells).isSequence() }
