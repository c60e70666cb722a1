package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Marks is a set of decimal marks.
type Marks uint8

// The decimal marks.
const (
	Point Marks = 1 << iota
	Comma
)

// Numeral is a number as a cell spells it.
type Numeral struct {
	Value float64 // with any doubtful mark taken as the decimal one
	Shows Marks   // the decimal mark that the spelling proves, as 0,5 and 1.234,5 prove the comma
	// Doubtful is the mark in a spelling such as 1,234, which may be for decimals or for thousands.
	Doubtful Marks
	Unit     string // % or a currency's sign. 12% has the Value 0.12
}

// Under is the value in a table that has the given decimal mark.
func (n Numeral) Under(decimal Marks) float64 {
	switch {
	case n.Doubtful == 0 || n.Doubtful == decimal:
		return n.Value
	case n.Unit == "%":
		return math.Round(n.Value*1e5) / 100
	}
	return math.Round(n.Value * 1000)
}

var (
	decorated = regexp.MustCompile(`^([-+−]?)(\p{Sc}?)[ \xa0]?([-−]?)([\d.,](?:[\d.,'’ \xa0\x{202f}]*\d)?)` +
		`([eE][-+]?\d+)?[ \xa0\x{202f}]?(%|\p{Sc})?$`)
	// Digits in groups of three, or as India groups them, for each decimal mark.
	groupedWithPoint = regexp.MustCompile(`^[1-9]\d{0,2}(,\d\d)*([,'’ \xa0\x{202f}]\d{3})+(\.\d+)?$`)
	groupedWithComma = regexp.MustCompile(`^[1-9]\d{0,2}([.'’ \xa0\x{202f}]\d{3})+(,\d+)?$`)
)

// ParseNumeral reads a number with either decimal mark, and with any marks between its thousands. NaN is none.
func ParseNumeral(cell string) (Numeral, bool) {
	if n, ok := parsePlain(cell); ok || !strings.ContainsAny(cell, "0123456789") {
		return n, ok
	}
	if first := cell[0] | ' '; first >= 'a' && first <= 'z' {
		return Numeral{}, false
	}
	if inner, isClosed := strings.CutSuffix(cell[1:], ")"); isClosed && cell[0] == '(' { // as accountants write it
		cell = "-" + inner
	} else if before, ends := strings.CutSuffix(cell, "-"); ends {
		cell = "-" + before
	}
	match := decorated.FindStringSubmatch(cell)
	if match == nil || match[1] != "" && match[3] != "" {
		return Numeral{}, false
	}
	sign, digits, exponent, unit := match[1]+match[3], match[4], match[5], match[2]+match[6]
	n, ok := parsePlain(digits)
	switch {
	case ok:
		digits = strings.Replace(digits, ",", ".", 1)
	case groupedWithPoint.MatchString(digits):
		n, digits = Numeral{Shows: shownBy(digits, Point)}, withoutGroups(digits, '.')
	case groupedWithComma.MatchString(digits):
		n, digits = Numeral{Shows: shownBy(digits, Comma)}, withoutGroups(digits, ',')
	default:
		return Numeral{}, false
	}
	if unit == "%" {
		exponent += "e-2"
	}
	value, err := strconv.ParseFloat(strings.Replace(sign, "−", "-", 1)+digits+exponent, 64)
	n.Value, n.Unit = value, unit
	return n, err == nil
}

// parsePlain reads a number that has at most one mark, and nothing around it.
func parsePlain(cell string) (n Numeral, ok bool) {
	mark, at := Marks(0), 0
	for i := range len(cell) {
		switch char := cell[i]; {
		case char == '.':
			mark, at = Point, i
		case char == ',':
			mark, at = Comma, i
		case (char < '0' || char > '9') && char != '-' && char != '+' && char|' ' != 'e':
			return infinity(cell)
		}
	}
	if cell == "" {
		return n, false
	}
	if n.Value, ok = Number(cell); !ok || mark == 0 {
		return n, ok
	}
	whole, fraction := strings.TrimLeft(cell[:at], "+-"), cell[at+1:]
	if len(fraction) == 3 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' &&
		fraction[0] <= '9' && fraction[1] <= '9' {
		n.Doubtful = mark
	} else {
		n.Shows = mark
	}
	return n, true
}

func infinity(cell string) (Numeral, bool) {
	if word := strings.TrimLeft(cell, "+-"); !strings.EqualFold(word, "inf") && !strings.EqualFold(word, "infinity") {
		return Numeral{}, false
	}
	value, ok := Number(cell)
	return Numeral{Value: value}, ok
}

// shownBy is what grouped digits prove. Groups between spaces alone fit either mark.
func shownBy(digits string, decimal Marks) Marks {
	if strings.ContainsAny(digits, ".,") {
		return decimal
	}
	return 0
}

func withoutGroups(digits string, decimal rune) string {
	return strings.Map(func(char rune) rune {
		switch {
		case char == decimal:
			return '.'
		case char < '0' || char > '9':
			return -1
		}
		return char
	}, digits)
}
