package analysis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/internal/analysis/figure"
)

// The columns that --y asks for.

// wordColumns hold no numbers.
var wordColumns = []string{"condition", "assumptions", "certificate_condition"}

// checkColumns wants each in some run's log.
func (r *Report) checkColumns() error {
	logged := map[string]bool{}
	for _, e := range r.experiments {
		for _, name := range e.logged {
			logged[name] = true
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(logged)), func(name string) bool {
		return name == r.unit() || slices.Contains(wordColumns, name)
	})
	for _, column := range r.Y {
		if !slices.Contains(names, column) {
			return fmt.Errorf("--y must be a column of numbers that the runs logged (%s), not %q",
				strings.Join(names, ", "), column)
		}
	}
	return nil
}

// boundOf is the bound that a column logs, or nil.
func boundOf(column string) *bounds.Bound {
	if i := slices.IndexFunc(bounds.All(), func(b *bounds.Bound) bool { return b.Column == column }); i >= 0 {
		return bounds.All()[i]
	}
	return nil
}

// seriesOf names a column's series. A bound is not the mean of its column, and has its own.
func (l line) seriesOf(column string) string {
	for _, s := range l.quantities {
		if s.bound != nil && s.bound.bound != nil && s.bound.bound == boundOf(column) {
			return s.name
		}
	}
	return column
}

var unsafeInName = regexp.MustCompile(`[^\w-]`)

// columnSheets have one panel each.
func (p plotting) columnSheets(against, suffix string) (sheets []sheet) {
	for _, column := range p.columns {
		panel := p.panel(column, figure.Axis{Label: column}, func(l line) string { return l.seriesOf(column) })
		sheets = append(sheets, sheet{
			Figure: p.paper(panel), name: unsafeInName.ReplaceAllString(column, "_") + "-vs-" + against + suffix,
			caption: column + " against " + against + ".",
		})
	}
	return sheets
}
