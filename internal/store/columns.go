package store

import (
	"fmt"
	"slices"
)

// Columns are those of a log. A cell is an int64, a Number, a string, or nil if not measured.
type Columns[R any] []Column[R]

// Column is a name and a way to get its cell from a row.
type Column[R any] struct {
	Name  string
	Value func(R) any
}

// Set gives a column its cells, and puts it last if it is new.
func (columns *Columns[R]) Set(name string, value func(R) any) {
	if i := slices.Index(columns.Names(), name); i >= 0 {
		(*columns)[i].Value = value
	} else {
		*columns = append(*columns, Column[R]{name, value})
	}
}

// Names is the header.
func (columns Columns[R]) Names() []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// Cells is a row as text.
func (columns Columns[R]) Cells(row R) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = Text(c.Value(row))
	}
	return texts
}

// Text is a cell as a log has it.
func Text(cell any) string {
	if cell == nil {
		return ""
	}
	return fmt.Sprint(cell)
}

// Figures is a row by the names of its columns.
func (columns Columns[R]) Figures(row R) map[string]any {
	figures := map[string]any{}
	for _, c := range columns {
		figures[c.Name] = c.Value(row)
	}
	return figures
}
