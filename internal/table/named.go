package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// OpenNamed reads a table whose columns are known by name, as far as its header. That is the first line to have any two
// of the names, which are in lower case, and so is [Reader.Header]. A quoted cell below it may span lines.
func OpenNamed(from io.Reader, names []string) (*Reader, error) {
	r := newReader(from)
	for range maxTopLines + 1 {
		next, err := r.lines.nextNonBlank()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, separator := range []byte(separators) {
			cells := r.split(next.text, separator)
			for i, cell := range cells {
				cells[i] = strings.ToLower(cell)
			}
			if countAmong(names, cells) >= 2 {
				r.Separator, r.Header, r.HeaderLine = separator, slices.Clone(cells), next.number
				r.input.continuation = r.lines
				return r, nil
			}
		}
	}
	return nil, fmt.Errorf("its first %d lines have no header with the columns %s; it must be CSV, not a workbook",
		maxTopLines, strings.Join(names, ", "))
}

func countAmong(names, cells []string) (count int) {
	for _, name := range names {
		if slices.Contains(cells, name) {
			count++
		}
	}
	return count
}
