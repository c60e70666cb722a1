package dataset

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
	"genbound/internal/table"
)

// How a CSV or Parquet file becomes a frame.

// errPlainNumbers says that a CSV file is left to the faster reader of tables that have only numbers.
var errPlainNumbers = errors.New("it is a table of pixels")

func (r Reading) readCSVFrame(file member) (*frame, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	rows, err := table.OpenHeaded(reader.Limited(), r.isKnownHeader)
	if err != nil {
		return nil, err
	}
	f := &frame{name: file.Name, separator: rows.Separator, titles: rows.Titles}
	for _, name := range rows.Header {
		column := disk.ParquetColumn{Name: name, Holds: disk.HoldsText}
		f.columns = append(f.columns, &frameColumn{ParquetColumn: column})
	}
	if err := r.assignRoles(f, file.role == testRole); err != nil {
		return nil, err
	}
	if f.isPlainPixels() && r.DropColumn == "" && r.inputsOf == nil {
		return f, errPlainNumbers
	}
	for {
		line, cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		f.rows, f.lines = f.rows+1, append(f.lines, int32(line))
		for i, c := range f.columns {
			if c.leftOut != "" {
				continue
			}
			if err := f.add(c, cells[i]); err != nil {
				return nil, err
			}
		}
	}
	if rows.FirstLegacyLine > 0 {
		f.notes = append(f.notes, fmt.Sprintf("line %d of %s is not UTF-8, and is read as Windows-1252; if its "+
			"letters are not a western language's, save the file as UTF-8", rows.FirstLegacyLine, printable(f.name)))
	}
	if f.rows == 0 {
		return nil, fmt.Errorf("it has no rows below its header, line %d; supply a file with examples", rows.HeaderLine)
	}
	return f, nil
}

// isPlainPixels reports whether a header has many pixels, one label, and at most an unnamed index before them.
func (f *frame) isPlainPixels() bool {
	inputs, others := columnNames(f.inputs()), 1
	if f.columns[0].Name == "" && !f.columns[0].isLabel {
		others++
	}
	return len(inputs) >= smallestImage && !areOwnNames(inputs) && len(f.columns) == len(inputs)+others &&
		len(f.labelColumns()) == 1 && f.labelColumns()[0].Name != ""
}

// isKnownHeader reports whether some cells have the name of the labels, or most of those that a run's columns had.
func (r Reading) isKnownHeader(cells []string) bool {
	if r.inputsOf != nil {
		names, found := setOf(cells), 0
		for _, column := range r.inputsOf.Columns {
			if names[column.Name] {
				found++
			}
		}
		areWords := slices.ContainsFunc(r.inputsOf.Columns, func(c Column) bool { return !table.IsNumber(c.Name) })
		return found == len(r.inputsOf.Columns) || areWords && 2*found >= len(r.inputsOf.Columns)
	}
	return slices.ContainsFunc(cells, func(cell string) bool {
		return cell != "" && !table.IsNumber(cell) &&
			(strings.EqualFold(cell, r.LabelColumn) || isLabelName(cell) || strings.EqualFold(cell, "y"))
	})
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// readParquetFrame reads all of a table but its pictures.
func (r Reading) readParquetFrame(t *disk.ParquetTable, file member) (*frame, error) {
	f := &frame{name: file.Name, rows: t.Rows()}
	for _, column := range t.Columns {
		if !r.Lenient {
			column.Name = strings.TrimSpace(column.Name)
		}
		f.columns = append(f.columns, &frameColumn{ParquetColumn: column})
	}
	assign := r.assignRoles
	if r.Lenient {
		assign = r.assignLenientRoles
	}
	if err := assign(f, file.role == testRole); err != nil {
		return nil, err
	}
	for _, c := range f.columns {
		var err error
		switch {
		case c.leftOut != "" || c.Holds == disk.HoldsPictures:
		case c.Holds == disk.HoldsLists:
			c.numbers, c.length, err = t.ReadLists(c.ParquetColumn)
		default:
			err = t.EachCell(c.ParquetColumn, func(cell string) error {
				return f.add(c, strings.ReplaceAll(strings.TrimSpace(cell), "\r\n", "\n")) // as CSV gives it
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// readParquet joins the shards of a split.
func (r Reading) readParquet(files []member) (*rawSplit, error) {
	files, err := r.orderShards(files)
	if err != nil {
		return nil, err
	}
	split, total := &rawSplit{advice: arrayAdvice}, 0
	pictures := &pictureCollector{Reading: r, split: split}
	for _, file := range files {
		err := file.OpenParquet(func(t *disk.ParquetTable) error {
			f, err := r.readParquetFrame(t, file)
			if err == nil {
				err = r.addFrame(split, f)
			}
			if err != nil || f.inputs()[0].Holds != disk.HoldsPictures {
				return err
			}
			total += f.rows
			split.account.pictures, split.account.leftOut = f.inputs()[0].Name, f.leftOut()
			return t.EachPicture(f.inputs()[0].ParquetColumn, func(some []disk.Picture) error {
				return pictures.add(some, total)
			})
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	switch {
	case len(split.labels) == 0:
		return nil, fmt.Errorf("%s holds no row; supply a file with examples", files[0].Name)
	case total == len(split.labels):
		split.frames = nil // they had only the labels
	case total > 0:
		return nil, fmt.Errorf("only some of %s have pictures; give the shards of one set", listed(namesOf(files)))
	}
	pictures.finish()
	return split, nil
}
