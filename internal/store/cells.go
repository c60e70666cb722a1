package store

import (
	"math"
	"strconv"
	"strings"
)

// Number is a float64 that is written with the fewest digits that round-trip, and infinity as inf.
type Number float64

func (n Number) String() string {
	if math.IsInf(float64(n), 1) {
		return "inf"
	}
	return strconv.FormatFloat(float64(n), 'g', -1, 64)
}

// MarshalJSON writes infinity as the string "inf", since JSON has no such number.
func (n Number) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(n), 1) {
		return []byte(`"inf"`), nil
	}
	return []byte(n.String()), nil
}

// UnmarshalJSON undoes [Number.MarshalJSON].
func (n *Number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*n = Number(value)
	return err
}

// Short is the number to four digits, for people.
func (n Number) Short() string {
	if math.IsInf(float64(n), 1) {
		return "inf"
	}
	return strconv.FormatFloat(float64(n), 'g', 4, 64)
}

// Inert keeps a spreadsheet from taking text for a formula.
func Inert(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
