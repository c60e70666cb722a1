package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// account is what a run says of how its data was read, beyond its schema.
type account struct {
	pictures  string // a Parquet table's column of them
	leftOut   []leftOutColumn
	thousands []string // the columns whose marks were taken to be for thousands
	gapMarks  []string // what stood for a missing label

	// How many pictures there are that their EXIF turns, that have transparency, or that have 16 bits.
	turned, transparent, deep int
}

// with adds the counts of the test split, unless that is the same one.
func (a account) with(test account, isSame bool) account {
	if !isSame {
		a.turned, a.transparent, a.deep = a.turned+test.turned, a.transparent+test.transparent, a.deep+test.deep
	}
	return a
}

// Examples says what the examples are, to follow their number.
func (s *Source) Examples() string {
	if s.schema.Columns != nil && s.IsVector {
		return fmt.Sprintf("rows of %d inputs", s.Shape.Size())
	}
	return fmt.Sprintf("images of %v", s.FullShape())
}

// mostNamed is how many classes or columns the account lists.
const mostNamed = 100

// Account says in one line how the data was read: where the labels were, what was left out or changed, and the classes
// in their order.
func (s *Source) Account() string {
	var parts []string
	say := func(applies bool, format string, values ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, values...))
		}
	}
	a := s.account
	say(true, "labels from %s", s.labelsOrigin())
	say(a.pictures != "", "pictures from column %.60q", a.pictures)
	say(a.leftOut != nil, "left out %s", describeLeftOut(a.leftOut))
	say(a.leftOut == nil && (s.schema.Label != nil || s.form == csvForm), "no column left out")
	say(s.Unlabelled > 0, "examples without a label left out (%d)", s.Unlabelled)
	say(a.thousands != nil, "marks for thousands in %s", names(a.thousands))
	if s.cells != nil {
		var text []string
		for i, words := range s.cells.words {
			if words != nil {
				text = append(text, s.schema.Columns[i].Name)
			}
		}
		encoding, filling := "", ""
		if s.setAside > 0 {
			encoding, filling = ", encoded by the set-aside examples", ", filled with the set-aside examples' medians"
		} else if s.raw != nil {
			encoding, filling = fmt.Sprintf(", hashed into %d inputs each", manyOthers), ", taken as 0"
		}
		say(text != nil, "categories in %s%s", names(text), encoding)
		say(s.cells.gaps > 0, "missing values in %s (%d)%s", names(s.cells.withGaps), s.cells.gaps, filling)
	}
	say(a.turned > 0, "pictures turned upright by their EXIF (%d)", a.turned)
	say(a.transparent > 0, "pictures with transparency laid on a plain ground (%d)", a.transparent)
	say(a.deep > 0, "pictures of 16 bits, with 65535 as white (%d)", a.deep)
	say(s.schema.Resize > 0, "resized and cropped to %d×%[1]d", s.schema.Resize)
	say(true, "classes in order %s", s.classList())
	return strings.Join(parts, "; ")
}

func (s *Source) labelsOrigin() string {
	switch label := s.schema.Label; {
	case len(label) > 1:
		return "the one-hot columns " + names(label)
	case len(label) == 1 && label[0] != "":
		return "column " + names(label)
	case s.form == csvForm:
		end, count, isOneHot := strings.Cut(s.schema.LabelColumn, ":")
		if isOneHot && count != "1" {
			return fmt.Sprintf("the %s %s columns, one-hot", end, count)
		}
		return fmt.Sprintf("the %s column", end)
	case s.form == picturesForm:
		return "the folders' names"
	case s.form.isArrays():
		return "their own array"
	}
	return "the batches"
}

// classList names the classes, with what a known set calls them.
func (s *Source) classList() string {
	var classes []string
	for class, label := range s.Labels {
		if name := s.ClassName(class); name == "" || name[0] != '"' {
			classes = append(classes, strings.TrimSpace(label+" "+name))
		} else {
			classes = append(classes, strconv.Quote(label))
		}
	}
	return listedUpTo(mostNamed, classes)
}

// names quotes users' names, so that none can pass for part of the sentence, or break its line.
func names(all []string) string {
	all = slices.Clone(all)
	for i, name := range all {
		all[i] = fmt.Sprintf("%.60q", name)
	}
	return listedUpTo(mostNamed, all)
}

func describeLeftOut(columns []leftOutColumn) string {
	var phrases []string
	for _, c := range columns {
		if c.name == "" {
			phrases = append(phrases, "a column without a name")
		} else {
			phrases = append(phrases, fmt.Sprintf("%.60q (%s)", c.name, c.why))
		}
	}
	return listedUpTo(mostNamed, phrases)
}
