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

func (r Reading) readCSV(files []member) (*rawSplit, error) {
	return agreeingCopies(files, r.readCSVFile, func(a, b *rawSplit) bool {
		return a.pixels.equal(&b.pixels) && slices.Equal(a.labels, b.labels)
	})
}

func (r Reading) readCSVFile(file member) (*rawSplit, error) {
	if file.Kind != disk.Table && file.Kind != disk.Text {
		return nil, file.Unusable("CSV", disk.FetchAgain)
	}
	options := table.Options{Numbered: r.LabelColumn != ""}
	if !r.Lenient {
		options.LabelNames = append([]string{r.LabelColumn}, labelColumns...)
	}
	split, err := r.readTable(file, options)
	if row, ok := errors.AsType[rowAmongTitles](err); ok {
		options.RowsFrom = row.line
		return r.readTable(file, options)
	}
	return split, err
}

// rowAmongTitles says that a table must be read again, since its rows begin at an earlier line.
type rowAmongTitles struct{ line int }

func (e rowAmongTitles) Error() string {
	return fmt.Sprintf("line %d looks like a row, but is above the rows; mend or remove it", e.line)
}

func (r Reading) readTable(file member, options table.Options) (*rawSplit, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	rows, err := table.NewReader(reader.Limited(), options)
	var split *rawSplit
	if err == nil {
		likelyRows := file.Likely()/rows.LineLength() + 1
		split, err = r.readRows(rows, (likelyRows+likelyRows/4)*rows.Width, file.role == testRole)
	}
	if errors.As(err, &table.ReadError{}) {
		err = disk.Damaged(err)
	}
	return split, err
}

func (r Reading) readRows(rows *table.Reader, likelyPixels int, isTest bool) (*rawSplit, error) {
	c, err := columnsOf(rows.Header, rows.Width, r.LabelColumn)
	if err != nil {
		return nil, err
	}
	width, after := rows.Width-c.first-c.count, c.label+c.count
	if width < 1 {
		return nil, fmt.Errorf("line %d has a label but no pixels; each row needs a label and then its image", rows.FirstRow)
	}
	split, ends := &rawSplit{pixels: pixels{asIs: r.AsIs, likely: likelyPixels}, advice: csvAdvice}, newEnds()
	if rows.Header != nil {
		split.columns = slices.Concat(rows.Header[c.first:c.label], rows.Header[after:])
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
		label, err := c.labelIn(row, rows)
		if err != nil {
			return nil, err
		}
		split.labels = append(split.labels, label)
		ends.add(row[c.first:])
		for _, span := range [][2]int{{c.first, c.label}, {after, len(row)}} {
			if at, err := split.pixels.add(row[span[0]:span[1]]); err != nil {
				if span[0]+at == len(row)-1 && !c.named && r.LabelColumn == "" {
					err = fmt.Errorf("%w; if that is the label, give --label-column last", err)
				}
				return nil, fmt.Errorf("line %d, column %d has %w", rows.Line(), span[0]+at+1, err)
			}
		}
	}
	if !r.Lenient {
		if line := c.rowAbove(rows, split.labels); line > 0 {
			return nil, rowAmongTitles{line}
		}
		if err := c.checkLoneLabel(rows, split.labels); err != nil {
			return nil, err
		}
	}
	if err := checkPixelColumns(split.columns); err != nil {
		return nil, err
	}
	if c.named || r.Unchecked || isTest && len(split.labels) < enoughRows {
		return split, nil
	}
	return split, ends.doubt(r.LabelColumn, width)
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
