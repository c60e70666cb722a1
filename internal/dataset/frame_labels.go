package dataset

import (
	"fmt"
	"slices"
	"strings"

	"genbound/internal/table"
)

// addFrame gives a split a frame's labels, and keeps the frame to be settled.
func (r Reading) addFrame(split *rawSplit, f *frame) (err error) {
	columns := f.labelColumns()
	switch {
	case r.inputsOf != nil:
		f.labels = slices.Repeat([]string{anyLabel}, f.rows)
	case len(columns) > 1:
		f.labels, err = f.oneHotLabels(columns)
	case columns[0].ClassNames != nil || r.Lenient:
		for _, cell := range columns[0].all() {
			f.labels = append(f.labels, labelOfText(cell))
		}
		for _, name := range columns[0].ClassNames {
			split.addClassName(name)
		}
		split.account.gapMarks = []string{"-1"}
	default:
		f.labels, err = r.plainLabels(split, f, columns[0])
	}
	split.frames, split.labels = append(split.frames, f), append(split.labels, f.labels...)
	split.schema.Label, split.notes = columnNames(columns), append(split.notes, f.notes...)
	return err
}

// anyLabel stands for the label of an example that is read for its inputs alone.
const anyLabel = "any"

// plainLabels reads a column of whole numbers or of names. A name such as None is a class, but among numbers it is not.
func (r Reading) plainLabels(split *rawSplit, f *frame, c *frameColumn) (labels []string, err error) {
	var cells []string
	firstRows, areNumbers, areWords := map[string]int{}, false, false
	for row, cell := range c.all() {
		if _, seen := firstRows[cell]; !seen {
			number, isNumber := table.ParseNumeral(cell)
			isNumber = isNumber && number.Unit == ""
			areNumbers, areWords = areNumbers || isNumber, areWords || !isNumber && !table.IsMissingNumber(cell)
			firstRows[cell], cells = row, append(cells, strings.Clone(cell))
		}
	}
	areNumbers = areNumbers && !areWords
	meanings := map[string]string{}
	for _, cell := range cells {
		label := labelOfText(cell)
		switch _, isText := asNumber(label); {
		case r.isMissingLabel(cell) || areNumbers && table.IsMissingNumber(cell):
			label, split.account.gapMarks = noLabel, append(split.account.gapMarks, cell)
		case areNumbers && isText > 0:
			if label, err = r.wholeLabel(cell, f.separator); err != nil {
				return nil, fmt.Errorf("%s, column %.40q has %w", f.place(firstRows[cell]), c.Name, err)
			}
		default:
			split.keepSpelling(cell)
		}
		meanings[cell] = label
	}
	labels = make([]string, f.rows)
	for row, cell := range c.all() {
		labels[row] = meanings[cell]
	}
	return labels, nil
}

// wholeLabel reads a label such as 7.0.
func (r Reading) wholeLabel(cell string, separator byte) (string, error) {
	number, _ := table.ParseNumeral(cell)
	decimal, _ := r.givenMarks(separator)
	if separator == 0 || number.Doubtful == table.Point && separator != ';' && decimal == 0 {
		decimal = table.Point
	}
	if number.Doubtful != 0 && decimal == 0 {
		return "", r.doubtfulMarkError(cell)
	}
	label, err := labelOf(number.Under(decimal))
	if err != nil {
		return "", fmt.Errorf("%w, or name another column with --label-column", err)
	}
	return label, nil
}

// isMissingLabel reports whether a label only marks that there is none. --classes can say that NA is a class.
func (r Reading) isMissingLabel(label string) bool {
	if !table.IsMissing(label) {
		return false
	}
	classes, _ := ParseClasses(r.Classes)
	return !slices.Contains(classes, label)
}

func (f *frame) oneHotLabels(columns []*frameColumn) ([]string, error) {
	labels := make([]string, f.rows)
	notOneHot := func(row int) error {
		return fmt.Errorf("%s has not a single 1 among zeros in its %d columns of labels; "+
			"say where the labels are with --label-column", f.place(row), len(columns))
	}
	for class, c := range columns {
		label := fmt.Sprint(class)
		for row, cell := range c.all() {
			value, ok := table.Boolean(cell)
			if !ok {
				value, ok = table.Number(cell)
			}
			if ok && value == 1 && labels[row] == noLabel {
				labels[row] = label
			} else if !ok || value != 0 {
				return nil, notOneHot(row)
			}
		}
	}
	if row := slices.Index(labels, noLabel); row >= 0 {
		return nil, notOneHot(row)
	}
	return labels, nil
}
