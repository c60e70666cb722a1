package dataset

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"genbound/internal/table"
)

// csvRow is a row as numbers. One cell may be text, since a label may be.
type csvRow struct {
	line       int
	values     []float64 // with NaN for the text
	text       string    // empty if all cells are numbers
	textColumn int

	reading *Reading     // if it is lenient, a comma or a point is always for decimals
	decimal table.Marks  // as --decimal-mark states it, or 0
	marks   markEvidence // of all rows so far
}

// read replaces the row by the table's next one, or returns io.EOF.
func (row *csvRow) read(from *table.Numeric) error {
	row.text = ""
	if from.ReadIntegers(row.values) {
		row.line = from.Line()
		return nil
	}
	cells, err := from.Read()
	if err != nil {
		return err
	}
	row.line = from.Line()
	if len(cells) != from.Width {
		return fmt.Errorf("line %d has %d cells but line %d has %d; mend or remove the line, which may be cut off",
			row.line, len(cells), from.FirstRow, from.Width)
	}
	for i, cell := range cells {
		value, isNumber := row.number(cell)
		switch {
		case !isNumber && (cell == "" || row.text != ""):
			return table.NotANumber(row.line, i, cell)
		case !isNumber:
			value, row.text, row.textColumn = math.NaN(), strings.Clone(cell), i // a clone lets the line be freed
		case row.decimal == 0 && mayHaveThousands(cells, i):
			return fmt.Errorf("line %d, column %d has %w", row.line, i+1, row.reading.doubtfulMarkError(cell))
		}
		row.values[i] = value
	}
	return nil
}

func (row *csvRow) number(cell string) (float64, bool) {
	if !row.reading.Lenient {
		if n, ok := table.ParseNumeral(cell); ok && n.Unit == "" {
			row.marks.add(n, row.line, cell)
			return n.Under(cmp.Or(row.decimal, n.Doubtful)), true
		}
	}
	return table.Number(cell)
}

// checkMarks refuses a table of plain numbers if a mark that was taken to be for decimals may be for thousands.
func (r Reading) checkMarks(e markEvidence, separator byte) error {
	stated, _ := r.givenMarks(separator)
	if e.doubtful == 0 || stated != 0 || r.decimalMark(e, 0, separator) == e.doubtful {
		return nil
	}
	return fmt.Errorf("line %d has %w", e.row, r.doubtfulMarkError(e.cell))
}

var groupedThousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]000$`)

// mayHaveThousands finds a cell such as 2.000 in a row of whole numbers, where it would pass for the label 2.
func mayHaveThousands(cells []string, i int) bool {
	cell := cells[i]
	if !strings.HasSuffix(cell, "000") || len(cell) > len("999.000") || !groupedThousands.MatchString(cell) {
		return false
	}
	for j, other := range cells {
		if j != i && strings.ContainsAny(other, ".,") {
			return false
		}
	}
	return true
}
