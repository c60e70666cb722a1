package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/dataset/table"
)

var (
	labelColumns   = []string{"label", "labels", "class", "target", "digit", "category", "y"} // the likeliest first
	indexColumn    = regexp.MustCompile(`^(|id|index|idx|imageid|image_id|unnamed: \d+)$`)
	pixelColumn    = regexp.MustCompile(`^(pixel|pix|px)[-_. ]?\d+$|^\d+x\d+$`)
	labelEnd       = regexp.MustCompile(`^(first|last)(?::([1-9]\d{0,5}))?$`) // with a count, the labels are one-hot
	numberedColumn = regexp.MustCompile(`^(\D*)(\d{1,9})$`)
)

// columns says what a table's columns hold. Those from first on are pixels, but for count of them from label on.
type columns struct {
	first, label, count int
	named               bool // the header or a count says which those are
}

func columnsOf(header []string, width int, flag string) (c columns, err error) {
	names := make([]string, len(header))
	for i, name := range header {
		if names[i] = strings.ToLower(name); strings.EqualFold(name, flag) && !slices.Contains(header, flag) && !labelEnd.MatchString(flag) {
			flag = name
		}
	}
	for c.first < len(names)-1 && indexColumn.MatchString(names[c.first]) && (flag == "" || header[c.first] != flag) {
		c.first++
	}
	c.count = 1
	if end := labelEnd.FindStringSubmatch(flag); end != nil {
		c.count, _ = strconv.Atoi(cmp.Or(end[2], "1"))
		c.label, c.named = map[string]int{"first": c.first, "last": width - c.count}[end[1]], end[2] != ""
		return c, nil
	} else if c.label, c.named = slices.Index(header, flag), flag != ""; c.named && c.label < 0 {
		return c, fmt.Errorf("--label-column %.24q is not in its header, %s; give first, last or one of those", flag, quoted(header))
	} else if c.named {
		return c, nil
	}
	for _, name := range labelColumns {
		if c.label = slices.Index(names, name); c.label >= 0 {
			c.named = true
			return c, nil
		}
	}
	c.label = c.first
	if len(names) > 0 && pixelColumn.MatchString(names[c.first]) {
		return c, fmt.Errorf("it has no labels, like Kaggle's test.csv: its columns start with %q, and none is called label; "+
			"name the labels with --label-column, or give the training file alone with --test-share", header[c.first])
	}
	return c, nil
}

// checkPixelColumns refuses names that show the columns to be out of order, as sorting them by the
// alphabet leaves them, or to include one that is no pixel.
func checkPixelColumns(names []string) error {
	isPixel := func(name string) bool { return pixelColumn.MatchString(strings.ToLower(name)) }
	if other := slices.IndexFunc(names, func(name string) bool { return !isPixel(name) }); other >= 0 && slices.ContainsFunc(names, isPixel) {
		return fmt.Errorf("its column %.24q is neither the label nor named like the pixels; remove it", names[other])
	}
	stems, places := map[string]bool{}, make([][]int, len(names))
	for i, name := range names {
		stem, place := placeOf(name)
		stems[stem], places[i] = true, place
	}
	for i := 1; i < len(names) && len(stems) == 1; i++ {
		if slices.Compare(places[i-1], places[i]) > 0 {
			return fmt.Errorf("its column %.24q comes after %.24q, which would scramble the images; put the columns in order", names[i], names[i-1])
		}
	}
	return nil
}

// placeOf reads the numbers in names such as pixel17 and 3x12.
func placeOf(name string) (stem string, place []int) {
	if dims, _ := dimsOf(shapeColumn, name); dims != nil {
		return "x", dims
	}
	if match := numberedColumn.FindStringSubmatch(name); match != nil {
		number, _ := strconv.Atoi(match[2])
		return match[1], []int{number}
	}
	return name, nil
}

// checkSameColumns refuses two headers that have the same names in different orders.
func checkSameColumns(train, test *rawSplit) error {
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if !slices.Equal(train.columns, test.columns) && slices.Equal(sorted(train.columns), sorted(test.columns)) {
		return fmt.Errorf("%s and %s have their columns in different orders; put them in the same one", train.origin, test.origin)
	}
	return nil
}

// labelIn reads a row's label, which alone may be text.
func (c columns) labelIn(row []float64, rows *table.Reader) (label string, err error) {
	if rows.Word == "" {
		one := labelCollector{examples: 1, columns: c.count, firstOnly: c.count == 1}
		if one.add(row[c.label:][:c.count]) != nil || one.labels[0] == noLabel {
			err = fmt.Errorf("line %d has the label %.12g, which is no whole number and not one-hot; say where the labels are with "+
				"--label-column", rows.Line(), row[c.label])
		}
		return one.labels[0], err
	}
	if rows.WordAt != c.label || c.count > 1 {
		err = fmt.Errorf("line %d, column %d has %.24q, which is not a number; only labels may be text, and --label-column says "+
			"where they are", rows.Line(), rows.WordAt+1, rows.Word)
	}
	return rows.Word, err
}
