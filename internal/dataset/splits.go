package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// What stands for the test set where a set has none with labels.

var validationWord = regexp.MustCompile(`(?:^|[^a-z])(val(?:id|idation)?|dev)(?:[^a-z]|$)`)

// roleOfFolder is the split that a folder's name says it has, or empty.
func roleOfFolder(name string) string {
	name = strings.ToLower(name)
	if match := roleWord.FindStringSubmatch(name); match != nil {
		return roleNamed(match[1])
	} else if validationWord.MatchString(name) {
		return validationRole
	}
	return ""
}

// asTest gives validation files the role of a test set.
func asTest(files []member) []member {
	files = slices.Clone(files)
	for i := range files {
		files[i].role = testRole
	}
	return files
}

// hasOnlyMinusOne reports whether a table's labels are those of a test set whose own are kept secret.
func (s *rawSplit) hasOnlyMinusOne() bool {
	isTable := s.form == csvForm || s.form == parquetForm
	return isTable && !slices.ContainsFunc(s.labels, func(label string) bool { return label != "-1" })
}

// readTest reads a candidate's test set. If that has no labels it takes the validation set, or nil if none is needed.
func (r Reading) readTest(c candidate, train *rawSplit) (*rawSplit, error) {
	files := withRole(c.members, testRole)
	test, err := r.read(files, withPart(c.members, axisPart))
	if err == nil && !r.Lenient && test.hasOnlyMinusOne() && !slices.Contains(train.labels, "-1") {
		err = unlabelledError{errors.New(`every label is "-1", which no training example has`)}
	}
	if errors.As(err, &unlabelledError{}) && !r.Lenient {
		reason := listed(namesOf(files)) + " has no labels"
		switch {
		case len(c.validation) > 0:
			files, c.validation = asTest(c.validation), nil
			test, err = r.read(files, nil)
			train.notes = append(train.notes, reason)
		case r.TestOptional:
			train.notes = append(train.notes, reason+", so there is no test set")
			return nil, nil
		case !strings.Contains(err.Error(), "--test-share"):
			return nil, fmt.Errorf("%s, like Kaggle's test.csv; give the training file alone, with --test-share 0.2 "+
				"(%w)", reason, err)
		}
	}
	if files[0].isValidation {
		train.notes = append(train.notes, "the validation split, "+listed(namesOf(files))+", is the test set")
	}
	if unused := slices.Concat(namesOf(c.validation), c.unused); len(unused) > 0 {
		train.notes = append(train.notes, "these files are not used: "+names(unused))
	}
	return test, err
}
