package disk

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"genbound/internal/hostmem"
	"genbound/internal/shell"
)

// ParquetTable is an open Parquet file.
type ParquetTable struct {
	Columns []ParquetColumn

	content *io.SectionReader
	file    *parquet.File
}

// OpenParquet calls use with the file's table, which is closed afterwards.
func (f *File) OpenParquet(use func(*ParquetTable) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library indexes by what the file says
			err = Damaged(fmt.Errorf("%.100v", cause))
		}
	}()
	if f.Kind != Parquet {
		return f.Unusable("a Parquet table", FetchAgain)
	}
	reader, err := f.Open()
	if err != nil {
		return err
	}
	defer reader.Close()
	t := &ParquetTable{}
	if t.content, err = reader.section(); err != nil {
		return err
	}
	if t.file, err = openTable(t.content); err != nil {
		return Damaged(fmt.Errorf("%.200w", err))
	}
	t.Columns = columnsOf(t.file)
	return use(t)
}

// Rows is how many the table says that it has.
func (t *ParquetTable) Rows() (rows int) {
	for _, group := range t.file.RowGroups() {
		rows += int(group.NumRows())
	}
	return rows
}

// EachCell passes on a column's values as a CSV file would have them. A missing one is empty, and a ClassLabel's number
// becomes its name.
func (t *ParquetTable) EachCell(column ParquetColumn, use func(cell string) error) error {
	return t.eachValue(column, func(values []parquet.Value) error {
		for _, value := range values {
			cell := column.spell(value)
			if class, err := strconv.Atoi(cell); column.ClassNames != nil && err == nil {
				if class < -1 || class >= len(column.ClassNames) {
					return fmt.Errorf("its column %.24q has the class %d, and names only %d; mend the table",
						column.Name, class, len(column.ClassNames))
				}
				if cell = ""; class >= 0 {
					cell = column.ClassNames[class]
				}
			}
			if err := use(cell); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReadLists joins a column's lists of numbers, which must all have one length.
func (t *ParquetTable) ReadLists(column ParquetColumn) (numbers []float32, length int, err error) {
	rows := 0
	checkRow := func() error {
		if rows == 1 {
			length = len(numbers)
		} else if len(numbers) != rows*length {
			return fmt.Errorf("row %d has a list of %d values in %.24q, and row 1 has %d; pad them to one length, or "+
				"give --drop-column %s", rows, len(numbers)-(rows-1)*length, column.Name, length,
				shell.Quote(column.Name))
		}
		return nil
	}
	err = t.eachValue(column, func(values []parquet.Value) error {
		if len(numbers)+len(values) > cap(numbers) {
			room := max(min(8*cap(numbers), length*t.Rows()), len(numbers)*5/4+len(values))
			if err := hostmem.Check(4 * int64(room)); err != nil {
				return fmt.Errorf("its column %.24q needs %w; use fewer examples, or ask for more", column.Name, err)
			}
			numbers = append(make([]float32, 0, room), numbers...)
		}
		for _, value := range values {
			if value.RepetitionLevel() == 0 {
				if err := checkRow(); err != nil {
					return err
				}
				rows++
			}
			number := column.number(value)
			if isFinite := math.Abs(number) <= math.MaxFloat32; !isFinite {
				return fmt.Errorf("row %d has a list in %.24q with a value that is missing or not finite; mend or "+
					"remove the row, or give --drop-column %s", rows, column.Name, shell.Quote(column.Name))
			}
			numbers = append(numbers, float32(number))
		}
		return nil
	})
	if err == nil {
		err = checkRow()
	}
	return numbers, length, err
}

// EachPicture calls use with a column's pictures, a few at a time. Their content is valid until it returns.
func (t *ParquetTable) EachPicture(column ParquetColumn, use func([]Picture) error) error {
	row := 0
	return t.eachValue(column, func(values []parquet.Value) error {
		var some []Picture
		for _, value := range values {
			if row++; value.IsNull() {
				return fmt.Errorf("row %d has nothing or a path in place of a picture; drop such rows, or save the "+
					"set with its pictures inside, as push_to_hub does", row)
			}
			some = append(some, Picture{fmt.Sprint("row ", row), value.ByteArray()})
		}
		return use(some)
	})
}

// eachValue passes on a column's values, which are valid until use returns, and checks that each row has its own.
func (t *ParquetTable) eachValue(column ParquetColumn, use func([]parquet.Value) error) error {
	values := make([]parquet.Value, picturesAtOnce)
	for i, group := range t.file.RowGroups() {
		if err := checkPages(t.content, &t.file.Metadata().RowGroups[i].Columns[column.leaf].MetaData); err != nil {
			return Damaged(err)
		}
		if err := eachInChunk(group.ColumnChunks()[column.leaf], group.NumRows(), values, use); err != nil {
			return err
		}
	}
	return nil
}

func eachInChunk(chunk parquet.ColumnChunk, rows int64, values []parquet.Value, use func([]parquet.Value) error) error {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer func() { _ = reader.Close() }()
	for {
		count, err := reader.ReadValues(values)
		for _, value := range values[:count] {
			if value.RepetitionLevel() == 0 {
				rows--
			}
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return Damaged(err)
		case rows < 0 || count == 0 && rows > 0:
			return Damaged(errors.New("a column has more or fewer rows than its table"))
		case count == 0:
			return nil
		}
		if err := use(values[:count]); err != nil {
			return err
		}
	}
}
