package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	labelColumns   = []string{"label", "labels", "class", "target", "digit", "category", "y"} // the likeliest first
	indexColumn    = regexp.MustCompile(`^(|id|index|idx|imageid|image_id|unnamed: \d+)$`)
	pixelColumn    = regexp.MustCompile(`^(pixel|pix|px)[-_. ]?\d+$|^\d+x\d+$`)
	numberedColumn = regexp.MustCompile(`^(\D*)(\d{1,9})$`)
)

// columns says what a table's columns hold. Those from first on, but for the label, are pixels.
type columns struct {
	first, label int
	named        bool // the header says which is the label
}

func columnsOf(header []string) (c columns, err error) {
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = strings.ToLower(name)
	}
	for c.first < len(names)-1 && indexColumn.MatchString(names[c.first]) {
		c.first++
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
			"test images need labels too, so move some rows of the training file into a test file", header[c.first])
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

// doubtFirstColumn catches two ways in which a column that no header vouches for is not the labels.
func doubtFirstColumn(s *rawSplit, width int) error {
	const enoughRows, advice = 32, "give the file a header that calls the labels' column label"
	if len(s.labels) < enoughRows {
		return nil
	}
	counts := true
	for i, label := range s.labels {
		counts = counts && label == s.labels[0]+int32(i)
	}
	if counts {
		return errors.New("its first column counts the rows, so it is not the labels; remove it, or " + advice)
	}
	if s.pixels.hasFractions() || width < 2 {
		return nil
	}
	last, beforeLast := map[uint8]bool{}, uint8(0)
	for image := range slices.Chunk(s.pixels.bytes, width) {
		last[image[width-1]], beforeLast = true, max(beforeLast, image[width-2])
	}
	classes := 0
	for classes < len(last) && last[uint8(classes)] {
		classes++
	}
	// The first column must then look like a pixel: blank, or of a much wider range.
	first := int(slices.Max(s.labels))
	if classes == len(last) && classes > 1 && (first == 0 || min(first, int(beforeLast)) > 2*classes) {
		return fmt.Errorf("its last column has the values 0 to %d and looks more like labels than its first; move the labels to the front, or %s", classes-1, advice)
	}
	return nil
}
