package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"genbound/internal/dataset/disk"
	"genbound/internal/shell"
	"genbound/internal/table"
)

// Columns with a list of numbers in each row. Parquet has a type for them, and in CSV they are as Python prints them.

// appendList reads [1, 2.5], or [1. 2.5] as NumPy prints it. It stops at the first item that is no finite number.
func appendList(to []float32, cell string) (_ []float32, badItem string) {
	isBetween := func(char rune) bool { return strings.ContainsRune("[],()", char) || unicode.IsSpace(char) }
	for item := range strings.FieldsFuncSeq(cell, isBetween) {
		if strings.HasPrefix(item, "np.") { // as in np.float32(2.5)
			continue
		}
		value, err := strconv.ParseFloat(item, 64)
		if err != nil || !(math.Abs(value) <= math.MaxFloat32) {
			return to, item
		}
		to = append(to, float32(value))
	}
	return to, ""
}

// holdsLists reports whether the column has lists in some file, or had them for the run whose new examples these are.
func (r Reading) holdsLists(s *survey) bool {
	if r.inputsOf != nil && s.place < len(r.inputsOf.Columns) {
		return r.inputsOf.Columns[s.place].Length > 0
	}
	return s.length > 0 || slices.ContainsFunc(s.pieces, (*piece).spellsLists)
}

// spellsLists reports whether all cells are in brackets, and some begin with a number.
func (p *piece) spellsLists() (hasNumbers bool) {
	for _, cell := range p.cells() {
		if table.IsMissing(cell) {
			continue
		} else if cell[0] != '[' || cell[len(cell)-1] != ']' {
			return false
		}
		if !hasNumbers {
			numbers, _ := appendList(nil, cell)
			hasNumbers = numbers != nil
		}
	}
	return hasNumbers
}

// parseLists gives a column of text the numbers that Parquet would have. Rows without a label get zeros.
func (p *piece) parseLists() error {
	c := p.column
	var list []float32
	for row, cell := range p.cells() {
		var bad, fault string
		switch list, bad = appendList(list[:0], cell); {
		case bad == "...":
			fault = "a list that was shortened to `...` when it was printed; save the table as Parquet"
		case bad != "" || len(list) == 0:
			fault = fmt.Sprintf("%.24q, which is no list of finite numbers; mend or remove the row", cell)
		case c.length == 0:
			if err := checkMemory(4 * len(list) * p.rows); err != nil {
				return fmt.Errorf("%s has %w", p.name, err)
			}
			c.length, c.numbers = len(list), make([]float32, len(list)*p.rows)
		case len(list) != c.length:
			fault = fmt.Sprintf("a list of %d values, and the rows above have %d; pad them to one length",
				len(list), c.length)
		}
		if fault != "" {
			return fmt.Errorf("%s has %s, or give --drop-column %s", p.at(row, c.Name), fault, shell.Quote(c.Name))
		}
		copy(c.numbers[row*c.length:], list)
	}
	return nil
}

// joinLists checks that the lists of all frames have one length.
func (s *survey) joinLists() error {
	for _, p := range s.pieces {
		if p.column.Holds != disk.HoldsLists {
			if err := p.parseLists(); err != nil {
				return err
			}
		}
		s.length = max(s.length, p.column.length)
	}
	for _, p := range s.pieces {
		if p.values = p.column.numbers; p.column.length != s.length && p.rows > 0 {
			return fmt.Errorf("the column %.40q has lists of %d values, but not in %s; use files of one set",
				s.name, s.length, p.name)
		}
	}
	return nil
}
