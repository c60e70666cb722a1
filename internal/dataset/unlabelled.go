package dataset

import (
	"fmt"
	"slices"
)

// A missing label is no class. Its example is left out.

// markUnlabelled finds the labels that only say that there is none. A frame has found its own.
func (r Reading) markUnlabelled(s *rawSplit) error {
	if r.Lenient || r.inputsOf != nil {
		return nil
	}
	if s.frames == nil && !s.isPictures {
		for i, label := range s.labels {
			if r.isMissingLabel(label) {
				s.labels[i], s.account.gapMarks = noLabel, append(s.account.gapMarks, label)
			}
		}
	}
	s.account.gapMarks = distinct(s.account.gapMarks)
	if !slices.ContainsFunc(s.labels, func(label string) bool { return label != noLabel }) {
		return unlabelledError{fmt.Errorf("every label of %s is missing, as %s marks it; supply a file with labels",
			s.origin, names(s.account.gapMarks))}
	}
	return nil
}

func (s *Source) leaveOutUnlabelled(split *namedSplit, marks []string) {
	first := slices.Index(split.names, noLabel)
	if first < 0 {
		return
	}
	var kept []int
	for example, label := range split.names {
		if label != noLabel {
			kept = append(kept, example)
		}
	}
	note := fmt.Sprintf("examples of %s whose label is missing, as %s marks it, are left out (%d, from example %d on)",
		split.origin, names(marks), len(split.names)-len(kept), first+1)
	if slices.ContainsFunc(marks, func(mark string) bool { return mark == "NA" || mark == "?" }) {
		note += "; if that is a class, list it among --classes"
	}
	s.Notes, s.Unlabelled = append(s.Notes, note), s.Unlabelled+len(split.names)-len(kept)
	split.Split, split.names = split.subset(kept), gather(split.names, kept, 1)
}
