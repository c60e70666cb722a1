package main

import (
	"errors"
	"io"
	"strings"
	"text/tabwriter"
)

// printTable lines up the tab-separated cells of neighbouring lines.
func printTable(out io.Writer, lines []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, strings.Join(lines, "\n")+"\n")
	return errors.Join(err, table.Flush())
}
