package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxClasses is as many units as a layer may have.
const maxClasses = 1 << 20

func labelOf(value float64) (int32, error) {
	if usable := value >= 0 && value < maxClasses && value == math.Trunc(value); !usable {
		return 0, fmt.Errorf("the label %.12g, which is out of range; number the classes with whole numbers from 0 to at most %d", value, maxClasses-1)
	}
	return int32(value), nil
}

// labelCollector takes an array's values in the order of its file: one an example, or one-hot rows.
type labelCollector struct {
	examples, columns int
	fortran           bool
	seen              int
	labels            []int32
}

const noLabel = -1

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
		case c.columns == 1 && err != nil:
			return fmt.Errorf("example %d has %w", example, err)
		case c.columns == 1:
			c.labels[example] = label
		case value == 1 && c.labels[example] == noLabel:
			c.labels[example] = int32(column)
		case value != 0:
			return c.notOneHot(example)
		}
	}
	return nil
}

func (c *labelCollector) finish() ([]int32, error) {
	if example := slices.Index(c.labels, noLabel); example >= 0 {
		return nil, c.notOneHot(example)
	}
	return c.labels, nil
}

func (c *labelCollector) notOneHot(example int) error {
	return fmt.Errorf("example %d has %d values that are not a single 1 among zeros; give one whole label an example, or one-hot rows", example, c.columns)
}

// ClassCounts is the number of examples of each of the given number of classes.
func (s Split) ClassCounts(classes int) []int {
	counts := make([]int, classes)
	for _, label := range s.Labels {
		counts[label]++
	}
	return counts
}

// checkClasses refuses labels that cannot be meant as they stand, and notes classes that are never trained.
func (s *Source) checkClasses() error {
	const alphabet, manyClasses = 26, 4096
	counts, empty := s.Train.ClassCounts(s.Classes), 0
	for _, count := range counts {
		if count == 0 {
			empty++
		}
	}
	switch {
	case s.Classes < 2:
		return errors.New("every label is 0; a classifier needs at least two classes")
	case s.Shape == mnistShape && s.Classes == 1+alphabet && min(slices.Min(s.Train.Labels), slices.Min(s.Test.Labels)) == 1:
		return fmt.Errorf("this looks like EMNIST letters, whose labels go from 1 to %d and whose images are stored transposed; "+
			"as it is, a class that does not exist would get random labels, so subtract 1 from the labels and save the set as npz", alphabet)
	case s.Classes > manyClasses && empty > s.Classes*9/10:
		return fmt.Errorf("the label %d is out of range, since only %d classes have a training example; number the classes from 0",
			s.Classes-1, s.Classes-empty)
	case empty > 0:
		s.Notes = append(s.Notes, fmt.Sprintf("the largest label is %d, but no training example has %d of the %d classes, class %d first; "+
			"they still get an output and random labels", s.Classes-1, empty, s.Classes, slices.Index(counts, 0)))
	}
	return nil
}
