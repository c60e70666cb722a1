package dataset

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"genbound/internal/dataset/disk"
	"genbound/internal/shell"
	"genbound/internal/table"
)

// What a column holds, judged by its cells in all frames.

const (
	maxDistinctWords = 1 << 16 // with more, a column is free text
	fewValues        = 32      // as many as a column of numbers and words may have, to be categories
	enoughToJudge    = 10      // cells that it takes to call a column an id
)

var (
	idName = regexp.MustCompile(`(?i:(^|[^\pL])(g?u*id)$|^id[^\pL]|^(index|idx|unnamed: [\d.]+)$)|\p{Ll}I[dD]$`)
	// counterName is weaker, and marks an id only if the values count the rows. R calls such a column X or ...1.
	counterName = regexp.MustCompile(`(?i:row|num|index|serial|sample|record|(id|n[or]\.?)$)|^(X|#|\.\.\.1)$`)
	gap         = float32(math.NaN())
)

// piece is the part of a column that one frame has.
type piece struct {
	*frame
	column *frameColumn
	values []float32 // for each row a number, NaN for a gap, a word's place among the words, or a list
	marks  markEvidence
}

// cells gives those of the rows that have a label.
func (p *piece) cells() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for row, cell := range p.column.all() {
			if p.labels[row] != noLabel && !yield(row, cell) {
				return
			}
		}
	}
}

// cellPlace is a cell that a message may have to name.
type cellPlace struct {
	*frame
	row  int
	cell string
}

// survey is a column of inputs across the frames.
type survey struct {
	name   string
	place  int // among the inputs
	pieces []*piece
	length int // of a list, or 0

	numbers, gaps, others          int // how many cells are such
	firstGap, firstOther, infinite cellPlace
	hasFractions, hasThousands     bool
	bare                           cellPlace // the first number other than 0 that has no unit
	units                          map[string]cellPlace

	words   []string // sorted, if the column is categories; a gap is ""
	leftOut string   // why it is, or empty
}

// readNumbers takes the cells as numbers, and counts those that are none.
func (s *survey) readNumbers() {
	isGap := map[string]bool{} // for the first few cells that are no numbers, which saves parsing them again
	for _, p := range s.pieces {
		p.values = make([]float32, p.rows)
		for row, cell := range p.cells() {
			missing, isKnown := false, false
			if len(isGap) > 0 {
				missing, isKnown = isGap[cell]
			}
			if !isKnown && s.readNumber(p, row, cell) {
				continue
			} else if !isKnown {
				if missing = table.IsMissingNumber(cell); len(isGap) < maxDistinctWords {
					isGap[cell] = missing
				}
			}
			count, first := &s.others, &s.firstOther
			if missing {
				count, first = &s.gaps, &s.firstGap
			}
			if p.values[row], *count = gap, *count+1; *count == 1 {
				*first = cellPlace{p.frame, row, cell}
			}
		}
	}
}

func (s *survey) readNumber(p *piece, row int, cell string) bool {
	n, ok := table.ParseNumeral(cell)
	if !ok {
		if n.Value, ok = table.Boolean(cell); !ok {
			return false
		}
	}
	if p.column.Holds == disk.HoldsText {
		p.marks.add(n, row, cell)
	}
	if math.Abs(n.Value) > math.MaxFloat32 && s.infinite.frame == nil {
		s.infinite = cellPlace{p.frame, row, cell}
	}
	if n.Unit != "" && s.units[n.Unit].frame == nil {
		s.units[n.Unit] = cellPlace{p.frame, row, cell}
	} else if n.Unit == "" && n.Value != 0 && s.bare.frame == nil {
		s.bare = cellPlace{p.frame, row, cell}
	}
	p.values[row], s.numbers = float32(n.Value), s.numbers+1
	s.hasFractions = s.hasFractions || n.Value != math.Trunc(n.Value)
	return true
}

// wordOf spells a category as all programs would agree to.
func wordOf(cell string) string {
	if _, isBoolean := table.Boolean(cell); isBoolean {
		return strings.ToLower(cell)
	} else if table.IsMissing(cell) {
		return ""
	}
	return norm.NFC.String(strings.ToValidUTF8(cell, "\ufffd"))
}

// distinctWords lists the column's cells in sorted order, and stops once it has more than the most.
func (s *survey) distinctWords(most int) []string {
	seen := map[string]bool{}
	for _, p := range s.pieces {
		for _, cell := range p.cells() {
			if word := wordOf(cell); !seen[word] {
				if seen[strings.Clone(word)] = true; len(seen) > most {
					return slices.Sorted(maps.Keys(seen))
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// readWords takes the cells as categories.
func (s *survey) readWords(words []string) {
	places := classNumbers(words)
	for _, p := range s.pieces {
		p.values = slices.Grow(p.values[:0], p.rows)[:p.rows]
		clear(p.values)
		p.marks = markEvidence{}
		for row, cell := range p.cells() {
			p.values[row] = float32(places[wordOf(cell)])
		}
	}
	s.words = words
}

// judge settles whether the column is numbers, categories or left out.
func (s *survey) judge() error {
	s.readNumbers()
	filled := s.numbers + s.others
	isMostlyNew := func(words []string) bool {
		return len(words) > maxDistinctWords || filled >= enoughToJudge && 10*len(words) > 9*filled
	}
	switch {
	case filled == 0:
		s.leftOut = asEmpty
		return nil
	case s.others == 0:
		if s.isCounter() ||
			idName.MatchString(s.name) && !s.hasFractions && isMostlyNew(s.distinctWords(maxDistinctWords)) {
			s.leftOut = asIndex
			return nil
		}
		return s.checkNumbers()
	}
	words := s.distinctWords(maxDistinctWords)
	isNoDate := func(word string) bool { return !table.IsDate(word) && !table.IsMissingNumber(word) }
	switch {
	case !slices.ContainsFunc(words, isNoDate):
		s.leftOut = asDates
	case s.numbers > 0 && !s.areCodes(words):
		return s.strayWordError()
	case isMostlyNew(words):
		s.leftOut = asFreeText
	default:
		s.readWords(words)
	}
	return nil
}

// areCodes tells categories of which some are numbers, such as 1, 2 and 3+, from measurements with a stray word.
func (s *survey) areCodes(distinct []string) bool {
	numbers := 0
	for _, word := range distinct {
		if _, isNumber := table.ParseNumeral(word); isNumber {
			numbers++
		}
	}
	words := len(distinct) - numbers
	if s.others == 1 && s.numbers > 1 {
		return false
	}
	return words > numbers || !s.hasFractions && (len(distinct) <= fewValues || words > fewValues)
}

func (s *survey) strayWordError() error {
	at := s.firstOther
	advice := "mend it, write NA if the value is missing"
	if at.row == 0 {
		advice = "remove the line if it is units or a second header, or else " + advice
	}
	return fmt.Errorf("%s has %.24q among numbers; %s, or give --drop-column %s",
		at.at(at.row, s.name), at.cell, advice, shell.Quote(s.name))
}

func (s *survey) checkNumbers() error {
	if at := s.infinite; at.frame != nil {
		return fmt.Errorf("%s has %.24q, which is not finite; mend it, write NA if the value is missing, or give "+
			"--drop-column %s", at.at(at.row, s.name), at.cell, shell.Quote(s.name))
	}
	if s.units["%"].frame != nil && s.bare.frame != nil { // which may be a share or a percentage
		s.units[""] = s.bare
	}
	if units := slices.Sorted(maps.Keys(s.units)); len(units) > 1 {
		at := s.units[units[0]]
		return fmt.Errorf("%s has %.24q, and another row %.24q; write them in one unit, or give --drop-column %s",
			at.at(at.row, s.name), at.cell, s.units[units[1]].cell, shell.Quote(s.name))
	}
	return nil
}

// note says what may not be meant about a column that is kept. It is empty for most.
func (s *survey) note() string {
	if a, b, found := lookAlikes(s.words); found {
		return fmt.Sprintf("the column %.40q has %+.24q and %+.24q, which look alike, and are two categories",
			s.name, a, b)
	}
	const advice = "and is an input; if it is an id, give --drop-column"
	switch {
	case s.words != nil || s.length > 0 || s.hasFractions:
	case s.countsRows():
		return fmt.Sprintf("the column %.40q counts the rows, %s %s", s.name, advice, shell.Quote(s.name))
	case idName.MatchString(s.name):
		return fmt.Sprintf("the column %.40q is named like an id, %s %s", s.name, advice, shell.Quote(s.name))
	}
	return ""
}

func lookAlikes(words []string) (a, b string, found bool) {
	spellings := map[string]string{}
	for _, word := range words {
		plain := plainSpelling(word)
		if other, seen := spellings[plain]; seen && len(plain) > 1 { // a and A are often two codes
			return other, word, true
		}
		spellings[plain] = word
	}
	return "", "", false
}

// isCounter reports whether the column numbers the rows. In a file that is sorted by class it would give the label
// away, whatever its name.
func (s *survey) isCounter() bool {
	return s.countsRows() && (counterName.MatchString(s.name) || checkNotSorted(s.pieces[0].labels) != nil)
}

// countsRows reports whether each number of the first frame is one more than the one before.
func (s *survey) countsRows() bool {
	first, count, start := s.pieces[0], 0, float32(0)
	for row, value := range first.values {
		if first.labels[row] == noLabel {
			continue
		}
		if count++; count == 1 {
			start = value - float32(row)
		} else if value-float32(row) != start {
			return false
		}
	}
	return count >= enoughToJudge && !s.hasFractions
}
