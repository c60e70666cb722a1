package table

import (
	"encoding/csv"
	"regexp"
	"strconv"
	"strings"
)

// separatorOf finds the separator of a line of numbers. A comma comes late, since it may be a decimal mark.
func separatorOf(line string) byte {
	line = strings.TrimSpace(line)
	for _, separator := range []byte(";|\t,") {
		if strings.IndexByte(line, separator) >= 0 {
			return separator
		}
	}
	return ' ' // as numpy.savetxt writes
}

// split gives a line's cells without their quotes and padding, and without the empty ones at its end.
func split(line string, separator byte) (cells []string) {
	switch {
	case strings.Contains(line, `"`):
		reader := csv.NewReader(strings.NewReader(strings.Trim(line, " ")))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(separator), true, separator != '\t'
		cells, _ = reader.Read() // with lazy quotes every line is a record
	case separator == ' ':
		cells = strings.Fields(line)
	default:
		cells = strings.Split(line, string(separator))
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// number also takes a decimal comma.
func number(cell string) (float64, bool) {
	if strings.IndexByte(cell, ',') >= 0 {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil
}

// IsNumber reports whether a cell is one.
func IsNumber(cell string) bool {
	_, ok := number(cell)
	return ok
}

var missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|missing|[-?.]+|#[a-z/0]+[!?])$`)

// Tally counts the cells that are numbers, marks of a missing value, and other words. An empty one is none of them.
func Tally(cells []string) (numbers, missing, words int) {
	for _, cell := range cells {
		switch {
		case cell == "":
		case missingValue.MatchString(cell):
			missing++
		case IsNumber(cell):
			numbers++
		default:
			words++
		}
	}
	return numbers, missing, words
}

var groupedThousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]000$`)

// mayHaveThousands finds a cell such as 2.000 in a row of whole numbers, where it would pass for the
// label 2. Other endings make no label and no pixel.
func mayHaveThousands(cells []string, i int) bool {
	if !strings.HasSuffix(cells[i], "000") || len(cells[i]) > len("999.000") || !groupedThousands.MatchString(cells[i]) {
		return false
	}
	for j, other := range cells {
		if j != i && strings.ContainsAny(other, ".,") {
			return false
		}
	}
	return true
}
