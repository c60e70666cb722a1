package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A label is kept as text until the classes are numbered. Whole numbers are spelled one way, so 07 and 7.0 are "7".

func labelOf(value float64) (string, error) {
	if usable := math.Abs(value) < 1<<53 && value == math.Trunc(value); !usable {
		return "", fmt.Errorf("the label %.12g, which is no whole number; give each class a whole number or a name",
			value)
	}
	return strconv.Itoa(int(value)), nil
}

func labelOfText(text string) string {
	text = strings.TrimSpace(text)
	if number, err := strconv.Atoi(text); err == nil {
		return strconv.Itoa(number)
	}
	return text
}

// labelCollector takes an array's values in the order of its file: one an example, or one-hot rows.
type labelCollector struct {
	examples, columns int
	fortran           bool
	firstOnly         bool // the label is each row's first value, not one-hot
	seen              int
	labels            []string
}

const noLabel = ""

func (c *labelCollector) add(values []float64) error {
	for _, value := range values {
		example, column := c.seen/c.columns, c.seen%c.columns
		if c.fortran {
			example, column = c.seen%c.examples, c.seen/c.examples
		}
		c.seen++
		if example == len(c.labels) {
			c.labels = append(c.labels, noLabel)
		}
		switch label, err := labelOf(value); {
		case c.firstOnly && column > 0:
		case c.firstOnly && err != nil:
			return fmt.Errorf("example %d has %w", example, err)
		case c.firstOnly:
			c.labels[example] = label
		case value == 1 && c.labels[example] == noLabel:
			c.labels[example] = strconv.Itoa(column)
		case value != 0:
			return c.notOneHot(example)
		}
	}
	return nil
}

func (c *labelCollector) finish() ([]string, error) {
	if example := slices.Index(c.labels, noLabel); example >= 0 {
		return nil, c.notOneHot(example)
	}
	return c.labels, nil
}

func (c *labelCollector) notOneHot(example int) error {
	return fmt.Errorf("example %d has %d values that are not a single 1 among zeros; "+
		"give one whole label an example, or one-hot rows", example, c.columns)
}
