package dataset

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"genbound/internal/dataset/disk"
	"genbound/internal/table"
)

// A table with named columns takes one path, whether it is CSV or Parquet. Each file becomes a frame, which keeps its
// cells as text. The frames of both splits are then settled together, since all of a column decides what it holds.

// frame is one file's table.
type frame struct {
	name       string
	columns    []*frameColumn
	order      []*frameColumn // of the inputs, if it is not that of the file
	rows       int
	lines      []int32     // of each row of a CSV file
	separator  byte        // of a CSV file, or else 0
	shownMarks table.Marks // by its numbers
	titles     []string    // the lines above its header
	labels     []string    // with noLabel for a row whose cells are not looked at
	size       int         // of all cells, in bytes
	notes      []string
}

// frameColumn is a column of a frame. Only labels and inputs have their cells read.
type frameColumn struct {
	disk.ParquetColumn // of which a CSV file has the name alone

	isLabel bool
	leftOut string // why it is, or empty

	cells   strings.Builder // each behind its length
	numbers []float32       // for a column of lists
	length  int             // of each list
}

func (c *frameColumn) isInput() bool { return !c.isLabel && c.leftOut == "" }

func (f *frame) columnsWhere(wanted func(*frameColumn) bool) (columns []*frameColumn) {
	for _, c := range f.columns {
		if wanted(c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (f *frame) inputs() []*frameColumn {
	if f.order != nil {
		return f.order
	}
	return f.columnsWhere((*frameColumn).isInput)
}

func (f *frame) labelColumns() []*frameColumn {
	return f.columnsWhere(func(c *frameColumn) bool { return c.isLabel })
}

func columnNames(columns []*frameColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// add appends a cell to one of the frame's columns.
func (f *frame) add(c *frameColumn, cell string) error {
	const checkEvery = 32 << 20
	var length [binary.MaxVarintLen64]byte
	added, _ := c.cells.Write(binary.AppendUvarint(length[:0], uint64(len(cell))))
	c.cells.WriteString(cell)
	before := f.size
	if f.size += added + len(cell); f.size/checkEvery == before/checkEvery {
		return nil
	}
	if int64(f.size) > disk.MemoryLimit() {
		return disk.TooLarge("its text")
	}
	if err := checkMemory(2*checkEvery + f.size/4); err != nil { // for the columns to grow
		return fmt.Errorf("it has %w", err)
	}
	return nil
}

// all gives each row's cell.
func (c *frameColumn) all() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for row, rest := 0, c.cells.String(); rest != ""; row++ {
			length, used := uint64(rest[0]), 1
			if length >= 0x80 {
				length, used = binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
			}
			if !yield(row, rest[used:][:length]) {
				return
			}
			rest = rest[used+int(length):]
		}
	}
}

// hasSameCells reports whether another frame is a copy.
func (f *frame) hasSameCells(other *frame) bool {
	return slices.EqualFunc(f.columns, other.columns, func(a, b *frameColumn) bool {
		return a.Name == b.Name && a.cells.String() == b.cells.String()
	})
}

// place says where a row is in the file.
func (f *frame) place(row int) string {
	if f.lines != nil {
		return fmt.Sprint("line ", f.lines[row])
	}
	return fmt.Sprint("row ", row+1)
}

// at says where a cell is, for an error that does not pass through the reader of its file.
func (f *frame) at(row int, column string) string {
	return fmt.Sprintf("%s: %s, column %.40q", f.name, f.place(row), column)
}
