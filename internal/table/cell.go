package table

import (
	"regexp"
	"strings"
)

// What a cell's text says of its kind.

// IsMissing reports whether a cell is empty, or has a mark that programs write for a missing value.
func IsMissing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", `\N`, "?":
		return true
	}
	return false
}

var missingNumber = regexp.MustCompile(`(?i)^(#?n[/.]?a\.?|-?nan|null|none|nil|missing|[-–—?.]+|#[a-z/0]+[!?]|#nv)$`)

// IsMissingNumber is [IsMissing] for a cell among numbers. There a dash or "none" is no value either.
func IsMissingNumber(cell string) bool { return IsMissing(cell) || missingNumber.MatchString(cell) }

// Boolean reads true as 1 and false as 0, in any case.
func Boolean(cell string) (value float64, ok bool) {
	if strings.EqualFold(cell, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(cell, "false")
}

const (
	datePattern = `\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/](?:\d\d?|\pL{3})[-/](?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|` +
		`\d\d?\.? \pL{3,9}\.? \d{4}|\pL{3,9}\.? \d\d?, \d{4}`
	timePattern = `\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?`
)

var dateOrTime = regexp.MustCompile(`^(?:(?:` + datePattern + `)(?:[T ]` + timePattern + `)?|` + timePattern + `)$`)

// IsDate reports whether a cell is a date, a time of day, or both.
func IsDate(cell string) bool { return dateOrTime.MatchString(cell) }
