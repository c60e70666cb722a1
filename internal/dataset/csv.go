package dataset

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"genbound/internal/dataset/disk"
	"genbound/internal/table"
)

func (r Reading) readCSV(files []member) (*rawSplit, error) {
	return readIdenticalCopies(files, r.readCSVFile, func(a, b *rawSplit) bool {
		return a.pixels.equal(&b.pixels) && slices.Equal(a.labels, b.labels)
	})
}

func (r Reading) readCSVFile(file member) (*rawSplit, error) {
	if file.Kind != disk.Table && file.Kind != disk.Text {
		return nil, file.Unusable("CSV", disk.FetchAgain)
	}
	options := table.Options{NumberedHeader: r.LabelColumn != ""}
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

func (r Reading) readTable(file member, options table.Options) (*rawSplit, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	rows, err := table.OpenNumeric(reader.Limited(), options)
	var split *rawSplit
	if err == nil {
		likelyRows := file.SizeHint()/rows.FirstRowBytes + 1
		split, err = r.readRows(rows, (likelyRows+likelyRows/4)*rows.Width, file.role == testRole)
	}
	switch {
	case errors.As(err, &table.ReadError{}):
		return nil, disk.Damaged(err)
	case errors.Is(err, table.ErrLongLine):
		return nil, fmt.Errorf("%w; use npz for such images", err)
	}
	return split, err
}

// readRows reads the examples, and then checks that the header and the labels were where it took them to be.
func (r Reading) readRows(rows *table.Numeric, sizeHint int, isTest bool) (*rawSplit, error) {
	c, err := columnsOf(rows.Header, rows.Width, r.LabelColumn)
	if err != nil {
		return nil, err
	}
	width := rows.Width - c.skipped - c.labelWidth
	if width < 1 {
		return nil, fmt.Errorf("line %d has a label but no pixels; each row needs a label and then its image",
			rows.FirstRow)
	}
	split := &rawSplit{pixels: pixels{asIs: r.AsIs, sizeHint: sizeHint}, advice: csvAdvice}
	if rows.Header != nil {
		split.columns = slices.Concat(rows.Header[c.skipped:c.label], rows.Header[c.label+c.labelWidth:])
		split.schema = Schema{Label: rows.Header[c.label:][:c.labelWidth], LeftOut: rows.Header[:c.skipped]}
		for _, name := range split.columns {
			split.schema.Columns = append(split.schema.Columns, Column{Name: name})
		}
	}
	if err := split.setStatedShape(rows, width); err != nil {
		return nil, err
	}
	stats, err := r.addRows(split, rows, c)
	if err != nil {
		return nil, err
	}
	if !r.Lenient {
		if err := c.checkFirstRow(rows, split.labels); err != nil {
			return nil, err
		}
	}
	if err := checkPixelColumns(split.columns); err != nil {
		return nil, err
	}
	if c.isStated || r.Unchecked || isTest && len(split.labels) < enoughRows {
		return split, nil
	}
	return split, stats.checkLabelColumn(r.LabelColumn, width)
}

// addRows appends each row's label and pixels to the split.
func (r Reading) addRows(split *rawSplit, rows *table.Numeric, c columns) (columnStats, error) {
	stats, row := newColumnStats(), csvRow{values: make([]float64, rows.Width)}
	pixelSpans := [][2]int{{c.skipped, c.label}, {c.label + c.labelWidth, rows.Width}}
	for {
		if err := row.read(rows); errors.Is(err, io.EOF) {
			return stats, nil
		} else if err != nil {
			return stats, err
		}
		label, err := c.labelIn(row)
		if err != nil {
			return stats, err
		}
		split.labels = append(split.labels, label)
		stats.add(row.values[c.skipped:])
		for _, span := range pixelSpans {
			if at, err := split.pixels.add(row.values[span[0]:span[1]]); err != nil {
				column := span[0] + at + 1
				if column == rows.Width && !c.isStated && r.LabelColumn == "" {
					err = fmt.Errorf("%w; if that is the label, give --label-column last", err)
				}
				return stats, fmt.Errorf("line %d, column %d has %w", row.line, column, err)
			}
		}
	}
}
