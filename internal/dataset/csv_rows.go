package dataset

import (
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
		value, isNumber := table.Number(cell)
		switch {
		case !isNumber && (cell == "" || row.text != ""):
			return table.NotANumber(row.line, i, cell)
		case !isNumber:
			value, row.text, row.textColumn = math.NaN(), strings.Clone(cell), i // a clone lets the line be freed
		case mayHaveThousands(cells, i):
			return fmt.Errorf("line %d, column %d has %q, whose mark may be for decimals or for thousands; "+
				"write the number without it", row.line, i+1, cell)
		}
		row.values[i] = value
	}
	return nil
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
