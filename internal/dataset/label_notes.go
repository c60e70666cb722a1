package dataset

import (
	"fmt"
	"slices"

	"genbound/internal/shell"
)

// noteDoubtfulClasses names classes that may be none, given how many training examples each has.
func (s *Source) noteDoubtfulClasses(counts []int) {
	if s.hasStatedClasses {
		return
	}
	// −1 beside 0 and 1 alone is most often a scale of three.
	if others := s.Labels[1:]; s.Labels[0] == "-1" && slices.Contains(others, "0") && slices.Contains(others, "2") {
		s.Notes = append(s.Notes, "-1 is a class of its own; if it marks an example without a label, "+
			classesAdvice(others))
	}
	lone := slices.DeleteFunc(slices.Clone(counts), func(count int) bool { return count != 1 })
	if s.schema.Columns != nil && len(s.Train.Labels) >= enoughRows && len(lone) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%d of the %d classes, such as %.24q, have a single training example; "+
			"remove any row of totals, and if the labels are ids or measurements, name another --label-column",
			len(lone), s.Classes, s.Labels[slices.Index(counts, 1)]))
	}
}

// classesAdvice says how to keep only these classes.
func classesAdvice(labels []string) string {
	if list := asClassList(labels); len(list) <= shell.Longest {
		return "give --classes " + shellWord(list)
	}
	return "list them with --classes"
}
