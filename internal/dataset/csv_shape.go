package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/shell"
	"genbound/internal/table"
)

// What a table's titles and header say about the shape of its images, and the order of their pixels.

var (
	// A title may state the shape, and so does the last of the columns 1x1, 1x2, … 28x28.
	shapeTitle  = regexp.MustCompile(`(?i)\bshape\W{0,3}(\d{1,9})\s*[x×,]\s*(\d{1,9})(?:\s*[x×,]\s*(\d{1,9}))?`)
	shapeColumn = regexp.MustCompile(`^(\d{1,9})x(\d{1,9})$`)

	pixelColumn    = regexp.MustCompile(`^(pixel|pix|px)[-_. ]?\d+$|^\d+x\d+$`)
	numberedColumn = regexp.MustCompile(`^(\D*)(\d{1,9})$`)
)

// setStatedShape takes the image's axes from above the rows. Without any, an image is a flat row.
func (s *rawSplit) setStatedShape(header, titles []string, width int) error {
	s.dims = []int{width}
	if len(header) > 0 {
		if dims, size := dimsOf(shapeColumn, header[len(header)-1]); size == float64(width) {
			s.dims = dims
		}
	}
	for _, title := range titles {
		switch dims, size := dimsOf(shapeTitle, title); {
		case dims == nil:
		case size != float64(width):
			return fmt.Errorf("its title gives the shape %v, but its rows have %d pixels; correct the title",
				dims, width)
		default:
			s.dims, s.channelAxis = dims, channelAxisIn(title)
		}
	}
	return nil
}

// dimsOf returns the numbers that a pattern captures, and their product.
func dimsOf(pattern *regexp.Regexp, text string) (dims []int, size float64) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return nil, 0
	}
	for _, digits := range match[1:] {
		if dim, err := strconv.Atoi(digits); err == nil {
			dims = append(dims, dim)
		}
	}
	return dims, product(dims)
}

func isPixelName(name string) bool {
	return table.IsNumber(name) || pixelColumn.MatchString(strings.ToLower(name))
}

// areOwnNames reports whether some columns are called otherwise than pixel0, pixel1, … or by numbers that count them.
func areOwnNames(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		number, err := strconv.Atoi(name)
		return (err != nil || number < 0 || number > len(names)) && !pixelColumn.MatchString(strings.ToLower(name))
	})
}

// arePixelsMostly reports whether there are enough columns for a picture, and most are named as its pixels.
func arePixelsMostly(names []string) bool {
	pixels := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !pixelColumn.MatchString(strings.ToLower(name))
	})
	return len(names) >= smallestImage && (2*len(pixels) > len(names) || !areOwnNames(names))
}

// checkPixelColumns refuses names that show the columns to be out of order, as sorting them by the
// alphabet leaves them, or to include one that is no pixel.
func checkPixelColumns(names []string) error {
	isPixel := func(name string) bool { return pixelColumn.MatchString(strings.ToLower(name)) }
	other := slices.IndexFunc(names, func(name string) bool { return !isPixel(name) })
	if other >= 0 && slices.ContainsFunc(names, isPixel) {
		return fmt.Errorf("its column %.24q is neither the label nor named like the pixels; "+
			"give --drop-column %s", names[other], shell.Quote(names[other]))
	}
	stems, places := map[string]bool{}, make([][]int, len(names))
	for i, name := range names {
		stem, place := splitColumnName(name)
		stems[stem], places[i] = true, place
	}
	for i := 1; i < len(names) && len(stems) == 1; i++ {
		if slices.Compare(places[i-1], places[i]) > 0 {
			return fmt.Errorf("its column %.24q comes after %.24q, which would scramble the images; "+
				"put the columns in order", names[i], names[i-1])
		}
	}
	return nil
}

// splitColumnName reads the numbers in names such as pixel17 and 3x12.
func splitColumnName(name string) (stem string, place []int) {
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
		return fmt.Errorf("%s and %s have their columns in different orders; put them in the same one",
			train.origin, test.origin)
	}
	return nil
}
