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

	"genbound/sgld"
)

// field binds a setting to its place in a Run.
type field struct {
	parse func(text string) error // the error completes "--key …, not TEXT"
	value func() any              // as TOML holds it
}

func bind[T any](target *T, parse func(string) (T, error)) field {
	return field{
		parse: func(text string) (err error) { *target, err = parse(text); return err },
		value: func() any { return *target },
	}
}

func text(target *string) field {
	return bind(target, func(text string) (string, error) {
		if text == "" || !utf8.ValidString(text) {
			return "", errors.New("needs a value in UTF-8")
		}
		return text, nil
	})
}

func choice(target *string, options ...string) field {
	return bind(target, func(text string) (string, error) {
		if !slices.Contains(options, text) {
			return "", fmt.Errorf("must be %s", strings.Join(options, " or "))
		}
		return text, nil
	})
}

var deviceName = regexp.MustCompile(`^(auto|cpu|cuda|cuda:\d{1,4})$`)

func device(target *string) field {
	return bind(target, func(text string) (string, error) {
		if !deviceName.MatchString(text) {
			return "", errors.New("must be auto, cpu, cuda or cuda:N")
		}
		return text, nil
	})
}

func toggle(target *bool) field {
	return bind(target, func(text string) (bool, error) {
		if text != "true" && text != "false" {
			return false, errors.New("must be true or false")
		}
		return text == "true", nil
	})
}

// whole also takes forms such as 3e5.
func whole(target *int64, least, most int64) field {
	return bind(target, func(text string) (int64, error) {
		value, err := strconv.ParseInt(text, 10, 64)
		if decimal, floatErr := strconv.ParseFloat(text, 64); err != nil && floatErr == nil &&
			decimal == math.Trunc(decimal) && math.Abs(decimal) < maxCount {
			value, err = int64(decimal), nil
		}
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return value, nil
	})
}

type lowerEnd string

const (
	fromZero  lowerEnd = "of at least 0"
	aboveZero lowerEnd = "above 0"
)

func number(target *float64, lower lowerEnd, most float64) field {
	return bind(target, func(text string) (float64, error) {
		value, err := strconv.ParseFloat(text, 64)
		if inRange := value >= 0 && value <= most; err != nil || !inRange || value == 0 && lower == aboveZero {
			return 0, fmt.Errorf("must be a number %s and at most %.2g", lower, most)
		}
		return math.Abs(value), nil // −0 is 0
	})
}

// orWord takes a word in place of the field's own values.
func orWord(word string, chosen *bool, other field) field {
	return field{
		parse: func(text string) error {
			if *chosen = text == word; *chosen {
				return nil
			}
			if err := other.parse(text); err != nil {
				return fmt.Errorf("%w, or %s", err, word)
			}
			return nil
		},
		value: func() any {
			if *chosen {
				return word
			}
			return other.value()
		},
	}
}

// derived keeps a setting as text, beside the value that parse makes of it.
func derived[T any](target *T, kept *string, usage string, parse func(kind, argument string) (T, error)) field {
	return bind(kept, func(text string) (string, error) {
		kind, argument, hasArgument := strings.Cut(text, ":")
		value, err := parse(kind, argument)
		*target = value
		if err != nil || hasArgument && argument == "" {
			return "", errors.New("must be " + usage)
		}
		return text, nil
	})
}

func probe(r *Run) field {
	t := r.Train
	const usage = "batch, all, test, a count of training examples, or test:COUNT"
	return derived(&t.probe, &t.Probe, usage, func(kind, argument string) (probe sgld.Probe, err error) {
		var count int64
		switch {
		case kind == "test" && argument != "":
			probe.Set, err = sgld.TestSet, whole(&count, 1, math.MaxInt32).parse(argument)
		case argument != "":
			err = strconv.ErrSyntax
		case kind == "test":
			probe.Set = sgld.TestSet
		case kind == "all":
			probe.Set = sgld.TrainingSet
		case kind != "batch":
			probe.Set, err = sgld.TrainingSet, whole(&count, 1, math.MaxInt32).parse(kind)
		}
		probe.Count = int(count)
		return probe, err
	})
}

func average(r *Run) field {
	t := r.Train
	const usage = "off, mean, from:STEP with a step of at least 1, or ema:DECAY with a decay from 0 to below 1"
	return derived(&t.average, &t.Average, usage, func(kind, argument string) (sgld.Schedule, error) {
		switch {
		case kind == "off" && argument == "":
			return nil, nil
		case kind == "mean" && argument == "":
			return sgld.MeanFrom(1), nil
		case kind == "from" && whole(&t.averageFrom, 1, maxCount).parse(argument) == nil:
			return sgld.MeanFrom(t.averageFrom), nil
		case kind == "ema" && number(&t.averageDecay, fromZero, math.Nextafter(1, 0)).parse(argument) == nil:
			return sgld.ExponentialAverage(t.averageDecay), nil
		}
		return nil, strconv.ErrSyntax
	})
}

func stepList(target *[]int64) field {
	return bind(target, func(text string) (steps []int64, err error) {
		for item := range strings.SplitSeq(text, ",") {
			var step int64
			if whole(&step, 0, maxCount).parse(strings.TrimSpace(item)) != nil {
				return nil, errors.New("must be steps from 0 on, with commas between them")
			}
			steps = append(steps, step)
		}
		slices.Sort(steps)
		return slices.Compact(steps), nil
	})
}

// augment keeps its text in one spelling, so that the order of the two changes does not tell runs apart.
func augment(r *Run) field {
	t := r.Train
	return bind(&t.Augment, func(text string) (string, error) {
		t.augment = sgld.Augment{}
		for change := range strings.SplitSeq(text, ",") {
			change = strings.TrimSpace(change)
			pad, err := strconv.Atoi(strings.TrimPrefix(change, "crop:"))
			switch {
			case text == "none":
				return text, nil
			case change == "flip" && !t.augment.Flip:
				t.augment.Flip = true
			case strings.HasPrefix(change, "crop:") && err == nil && pad > 0 && t.augment.Crop == 0:
				t.augment.Crop = pad
			default:
				return "", errors.New("must be crop:PAD, flip, crop:PAD,flip or none")
			}
		}
		switch {
		case t.augment.Crop == 0:
			return "flip", nil
		case t.augment.Flip:
			return fmt.Sprintf("crop:%d,flip", t.augment.Crop), nil
		}
		return fmt.Sprint("crop:", t.augment.Crop), nil
	})
}
