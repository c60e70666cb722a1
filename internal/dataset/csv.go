package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"genbound/internal/dataset/disk"
	"genbound/internal/table"
)

func (r Reading) readCSV(files []member) (*rawSplit, error) {
	return readIdenticalCopies(files, r.readCSVFile, func(a, b *rawSplit) bool {
		return a.pixels.equal(&b.pixels) && slices.Equal(a.labels, b.labels) &&
			slices.EqualFunc(a.frames, b.frames, (*frame).hasSameCells)
	})
}

// readCSVFile reads a table whose header names its columns as a frame, and any other as plain numbers.
func (r Reading) readCSVFile(file member) (split *rawSplit, err error) {
	if file.Kind != disk.Table && file.Kind != disk.Text && file.Kind != disk.Delimited {
		advice := disk.FetchAgain
		if file.Kind == disk.Binary {
			advice += ", or if it is a table, remove its control characters and save it as UTF-8"
		}
		return nil, file.Unusable("CSV", advice)
	}
	var f *frame
	if err = table.ErrNoHeader; r.inputsOf == nil && !r.Lenient || r.inputsOf != nil && r.inputsOf.Columns != nil {
		f, err = r.readCSVFrame(file)
	}
	switch {
	case err == nil:
		split = &rawSplit{advice: csvAdvice}
		err = r.addFrame(split, f)
	case errors.Is(err, errPlainNumbers):
		r.LabelColumn = cmp.Or(r.LabelColumn, f.labelColumns()[0].Name)
		split, err = r.readNumbers(file)
	case !errors.Is(err, table.ErrNoHeader):
	case r.inputsOf != nil && areOwnNames(r.inputsOf.ColumnNames()):
		err = r.inputsOf.noColumnsError()
	case r.DropColumn != "":
		err = fmt.Errorf("%w, and --drop-column needs one; add it, or give --label-column the labels' name in it", err)
	default:
		split, err = r.readNumbers(file)
	}
	switch {
	case errors.As(err, &table.ReadError{}):
		return nil, disk.Damaged(err)
	case errors.Is(err, table.ErrLongLine):
		return nil, fmt.Errorf("%w; use npz for such images", err)
	}
	return split, err
}

// readNumbers reads a table that has only numbers beside its labels, and may have no header.
func (r Reading) readNumbers(file member) (*rawSplit, error) {
	options := table.Options{NumberedHeader: r.LabelColumn != "" || r.inputsOf != nil}
	if !r.Lenient {
		options.LabelNames = append([]string{r.LabelColumn}, numericLabelNames...)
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
	if err != nil {
		return nil, err
	}
	likelyRows := file.SizeHint()/rows.FirstRowBytes + 1
	return r.readRows(rows, (likelyRows+likelyRows/4)*rows.Width, file.role == testRole && r.inputsOf == nil)
}

// columnsIn says where the rows have their labels.
func (r Reading) columnsIn(rows *table.Numeric) (columns, error) {
	if r.inputsOf != nil {
		return r.inputsOf.columnsIn(rows.Header, rows.Width)
	}
	c, err := columnsOf(rows.Header, rows.Width, r.LabelColumn)
	if err == nil && r.LabelColumn == "" && !r.Lenient {
		err = c.checkHeaderSettles(rows.Header)
	}
	return c, err
}

// readRows reads the examples, and then checks that the header and the labels were where it took them to be.
func (r Reading) readRows(rows *table.Numeric, sizeHint int, isTest bool) (*rawSplit, error) {
	c, err := r.columnsIn(rows)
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
		split.schema = Schema{Label: rows.Header[c.label:][:c.labelWidth]}
		for _, name := range rows.Header[:c.skipped] {
			split.account.leftOut = append(split.account.leftOut, leftOutColumn{name, asIndex})
		}
		for _, name := range split.columns {
			split.schema.Columns = append(split.schema.Columns, Column{Name: name})
		}
	}
	if err := split.setStatedShape(rows.Header, rows.Titles, width); err != nil {
		return nil, err
	}
	stats, err := r.addRows(split, rows, c)
	if err != nil {
		return nil, err
	}
	if !r.Lenient && c.labelWidth > 0 {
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
	stats, row := newColumnStats(), csvRow{values: make([]float64, rows.Width), reading: &r}
	row.decimal, _ = r.givenMarks(rows.Separator)
	pixelSpans := [][2]int{{c.skipped, c.label}, {c.label + c.labelWidth, rows.Width}}
	for {
		if err := row.read(rows); errors.Is(err, io.EOF) {
			split.schema.Numbers = r.numberStyle(row.marks.shown, rows.Separator)
			return stats, r.checkMarks(row.marks, rows.Separator)
		} else if err != nil {
			return stats, err
		}
		label, err := anyLabel, error(nil)
		if c.labelWidth > 0 {
			label, err = c.labelIn(row)
		} else if row.text != "" {
			err = table.NotANumber(row.line, row.textColumn, row.text)
		}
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
