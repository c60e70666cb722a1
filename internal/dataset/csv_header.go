package dataset

import (
	"fmt"
	"slices"

	"genbound/internal/dataset/table"
)

// Only a table's labels can show that a line above its rows is a row too, or that its first row is the header.

// rowAbove is the first line above the rows that is one of them, or 0. Such a line has nothing but numbers and missing
// values beside its label, and either some value is missing or other rows have that label.
func (c columns) rowAbove(rows *table.Reader, labels []string) int {
	for _, line := range rows.Above {
		if c.label >= len(line.Cells) {
			continue
		}
		numbers, missing, words := table.Tally(slices.Delete(slices.Clone(line.Cells), c.label, c.label+1))
		isNumbered := numbers == rows.Width-1 && table.IsNumber(line.Cells[c.label]) // as pandas names columns
		switch {
		case words > 0 || isNumbered:
		case missing > 0 && len(line.Cells) == rows.Width, slices.Contains(labels, labelOfText(line.Cells[c.label])):
			return line.Number
		}
	}
	return 0
}

// checkLoneLabel refuses a table of named classes whose top line has numbers, and a word that no other line has. That is
// a header whose columns are called by numbers, or else the only example of its class.
func (c columns) checkLoneLabel(rows *table.Reader, labels []string) error {
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
	}
	word, line := labels[0], rows.FirstRow
	switch {
	case c.named || table.IsNumber(labels[len(labels)-1]):
		return nil
	case rows.Header != nil:
		if numbers, _, _ := table.Tally(rows.Header); numbers < rows.Width-1 || table.IsNumber(rows.Header[c.label]) {
			return nil
		}
		word, line = rows.Header[c.label], rows.HeaderLine
	case counts[word] > 1 || len(labels) < 4*len(counts): // with few rows to a class, a lone one is no surprise
		return nil
	}
	return fmt.Errorf("line %d has numbers and the word %.24q, which no other line has, so it may be the header or a row; "+
		"if it is the header give --label-column %.100[2]q, and otherwise put a header above it", line, word)
}
