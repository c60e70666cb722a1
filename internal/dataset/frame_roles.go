package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/dataset/disk"
)

// Which columns of a frame are labels, inputs or left out, as far as their names and the flags say.

// Why a column is left out.
const (
	byFlag         = "by --drop-column"
	asIndex        = "an id"
	asUnnamed      = "no name"
	asDates        = "dates or times"
	asEmpty        = "empty"
	asFreeText     = "an id or free text"
	asOtherType    = "neither numbers nor text"
	besidePictures = "beside the pictures"
	asUnneeded     = "not needed"
)

// leftOutColumn is a column that is neither label nor input.
type leftOutColumn struct{ name, why string }

func (f *frame) leftOut() (columns []leftOutColumn) {
	for _, c := range f.columns {
		if c.leftOut != "" {
			columns = append(columns, leftOutColumn{c.Name, c.leftOut})
		}
	}
	return columns
}

// unlabelledError marks a file that has examples, but no labels for them.
type unlabelledError struct{ error }

func isLabelName(name string) bool {
	return slices.Contains([]string{"label", "labels", "class", "target"}, strings.ToLower(name))
}

// named finds a column by its name, which may be in another case.
func (f *frame) named(name string) *frameColumn {
	at := slices.IndexFunc(f.columns, func(c *frameColumn) bool { return c.Name == name })
	if at < 0 {
		at = slices.IndexFunc(f.columns, func(c *frameColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	if at < 0 || name == "" {
		return nil
	}
	return f.columns[at]
}

func (r Reading) assignRoles(f *frame, isTest bool) error {
	if r.inputsOf != nil {
		return r.inputsOf.assignRoles(f)
	}
	if err := f.drop(r.DropColumn, isTest); err != nil {
		return err
	}
	stated := f.named(r.LabelColumn)
	if labelPosition.MatchString(r.LabelColumn) {
		stated = nil
	}
	isLeading := true
	for _, c := range f.columns[:max(0, len(f.columns)-1)] {
		if isLeading = isLeading && c != stated && indexColumn.MatchString(strings.ToLower(c.Name)); isLeading {
			c.leftOut = cmp.Or(c.leftOut, asIndex)
		}
	}
	for _, c := range f.columns {
		if c.IsIndex && c != stated {
			c.leftOut = cmp.Or(c.leftOut, asIndex)
		}
	}
	labels, err := f.findLabels(r.LabelColumn, stated)
	if err != nil {
		return err
	}
	for _, c := range labels {
		if c.isLabel = true; c.leftOut != "" {
			return fmt.Errorf("--label-column and --drop-column both have %.40q; take it out of one", c.Name)
		} else if c.Holds != disk.HoldsNumbers && c.Holds != disk.HoldsText {
			return fmt.Errorf("its column %.40q has no single number or word in each row, so it cannot be the labels; "+
				"name another with --label-column", c.Name)
		}
	}
	return f.keepReadable()
}

// drop leaves out the columns of a list such as a,b,"c,d". A test file need not have them.
func (f *frame) drop(list string, mayLack bool) error {
	list = "," + list + ","
	for _, c := range f.columns { // a name that the header has needs no quotes
		if strings.ContainsAny(c.Name, `,"`) && strings.Contains(list, ","+c.Name+",") {
			c.leftOut, list = byFlag, strings.ReplaceAll(list, ","+c.Name+",", ",")
		}
	}
	for _, name := range splitNames(list) {
		if c := f.named(strings.TrimSpace(name)); c != nil {
			c.leftOut = byFlag
		} else if name != "" && !mayLack {
			return fmt.Errorf("--drop-column has %.40q, which is not in its header, %s; list some of those, with "+
				"commas between them", name, quoted(columnNames(f.columns)))
		}
	}
	return nil
}

// findLabels follows --label-column, which may have named the stated column, or else the header.
func (f *frame) findLabels(flag string, stated *frameColumn) ([]*frameColumn, error) {
	free := f.inputs()
	if position := labelPosition.FindStringSubmatch(flag); position != nil {
		count, _ := strconv.Atoi(cmp.Or(position[2], "1"))
		if count = min(count, len(free)); position[1] == "last" {
			return free[len(free)-count:], nil
		}
		return free[:count], nil
	}
	switch {
	case stated != nil:
		return []*frameColumn{stated}, nil
	case flag != "":
		return nil, unlabelledError{fmt.Errorf("--label-column %.24q is not in its header, %s; "+
			"give first, last or one of those", flag, quoted(columnNames(f.columns)))}
	}
	likely := f.likelyLabels()
	switch {
	case len(likely) == 1:
		return likely, nil
	case len(likely) > 1:
		return nil, fmt.Errorf("its labels may be in any of %s; name one with --label-column, and any that the "+
			"classifier must not see with --drop-column", quoted(columnNames(likely)))
	case len(free) > 0 && !areOwnNames(columnNames(free)):
		return nil, noLabelsError(free[0].Name)
	}
	return nil, unsettledLabelError(columnNames(free))
}

func unsettledLabelError(header []string) error {
	return unlabelledError{fmt.Errorf("its header, %s, does not say which column has the labels; give --label-column "+
		"with one of those names, or first or last", quotedEnds(header))}
}

func noLabelsError(firstColumn string) error {
	return unlabelledError{fmt.Errorf("it has no labels, like Kaggle's test.csv: its columns start with %.24q, "+
		"and none is called label; name the labels with --label-column, or give the training file alone with "+
		"--test-share", firstColumn)}
}

// likelyLabels are the columns that fit the first of some rules to fit any.
func (f *frame) likelyLabels() []*frameColumn {
	pictures := f.columnsWhere(func(c *frameColumn) bool { return c.isInput() && c.Holds == disk.HoldsPictures })
	hasCoordinates := f.named("x") != nil || f.named("z") != nil
	for _, fits := range []func(*frameColumn) bool{
		func(c *frameColumn) bool { return isLabelName(c.Name) },
		func(c *frameColumn) bool { return strings.EqualFold(c.Name, "y") && !hasCoordinates },
		func(c *frameColumn) bool { return c.Name == "fine_label" && pictures != nil }, // as CIFAR-100 has it
		func(c *frameColumn) bool { return c.ClassNames != nil },
	} {
		if found := f.columnsWhere(func(c *frameColumn) bool { return c.isInput() && fits(c) }); found != nil {
			return found
		}
	}
	var others []*frameColumn
	var pixels []string
	for _, c := range f.inputs() {
		if isPixelName(c.Name) {
			pixels = append(pixels, c.Name)
		} else if c.Holds != disk.HoldsPictures {
			others = append(others, c)
		}
	}
	if len(others) == 1 && (pictures != nil || pixels != nil && !areOwnNames(pixels)) {
		return others // all else is pictures or pixels
	}
	return nil
}

// keepReadable leaves out what cannot be an input, and checks that the rest can be told apart.
func (f *frame) keepReadable() error {
	pictures := f.columnsWhere(func(c *frameColumn) bool { return c.isInput() && c.Holds == disk.HoldsPictures })
	if len(pictures) > 1 {
		return fmt.Errorf("it has several columns of pictures, %s; leave out all but one with --drop-column",
			quoted(columnNames(pictures)))
	}
	seen := setOf(columnNames(f.labelColumns()))
	for _, c := range f.inputs() {
		switch {
		case pictures != nil && c != pictures[0]:
			c.leftOut = besidePictures
		case c.Name == "":
			c.leftOut = asUnnamed
		case c.Holds == disk.HoldsDates:
			c.leftOut = asDates
		case c.Holds == disk.HoldsOther:
			c.leftOut = asOtherType
		case seen[c.Name]:
			return fmt.Errorf("two of its columns are called %.40q; rename one", c.Name)
		}
		seen[c.Name] = true
	}
	if f.inputs() == nil {
		return noInputsError(f.leftOut())
	}
	return nil
}

func noInputsError(leftOut []leftOutColumn) error {
	if leftOut == nil {
		return errors.New("it has a label but no inputs; each row needs both")
	}
	return fmt.Errorf("it has a label but no inputs, since these are left out: %s; add columns of numbers or "+
		"categories, or put pictures in a folder for each class", describeLeftOut(leftOut))
}

// assignLenientRoles takes the first column of pictures, and the labels by the first of the names that the table has.
func (r Reading) assignLenientRoles(f *frame, _ bool) error {
	if r.inputsOf != nil {
		return r.inputsOf.assignRoles(f)
	}
	pictures := f.columnsWhere(func(c *frameColumn) bool { return c.Holds == disk.HoldsPictures })
	names := append(slices.Clone(numericLabelNames), "fine_label")
	if ends := map[string]int{"first": 0, "last": len(f.columns) - 1}; r.LabelColumn != "" {
		if at, isEnd := ends[r.LabelColumn]; isEnd {
			r.LabelColumn = f.columns[at].Name
		}
		names = []string{r.LabelColumn}
	}
	for _, c := range f.columns {
		c.leftOut, c.ClassNames = besidePictures, nil
	}
	for _, name := range names {
		if c := f.named(name); c != nil && c.Name == name && pictures != nil {
			c.isLabel, c.leftOut, pictures[0].leftOut = true, "", ""
			return nil
		}
	}
	return errors.New("it no longer has the pictures and labels that the run began with; put the run's file back")
}
