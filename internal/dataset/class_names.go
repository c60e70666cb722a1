package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"genbound/internal/table"
)

// Classes that the files name and order themselves, as Hugging Face's do, and labels that are spelled with zeros.

// addClassName appends to the classes that a split's files list.
func (s *rawSplit) addClassName(name string) {
	if s.classPlaces == nil {
		s.classPlaces = map[string]int{}
	}
	if _, seen := s.classPlaces[labelOfText(name)]; !seen {
		s.classPlaces[labelOfText(name)] = len(s.classOrder)
		s.classOrder = append(s.classOrder, labelOfText(name))
		s.keepSpelling(name)
	}
}

// keepSpelling remembers a label such as 007, whose class is that of 7, so that it can be shown as it was written.
func (s *rawSplit) keepSpelling(text string) {
	if label := labelOfText(text); label != strings.TrimSpace(text) && text[0] == '0' {
		if s.spellings == nil {
			s.spellings = map[string]string{}
		}
		s.spellings[label] = strings.TrimSpace(text)
	}
}

// respell gives the classes the spellings that the training files have.
func (s *Source) respell(train *rawSplit) {
	for class, label := range s.Labels {
		if spelling, differs := train.spellings[label]; differs {
			s.Labels[class] = spelling
		}
	}
}

// unifyLabels gives one spelling, the first, to labels that programs write in several ways: True and TRUE, or an accent
// as a part of its letter or behind it.
func unifyLabels(splits ...*rawSplit) {
	byMeaning, unified := map[string]string{}, map[string]string{}
	for _, split := range splits {
		for i, label := range split.labels {
			if _, seen := unified[label]; !seen {
				meaning := norm.NFC.String(label)
				if _, isBoolean := table.Boolean(label); isBoolean {
					meaning = strings.ToLower(label)
				}
				byMeaning[meaning] = cmp.Or(byMeaning[meaning], label)
				unified[label] = byMeaning[meaning]
			}
			split.labels[i] = unified[label]
		}
	}
}

// shareClassNames lets a split that only numbers its classes have the names that the other gives them.
func shareClassNames(train, test *rawSplit) {
	for _, pair := range [][2]*rawSplit{{train, test}, {test, train}} {
		if plain, named := pair[0], pair[1]; plain.classOrder == nil && named.classOrder != nil {
			plain.classOrder, plain.classPlaces = named.classOrder, named.classPlaces
			for i, label := range plain.labels {
				if plain.labels[i] = named.classCalled(label); label == "-1" {
					plain.labels[i] = noLabel
				}
			}
		}
	}
}

// classCalled is the listed class that has a label as its name, or else as its number. Any other label is kept.
func (s *rawSplit) classCalled(label string) string {
	_, isName := s.classPlaces[label]
	if number, isText := asNumber(label); !isName && isText == 0 && number >= 0 && number < len(s.classOrder) {
		return s.classOrder[number]
	}
	return label
}

// listedClasses are those that the training files list, which must include every label.
func (s *rawSplit) listedClasses(labels []string) ([]string, error) {
	for _, label := range labels {
		if _, isListed := s.classPlaces[label]; !isListed {
			return nil, fmt.Errorf("the test set has the label %.40q, and the training set names only %s; "+
				"list those to keep with --classes", label, quoted(s.classOrder))
		}
	}
	return slices.Clone(s.classOrder), nil
}

// ImageFolderNote warns that torchvision would number the folders of pictures otherwise, which matters for a model that
// was trained there. It is empty if it would not.
func (s *Source) ImageFolderNote() string {
	if s.form != picturesForm || s.hasStatedClasses {
		return ""
	}
	folders := map[string]bool{}
	for _, class := range s.present {
		folders[s.Labels[class]] = true
	}
	order := slices.Sorted(maps.Keys(folders))
	if slices.Equal(order, s.Labels) {
		return ""
	}
	return "each folder's number is its class, but torchvision's ImageFolder numbers the folders from 0 in the " +
		"order of the alphabet; for a model that was trained through it, give --classes " +
		shellWord(joinNames(order))
}

// asClassList spells labels for --classes, with ranges for numbers that follow each other.
func asClassList(labels []string) string {
	var items []string
	for from, to := 0, 0; from < len(labels); from = to + 1 {
		first, isText := asNumber(labels[from])
		for to = from; isText == 0 && to+1 < len(labels) && labels[to+1] == fmt.Sprint(first+to+1-from); {
			to++
		}
		if to-from < 2 {
			items = append(items, labels[from:to+1]...)
		} else {
			items = append(items, labels[from]+".."+labels[to])
		}
	}
	return joinNames(items)
}
