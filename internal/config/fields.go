package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Field binds a setting to the variable that holds it.
type Field struct {
	Parse func(text string) error // the error completes "--key …, not TEXT"
	Value func() any              // as TOML holds it
}

// Bind makes a field from a parser.
func Bind[T any](target *T, parse func(string) (T, error)) Field {
	return Field{
		Parse: func(text string) (err error) { *target, err = parse(text); return err },
		Value: func() any { return *target },
	}
}

// Text takes any text.
func Text(target *string) Field {
	return Bind(target, func(text string) (string, error) {
		if text == "" || !utf8.ValidString(text) {
			return "", errors.New("needs a value in UTF-8")
		}
		return text, nil
	})
}

// Choice takes one of some words.
func Choice(target *string, options ...string) Field {
	return Bind(target, func(text string) (string, error) {
		if !slices.Contains(options, text) {
			return "", fmt.Errorf("must be %s", strings.Join(options, " or "))
		}
		return text, nil
	})
}

var deviceName = regexp.MustCompile(`^(auto|cpu|cuda|cuda:\d{1,4})$`)

func device(target *string) Field {
	return Bind(target, func(text string) (string, error) {
		if !deviceName.MatchString(text) {
			return "", errors.New("must be auto, cpu, cuda or cuda:N")
		}
		return text, nil
	})
}

// Toggle takes true or false.
func Toggle(target *bool) Field {
	return Bind(target, func(text string) (bool, error) {
		if text != "true" && text != "false" {
			return false, errors.New("must be true or false")
		}
		return text == "true", nil
	})
}

// Whole takes a whole number, also in a form such as 3e5.
func Whole(target *int64, least, most int64) Field {
	return Bind(target, func(text string) (int64, error) {
		value, err := strconv.ParseInt(text, 10, 64)
		if decimal, floatErr := strconv.ParseFloat(text, 64); err != nil && floatErr == nil &&
			decimal == math.Trunc(decimal) && math.Abs(decimal) < MaxCount {
			value, err = int64(decimal), nil
		}
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return value, nil
	})
}

// LowerEnd says whether a [Number] may be 0.
type LowerEnd string

// The lower ends.
const (
	FromZero  LowerEnd = "of at least 0"
	AboveZero LowerEnd = "above 0"
)

// Number takes a number up to a limit.
func Number(target *float64, lower LowerEnd, most float64) Field {
	return Bind(target, func(text string) (float64, error) {
		value, err := strconv.ParseFloat(text, 64)
		if inRange := value >= 0 && value <= most; err != nil || !inRange || value == 0 && lower == AboveZero {
			return 0, fmt.Errorf("must be a number %s and at most %.2g", lower, most)
		}
		return math.Abs(value), nil // −0 is 0
	})
}

// OrWord takes a word in place of the field's own values.
func OrWord(word string, chosen *bool, other Field) Field {
	return Field{
		Parse: func(text string) error {
			if *chosen = text == word; *chosen {
				return nil
			}
			if err := other.Parse(text); err != nil {
				return fmt.Errorf("%w, or %s", err, word)
			}
			return nil
		},
		Value: func() any {
			if *chosen {
				return word
			}
			return other.Value()
		},
	}
}

func stepList(target *[]int64) Field {
	return Bind(target, func(text string) (steps []int64, err error) {
		for item := range strings.SplitSeq(text, ",") {
			var step int64
			if Whole(&step, 0, MaxCount).Parse(strings.TrimSpace(item)) != nil {
				return nil, errors.New("must be steps from 0 on, with commas between them")
			}
			steps = append(steps, step)
		}
		slices.Sort(steps)
		return slices.Compact(steps), nil
	})
}

// Chance takes a number between 0 and 1.
func Chance(target *float64) Field {
	return Bind(target, func(text string) (float64, error) {
		value, err := strconv.ParseFloat(text, 64)
		if inRange := value > 0 && value < 1; err != nil || !inRange {
			return 0, errors.New("must be a number above 0 and below 1")
		}
		return value, nil
	})
}
