package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
)

// How a table of new examples is matched with the one that a run had.

func (sc Schema) noColumnsError() error {
	return fmt.Errorf("it has no header that names the run's columns, %s; give a table with one",
		quoted(sc.ColumnNames()))
}

// assignRoles puts the run's inputs first, in the run's order, and leaves out its labels and what it left out.
func (sc Schema) assignRoles(f *frame) error {
	ignored := setOf(slices.Concat(sc.Label, sc.LeftOut, []string{"", sc.LabelColumn}))
	if sc.Columns == nil {
		return sc.assignRolesByOrder(f, ignored)
	}
	byName, wanted := map[string]*frameColumn{}, setOf(sc.ColumnNames())
	var others, lacking []string
	for _, c := range f.columns {
		switch {
		case wanted[c.Name] && byName[c.Name] != nil:
			return fmt.Errorf("two of its columns are called %.40q; rename one", c.Name)
		case wanted[c.Name]:
			byName[c.Name] = c
		case !ignored[c.Name] && !c.IsIndex:
			others = append(others, c.Name)
		}
		if !wanted[c.Name] {
			c.leftOut = asUnneeded
		}
	}
	for _, column := range sc.Columns {
		c := byName[column.Name]
		if f.order = append(f.order, c); c == nil {
			lacking = append(lacking, column.Name)
		} else if !column.fits(c.Holds) {
			return fmt.Errorf("its column %.40q holds another type of value than the run's did; convert it", c.Name)
		}
	}
	switch {
	case lacking != nil && others != nil:
		return fmt.Errorf("it lacks the run's columns %s, and has others, %s; rename or replace them",
			quoted(lacking), quoted(others))
	case lacking != nil:
		return fmt.Errorf("it lacks the run's columns %s; add them", quoted(lacking))
	case others != nil:
		return fmt.Errorf("it has the columns %s, which the run's table had not; remove them", quoted(others))
	}
	return nil
}

func (c Column) fits(holding disk.Holding) bool {
	if c.Length > 0 {
		return holding == disk.HoldsLists || holding == disk.HoldsText
	}
	return holding == disk.HoldsNumbers || holding == disk.HoldsText
}

// assignRolesByOrder is for a run whose inputs had no names.
func (sc Schema) assignRolesByOrder(f *frame, ignored map[string]bool) error {
	pictures := f.columnsWhere(func(c *frameColumn) bool { return c.Holds == disk.HoldsPictures && !ignored[c.Name] })
	if sc.Lenient && pictures != nil {
		pictures = pictures[:1]
	}
	for i, c := range f.columns {
		isIndex := c.IsIndex || i == 0 && indexColumn.MatchString(strings.ToLower(c.Name))
		if ignored[c.Name] || isIndex || isLabelName(c.Name) || pictures != nil && !slices.Contains(pictures, c) {
			c.leftOut = asUnneeded
		}
	}
	if inputs := f.inputs(); len(inputs) > sc.Shape.Size() && pictures == nil {
		labels, err := f.findLabels(sc.LabelColumn, nil)
		if err != nil {
			return fmt.Errorf("it has %d columns, %s, and the run has %d inputs; remove those that are none",
				len(inputs), quotedEnds(columnNames(inputs)), sc.Shape.Size())
		}
		for _, c := range labels {
			c.leftOut = asUnneeded
		}
	}
	return f.keepReadable()
}

// judge reads a column as the kind that it was for the run.
func (sc Schema) judge(s *survey) error {
	var column Column
	if s.place < len(sc.Columns) {
		column = sc.Columns[s.place]
	}
	if column.Others > 0 {
		s.readWords(s.distinctWords(math.MaxInt))
		return nil
	}
	s.readNumbers()
	if at := s.firstOther; s.others > 0 {
		return fmt.Errorf("%s has %.24q, where the run had numbers; mend it", at.at(at.row, s.name), at.cell)
	}
	if at := s.firstGap; s.gaps > 0 && column.Fill == nil {
		return fmt.Errorf("%s has a missing value, %.24q, and the run's table had none; fill it",
			at.at(at.row, s.name), at.cell)
	}
	if at := s.infinite; at.frame != nil {
		return fmt.Errorf("%s has %.24q, which is not finite; mend it", at.at(at.row, s.name), at.cell)
	}
	return s.checkNumbers()
}

// checkLengths refuses lists of other lengths than the run's.
func (sc Schema) checkLengths(surveys []*survey) error {
	for i, column := range sc.Columns {
		if s := surveys[i]; s.length != column.Length {
			return fmt.Errorf("%s: its column %.40q has lists of %d values, and the run's had %d; make them alike",
				s.pieces[0].name, s.name, s.length, column.Length)
		}
	}
	return nil
}

// columnsIn is [columnsOf] for rows of new examples, which need no label.
func (sc Schema) columnsIn(header []string, width int) (columns, error) {
	c, err := columnsOf(header, width, sc.LabelColumn)
	hasLabelName := slices.ContainsFunc(header, func(name string) bool {
		return isLabelName(name) || slices.Contains(sc.Label, name)
	})
	size := width - c.skipped
	if !hasLabelName && (size == sc.Shape.Size() || sc.Resize > 0 && squareSide(size, 1) > 0) {
		return columns{skipped: c.skipped, label: c.skipped, isStated: true}, nil
	}
	if sc.Resize == 0 && size-c.labelWidth != sc.Shape.Size() {
		return c, fmt.Errorf("its rows have %d values, and the run's examples have %d beside their label; "+
			"give examples like the run's own", size, sc.Shape.Size())
	}
	if len(sc.Label) == 1 && slices.Contains(header, sc.Label[0]) {
		return columnsOf(header, width, sc.Label[0])
	}
	c.isStated = c.isStated || sc.LabelColumn != ""
	return c, err
}
