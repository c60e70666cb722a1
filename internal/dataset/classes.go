package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxClasses is as many units as a layer may have.
const maxClasses = 1 << 20

// ParseClasses reads a list of labels, in which 1..10 stands for those numbers.
func ParseClasses(text string) (labels []string, err error) {
	for _, item := range splitNames(text) {
		from, to, _ := strings.Cut(strings.TrimSpace(item), "..")
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(to, 10, 32)
		if firstErr != nil || lastErr != nil || first > last {
			labels, last = append(labels, labelOfText(item)), first-1
		}
		for ; first <= last && len(labels) <= maxClasses; first++ {
			labels = append(labels, fmt.Sprint(first))
		}
	}
	if len(labels) < 2 || len(labels) > maxClasses || len(distinct(labels)) < len(labels) ||
		slices.Contains(labels, "") {
		return nil, fmt.Errorf("must list 2 to %d different labels, such as 7,9 or 1..10 or cat,dog", maxClasses)
	}
	return labels, nil
}

// distinct returns each label once: numbers in ascending order, and then text.
func distinct(labels []string) []string {
	labels = slices.Compact(slices.Sorted(slices.Values(labels)))
	slices.SortStableFunc(labels, func(a, b string) int {
		x, isText := asNumber(a)
		y, otherIsText := asNumber(b)
		return cmp.Or(isText-otherIsText, cmp.Compare(x, y))
	})
	return labels
}

// asNumber parses a label. isText is 0 or 1, so that it can be a sort key.
func asNumber(label string) (value, isText int) {
	value, err := strconv.Atoi(label)
	if err != nil {
		return 0, 1
	}
	return value, 0
}

// classesAmong gives each class's label. Whole numbers from 0 on are their own classes.
func (r Reading) classesAmong(raw *rawSplit, train, test []string) (classes []string, err error) {
	const manyClasses = 4096
	found, trained := distinct(slices.Concat(train, test)), distinct(train)
	least, allText := asNumber(found[0])
	largest, someText := asNumber(found[len(found)-1])
	switch {
	case r.Classes != "":
		classes, err = ParseClasses(r.Classes)
		for i, label := range classes {
			classes[i] = raw.classCalled(label)
		}
		if err == nil && len(distinct(classes)) < len(classes) {
			err = errors.New("--classes has a class both by its name and by its number; list each once")
		}
		known := classNumbers(trained)
		if i := slices.IndexFunc(classes, func(label string) bool { _, ok := known[label]; return !ok }); i >= 0 {
			err = fmt.Errorf("--classes has %.24q, which no training example has; theirs are %s",
				classes[i], quoted(trained))
		}
		return classes, err
	case len(trained) < 2 && !r.Unchecked:
		return nil, fmt.Errorf("every label of the training set is %.24q; a classifier needs at least two classes. "+
			"For a table, --label-column says where they are", trained[0])
	case raw.classOrder != nil:
		return raw.listedClasses(found)
	case raw.schema.Label != nil && !r.Lenient && allText > 0 && len(train) >= enoughRows &&
		10*len(trained) > 9*len(train):
		return nil, fmt.Errorf("its column %.40q has a new value in nearly every row, like %s; name the labels' "+
			"column with --label-column, or list these with --classes", raw.schema.Label[0], asFreeText)
	case someText > allText:
		return nil, fmt.Errorf("its labels are both numbers and text, such as %.24q; "+
			"mend them, or list those to keep with --classes", found[len(found)-1])
	case (least < 0 || allText > 0) && len(found) > len(trained):
		return nil, fmt.Errorf("the test set has the labels %s, and the training set only %s; "+
			"some may mark examples without a label, so list those to keep with --classes",
			quoted(distinct(test)), quoted(trained))
	case least < 0 || allText > 0:
		return found, nil
	case largest >= maxClasses || largest >= manyClasses && len(trained) < largest/10:
		return nil, fmt.Errorf("the label %d is out of range, since only %d classes have a training example; "+
			"number the classes from 0, or list them with --classes", largest, len(trained))
	}
	return ParseClasses(fmt.Sprint("0..", largest))
}

func classNumbers(labels []string) map[string]int32 {
	places := map[string]int32{}
	for i, label := range labels {
		places[label] = int32(i)
	}
	return places
}

// numberClasses gives the source its splits with their classes, and drops the examples that have none. test may be nil.
func (r Reading) numberClasses(s *Source, raw *rawSplit, train, test *namedSplit) (err error) {
	if s.Labels, err = r.classesAmong(raw, train.names, cmp.Or(test, &namedSplit{}).names); err != nil {
		return err
	}
	s.Classes, s.unchecked, s.hasStatedClasses = len(s.Labels), r.Unchecked, r.Classes != ""
	places := classNumbers(s.Labels)
	for split, part := range map[*Split]*namedSplit{&s.Train: train, &s.Test: test} {
		if part == nil {
			continue
		}
		var chosen []int
		for i, label := range part.names {
			if class, isKept := places[label]; isKept {
				part.Labels[i], chosen = class, append(chosen, i)
			}
		}
		if chosen == nil {
			return errors.New("no test example has any of --classes; list others")
		}
		*split = part.subset(chosen)
	}
	return nil
}

// ClassCounts is the number of examples of each of the given number of classes.
func (s Split) ClassCounts(classes int) []int {
	counts := make([]int, classes)
	for _, label := range s.Labels {
		counts[label]++
	}
	return counts
}

// plainSpelling is the same for words that look alike.
func plainSpelling(word string) string {
	return strings.ToLower(norm.NFKC.String(strings.TrimRight(word, ". ")))
}

// checkClasses adds notes on classes without a training example, and on labels that look alike.
func (s *Source) checkClasses() error {
	train, test := s.Train.ClassCounts(s.Classes), s.Test.ClassCounts(s.Classes)
	var trained []string
	spellings := map[string]string{}
	for class := range int32(s.Classes) {
		if label := s.Labels[class]; train[class] > 0 {
			trained = append(trained, label)
			plain := plainSpelling(label)
			if other, seen := spellings[plain]; seen && len(s.Notes) < 10 {
				s.Notes = append(s.Notes,
					fmt.Sprintf("the labels %+.24q and %+.24q look alike, and are two classes", other, label))
			}
			spellings[plain] = label
		}
		if train[class]+test[class] > 0 {
			s.present = append(s.present, class)
		}
	}
	s.noteDoubtfulClasses(train)
	advice := "to keep only the others and number them from 0, " + classesAdvice(trained)
	switch {
	case len(trained) == s.Classes:
	case s.Shape == mnistShape && asClassList(trained) == "1..26":
		return fmt.Errorf("this looks like EMNIST letters, which has no class 0; %s", advice)
	default:
		s.Notes = append(s.Notes, fmt.Sprintf("no training example has %d of the %d classes, class %d first, "+
			"and each still gets an output; %s", s.Classes-len(trained), s.Classes, slices.Index(train, 0), advice))
	}
	return nil
}

// firstPositive is the first class to which --binary gives the label 1.
func (s *Source) firstPositive() int32 {
	if len(s.present) == 2 && !s.unchecked {
		return s.present[1]
	}
	return 5
}

// ClassesFor is the number of classes that a run has.
func (s *Source) ClassesFor(binary bool) (int, error) {
	switch first := s.firstPositive(); {
	case !binary:
		return s.Classes, nil
	case !s.unchecked && (slices.Min(s.Train.Labels) >= first || slices.Max(s.Train.Labels) < first):
		return 2, fmt.Errorf("--binary sets classes 0 to 4 against the rest, which leaves one class of %s; "+
			"choose two with --classes, or drop it", s.Location)
	}
	return 2, nil
}
