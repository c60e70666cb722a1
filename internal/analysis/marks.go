package analysis

import (
	"cmp"
	"fmt"
	"strings"

	"genbound/bounds"
)

// marks and their meanings flag a bound in the figures.
var marks = []struct {
	bounds.Condition
	sign, meaning string
}{
	{bounds.Violated, "†", "Assumptions not met (hollow markers), so not a proven bound"},
	{bounds.Unchecked, "‡", "Assumptions cannot be checked"},
}

func (s *series) standing() bounds.Condition {
	worst := bounds.Holds
	for _, at := range s.points {
		worst = bounds.Worse(worst, cmp.Or(at.standing, bounds.Holds)) // what is no bound has none
	}
	return worst
}

func sign(standing bounds.Condition) string {
	for _, mark := range marks {
		if mark.Condition == standing {
			return " " + mark.sign
		}
	}
	return ""
}

// footnotes name the bounds that have each mark, and their lines unless all have it.
func (p plotting) footnotes(names []string, shown func(line, string) bool) (notes []string) {
	for _, mark := range marks {
		var marked []string
		for _, name := range names {
			var labels []string
			for _, l := range p.lines {
				if shown(l, name) && l.find(name).standing() == mark.Condition {
					labels = append(labels, l.label)
				}
			}
			if len(labels) == len(p.lines) {
				marked = append(marked, name)
			} else if labels != nil {
				marked = append(marked, name+" ("+strings.Join(labels, "; ")+")")
			}
		}
		if marked != nil {
			notes = append(notes, fmt.Sprintf("%s %s: %s.", mark.sign, mark.meaning, strings.Join(marked, "; ")))
		}
	}
	return notes
}
