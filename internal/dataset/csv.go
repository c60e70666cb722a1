package dataset

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"genbound/internal/dataset/disk"
	"genbound/internal/dataset/table"
)

var (
	// A title may state the shape, and so does the last of the columns 1x1, 1x2, … 28x28.
	shapeTitle  = regexp.MustCompile(`(?i)\bshape\W{0,3}(\d{1,9})\s*[x×,]\s*(\d{1,9})(?:\s*[x×,]\s*(\d{1,9}))?`)
	shapeColumn = regexp.MustCompile(`^(\d{1,9})x(\d{1,9})$`)
)

func readCSV(files []member) (*rawSplit, error) {
	first, err := agreeingCopies(files, readCSVFile, func(a, b *rawSplit) bool {
		return a.pixels.equal(&b.pixels) && slices.Equal(a.labels, b.labels)
	})
	if err != nil {
		return nil, err
	}
	first.origin = files[0].Name
	return first, nil
}

func readCSVFile(file member) (*rawSplit, error) {
	if file.Kind != disk.Table && file.Kind != disk.Text {
		return nil, file.Unusable("CSV", disk.FetchAgain)
	}
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	rows, err := table.NewReader(reader.Limited())
	var split *rawSplit
	if err == nil {
		likelyRows := file.Likely()/rows.LineLength() + 1
		split, err = readRows(rows, (likelyRows+likelyRows/4)*rows.Width)
	}
	if errors.As(err, &table.ReadError{}) {
		err = disk.Damaged(err)
	}
	return split, err
}

func readRows(rows *table.Reader, likelyPixels int) (*rawSplit, error) {
	c, err := columnsOf(rows.Header)
	if err != nil {
		return nil, err
	}
	width := rows.Width - c.first - 1
	if width == 0 {
		return nil, errors.New("it has labels but no pixels; each row needs a label and then its image")
	}
	split := &rawSplit{pixels: pixels{likely: likelyPixels}, advice: csvAdvice}
	if rows.Header != nil {
		split.columns = slices.Concat(rows.Header[c.first:c.label], rows.Header[c.label+1:])
	}
	if err := checkPixelColumns(split.columns); err != nil {
		return nil, err
	}
	if err := split.statedShape(rows, width); err != nil {
		return nil, err
	}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		label, err := labelOf(row[c.label])
		if err != nil {
			return nil, fmt.Errorf("line %d has %w", rows.Line(), err)
		}
		split.labels = append(split.labels, label)
		for _, span := range [][2]int{{c.first, c.label}, {c.label + 1, len(row)}} {
			if at, err := split.pixels.add(row[span[0]:span[1]]); err != nil {
				return nil, fmt.Errorf("line %d, column %d has %w", rows.Line(), span[0]+at+1, err)
			}
		}
	}
	if !c.named {
		err = doubtFirstColumn(split, width)
	}
	return split, err
}

// statedShape takes the image's axes from above the rows. Without any, an image is a flat row.
func (s *rawSplit) statedShape(rows *table.Reader, width int) error {
	s.dims = []int{width}
	if len(rows.Header) > 0 {
		if dims, size := dimsOf(shapeColumn, rows.Header[len(rows.Header)-1]); size == float64(width) {
			s.dims = dims
		}
	}
	for _, title := range rows.Titles {
		switch dims, size := dimsOf(shapeTitle, title); {
		case dims == nil:
		case size != float64(width):
			return fmt.Errorf("its title gives the shape %v, but its rows have %d pixels; correct the title", dims, width)
		default:
			s.dims, s.channelAxis = dims, channelAxisIn(title)
		}
	}
	return nil
}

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
