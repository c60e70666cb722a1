package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/table"
)

var (
	// numericLabelNames mark the labels in a header whose other names are numbers. In a lenient reading they do in any
	// header, and the earliest in this list wins.
	numericLabelNames = []string{"label", "labels", "class", "target", "digit", "category", "y"}
	indexColumn       = regexp.MustCompile(`^(|id|index|idx|imageid|image_id|unnamed: \d+)$`)
	// labelPosition is a value of --label-column. With a count, the labels are one-hot.
	labelPosition = regexp.MustCompile(`^(first|last)(?::([1-9]\d{0,5}))?$`)
)

// columns says which of a table's columns are skipped, and which hold the label. All others are pixels.
type columns struct {
	skipped    int  // leading columns that only number the rows
	label      int  // the label's first column
	labelWidth int  // above 1 for one-hot labels
	isStated   bool // a name or a count says where the label is, so the values need not confirm it
}

// columnsOf goes by the header, which may be nil, and by the value of --label-column, which may be empty.
func columnsOf(header []string, width int, flag string) (columns, error) {
	position := labelPosition.FindStringSubmatch(flag)
	if position == nil && !slices.Contains(header, flag) { // the header may have it in another case
		if i := slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(name, flag) }); i >= 0 {
			flag = header[i]
		}
	}
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = strings.ToLower(name)
	}
	c := columns{labelWidth: 1}
	isIndex := func(i int) bool { return indexColumn.MatchString(names[i]) && (flag == "" || header[i] != flag) }
	for c.skipped < len(names)-1 && isIndex(c.skipped) {
		c.skipped++
	}
	c.label = c.skipped

	if position != nil {
		c.labelWidth, _ = strconv.Atoi(cmp.Or(position[2], "1"))
		c.isStated = position[2] != ""
		if position[1] == "last" {
			c.label = width - c.labelWidth
		}
		return c, nil
	}
	if flag != "" {
		if c.label, c.isStated = slices.Index(header, flag), true; c.label < 0 {
			return c, fmt.Errorf("--label-column %.24q is not in its header, %s; give first, last or one of those",
				flag, quoted(header))
		}
		return c, nil
	}
	for _, name := range numericLabelNames {
		if i := slices.Index(names, name); i >= 0 {
			c.label, c.isStated = i, true
			return c, nil
		}
	}
	if len(names) > 0 && pixelColumn.MatchString(names[c.label]) {
		return c, noLabelsError(header[c.label])
	}
	return c, nil
}

// checkHeaderSettles refuses a header that has another word than that above the labels.
func (c columns) checkHeaderSettles(header []string) error {
	for i, name := range header {
		if i >= c.skipped && i != c.label && !isPixelName(name) && !table.IsMissingNumber(name) {
			return unsettledLabelError(header)
		}
	}
	return nil
}

// labelIn reads a row's label, which is the only cell that may be text.
func (c columns) labelIn(row csvRow) (string, error) {
	if row.text != "" {
		if row.textColumn != c.label || c.labelWidth > 1 {
			return "", fmt.Errorf("%w. If those are the labels, say so with --label-column",
				table.NotANumber(row.line, row.textColumn, row.text))
		}
		return row.text, nil
	}
	collector := labelCollector{examples: 1, columns: c.labelWidth, firstOnly: c.labelWidth == 1}
	if collector.add(row.values[c.label:][:c.labelWidth]) != nil || collector.labels[0] == noLabel {
		return "", fmt.Errorf("line %d has the label %.12g, which is no whole number and not one-hot; "+
			"say where the labels are with --label-column", row.line, row.values[c.label])
	}
	return collector.labels[0], nil
}
