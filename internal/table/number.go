package table

import (
	"fmt"
	"strconv"
	"strings"
)

// Number parses a cell, which may have a decimal comma.
func Number(cell string) (value float64, ok bool) {
	if strings.IndexByte(cell, ',') >= 0 {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil
}

// IsNumber reports whether [Number] can parse a cell.
func IsNumber(cell string) bool {
	_, ok := Number(cell)
	return ok
}

const headerAdvice = "give the table a header that names every column in words, and --label-column the labels' " +
	"name, which allows text and gaps"

// NotANumber is the error for a cell of a [Numeric] table. The column is counted from 0.
func NotANumber(line, column int, cell string) error {
	if cell == "" {
		return fmt.Errorf("line %d, column %d is empty; fill it, or %s", line, column+1, headerAdvice)
	}
	if IsMissingNumber(cell) {
		return fmt.Errorf("line %d, column %d has %.24q, a missing value; fill it, or %s", line, column+1, cell,
			headerAdvice)
	}
	return fmt.Errorf("line %d, column %d has %.24q, which is not a number; mend it, or %s",
		line, column+1, cell, headerAdvice)
}

// parseIntegers reports whether text is exactly len(values) runs of digits with separators between them.
func parseIntegers(text []byte, separator byte, values []float64) bool {
	const maxDigits = 9 // which cannot overflow
	column, value, digits := 0, 0, 0
	for _, char := range text {
		if digit := char - '0'; digit < 10 {
			value, digits = 10*value+int(digit), digits+1
			continue
		}
		if char != separator || digits == 0 || digits > maxDigits || column == len(values) {
			return false
		}
		values[column], column, value, digits = float64(value), column+1, 0, 0
	}
	if column != len(values)-1 || digits == 0 || digits > maxDigits {
		return false
	}
	values[column] = float64(value)
	return true
}
