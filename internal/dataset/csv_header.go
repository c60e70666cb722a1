package dataset

import (
	"fmt"
	"regexp"
	"slices"

	"genbound/internal/shell"
	"genbound/internal/table"
)

// rowAmongTitles says that a table must be read again, since its rows begin at an earlier line.
type rowAmongTitles struct{ line int }

func (e rowAmongTitles) Error() string {
	return fmt.Sprintf("line %d looks like a row, but is above the rows; mend or remove it", e.line)
}

// checkFirstRow uses the labels of all rows to check that no row was taken for a title or a header, nor the reverse.
func (c columns) checkFirstRow(rows *table.Numeric, labels []string) error {
	for _, record := range rows.Above {
		if c.looksLikeRow(record.Cells, rows.Width, labels) {
			return rowAmongTitles{record.Line}
		}
	}
	return c.checkUniqueTopLabel(rows, labels)
}

// looksLikeRow reports whether a line has only numbers and missing values beside its label, and either some value is
// missing or other rows have that label.
func (c columns) looksLikeRow(cells []string, width int, labels []string) bool {
	if c.label >= len(cells) {
		return false
	}
	numbers, missing, words := countCells(slices.Delete(slices.Clone(cells), c.label, c.label+1))
	isNumberedHeader := numbers == width-1 && table.IsNumber(cells[c.label]) // as pandas writes it
	if words > 0 || isNumberedHeader {
		return false
	}
	return missing > 0 && len(cells) == width || slices.Contains(labels, labelOfText(cells[c.label]))
}

// checkUniqueTopLabel refuses a table of named classes whose top line has numbers, and a word that no other line has.
// That is either a header whose columns are called by numbers, or the only example of its class.
func (c columns) checkUniqueTopLabel(rows *table.Numeric, labels []string) error {
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
	}
	word, line := labels[0], rows.FirstRow
	switch {
	case c.isStated || table.IsNumber(labels[len(labels)-1]):
		return nil
	case rows.Header != nil:
		if numbers, _, _ := countCells(rows.Header); numbers < rows.Width-1 || table.IsNumber(rows.Header[c.label]) {
			return nil
		}
		word, line = rows.Header[c.label], rows.HeaderLine
	case counts[word] > 1 || len(labels) < 4*len(counts): // with few rows to a class, a lone one is no surprise
		return nil
	}
	return fmt.Errorf("line %d has numbers and the word %.24q, which no other line has, so it may be the header or "+
		"a row; if it is the header give --label-column %s, and otherwise put a header above it",
		line, word, shell.Quote(word))
}

var missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|missing|[-?.]+|#[a-z/0]+[!?])$`)

// countCells counts numbers, marks of a missing value, and other words. An empty cell is none of them.
func countCells(cells []string) (numbers, missing, words int) {
	for _, cell := range cells {
		switch {
		case cell == "":
		case missingValue.MatchString(cell):
			missing++
		case table.IsNumber(cell):
			numbers++
		default:
			words++
		}
	}
	return numbers, missing, words
}
