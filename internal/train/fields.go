package train

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"genbound/internal/config"
	"genbound/sgld"
)

// The settings whose values have a syntax of their own.

// derived keeps a setting as text, beside the value that parse makes of it.
func derived[T any](target *T, kept *string, usage string, parse func(kind, argument string) (T, error)) config.Field {
	return config.Bind(kept, func(text string) (string, error) {
		kind, argument, hasArgument := strings.Cut(text, ":")
		value, err := parse(kind, argument)
		*target = value
		if err != nil || hasArgument && argument == "" {
			return "", errors.New("must be " + usage)
		}
		return text, nil
	})
}

func (c *Command) probeField() config.Field {
	const usage = "batch, all, test, a count of training examples, or test:COUNT"
	return derived(&c.probe, &c.Probe, usage, func(kind, argument string) (probe sgld.Probe, err error) {
		var count int64
		switch {
		case kind == "test" && argument != "":
			probe.Set, err = sgld.TestSet, config.Whole(&count, 1, math.MaxInt32).Parse(argument)
		case argument != "":
			err = strconv.ErrSyntax
		case kind == "test":
			probe.Set = sgld.TestSet
		case kind == "all":
			probe.Set = sgld.TrainingSet
		case kind != "batch":
			probe.Set, err = sgld.TrainingSet, config.Whole(&count, 1, math.MaxInt32).Parse(kind)
		}
		probe.Count = int(count)
		return probe, err
	})
}

func (c *Command) averageField() config.Field {
	const usage = "off, mean, from:STEP with a step of at least 1, or ema:DECAY with a decay from 0 to below 1"
	return derived(&c.average, &c.Average, usage, func(kind, argument string) (sgld.Schedule, error) {
		switch {
		case kind == "off" && argument == "":
			return nil, nil
		case kind == "mean" && argument == "":
			return sgld.MeanFrom(1), nil
		case kind == "from" && config.Whole(&c.averageFrom, 1, config.MaxCount).Parse(argument) == nil:
			return sgld.MeanFrom(c.averageFrom), nil
		case kind == "ema" &&
			config.Number(&c.averageDecay, config.FromZero, math.Nextafter(1, 0)).Parse(argument) == nil:
			return sgld.ExponentialAverage(c.averageDecay), nil
		}
		return nil, strconv.ErrSyntax
	})
}

// augmentField keeps its text in one spelling, so that the order of the two changes does not tell runs apart.
func (c *Command) augmentField() config.Field {
	return config.Bind(&c.Augment, func(text string) (string, error) {
		c.augment = sgld.Augment{}
		for change := range strings.SplitSeq(text, ",") {
			change = strings.TrimSpace(change)
			pad, err := strconv.Atoi(strings.TrimPrefix(change, "crop:"))
			switch {
			case text == "none":
				return text, nil
			case change == "flip" && !c.augment.Flip:
				c.augment.Flip = true
			case strings.HasPrefix(change, "crop:") && err == nil && pad > 0 && c.augment.Crop == 0:
				c.augment.Crop = pad
			default:
				return "", errors.New("must be crop:PAD, flip, crop:PAD,flip or none")
			}
		}
		switch {
		case c.augment.Crop == 0:
			return "flip", nil
		case c.augment.Flip:
			return fmt.Sprintf("crop:%d,flip", c.augment.Crop), nil
		}
		return fmt.Sprint("crop:", c.augment.Crop), nil
	})
}
