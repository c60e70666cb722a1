package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxPreambleLines = 100
	// With this many numbers a line is a row, even if a word has strayed into it.
	manyNumbers = 8
	// A longer count than this cannot be pixels.
	longestRamp = 256
)

type numberedLine struct {
	number int
	text   string
}

// readPreamble stops at the first row, which decides the separator and the width.
func (r *Reader) readPreamble(options Options) error {
	var above []numberedLine
	size, worded := 0, 0 // the bytes above; the width of the line before, if all its cells but one are numbers
	for !r.unread {
		err := r.scan()
		if errors.Is(err, io.EOF) || len(above) > maxPreambleLines || size > maxLineBytes {
			return noRows(above)
		} else if err != nil {
			return err
		}
		line := r.lines.Text()
		r.separator = separatorOf(line)
		cells := split(line, r.separator)
		numbers, counting := survey(cells)
		before := worded
		if size, worded = size+len(line), 0; numbers > 0 && numbers == len(cells)-1 && (!counting || numbers <= 2) && line[0] != '#' {
			worded = len(cells)
		}
		oneWord := options.LabelNames != nil && numbers > 0 && numbers == len(cells)-1 && line[0] != '#' && before == 0
		switch headed := oneWord && hasHeader(above, r.separator, len(cells)); {
		case r.line == options.RowsFrom, headed && !options.namesLabels(cells):
			r.beginRows(cells)
		case oneWord && (!headed || counting && numbers > 2) && options.namesLabels(cells):
			above, worded, r.HeaderLine = append(above, numberedLine{r.line, line}), 0, r.line
		case worded > 0 && (worded == before || hasHeader(above, r.separator, worded)): // rows whose labels are text
			if r.beginRows(cells); worded == before {
				r.held, above = &above[len(above)-1], above[:len(above)-1]
				r.FirstRow = r.held.number
			}
		case options.Numbered && above == nil && numbers == len(cells) && counting && numbers > manyNumbers:
			above = append(above, numberedLine{r.line, line})
		case numbers == len(cells) && counting && numbers > 2 && numbers <= longestRamp && cells[0] == "0" && !hasHeader(above, r.separator, len(cells)):
			return fmt.Errorf("line %d counts up from 0, so it may be a header as pandas writes it, or an image; "+
				"if it is the header, say where the labels are with --label-column, or else give the file a header", r.line)
		case counting && (numbers < len(cells) || numbers > longestRamp),
			numbers < 2, numbers < len(cells) && numbers < max(manyNumbers, len(cells)/2):
			above = append(above, numberedLine{r.line, line})
		default:
			r.beginRows(cells)
		}
	}
	return r.findHeader(above)
}

// beginRows takes the current line as a row.
func (r *Reader) beginRows(cells []string) {
	r.Width, r.row, r.FirstRow, r.unread = len(cells), make([]float64, len(cells)), r.line, true
}

func (o Options) namesLabels(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return cell != "" && !IsNumber(cell) &&
			slices.ContainsFunc(o.LabelNames, func(name string) bool { return strings.EqualFold(name, cell) })
	})
}

func noRows(above []numberedLine) error {
	const wanted = "each row needs a label and its pixels as numbers"
	if len(above) == 0 {
		return errors.New("it is empty; " + wanted)
	}
	last := above[min(1, len(above)-1)]
	return fmt.Errorf("it has no rows of numbers (line %d is %.40q); %s", last.number, last.text, wanted)
}

// survey counts a line's numbers, and says whether they count up from 0 or 1, as names of columns do.
func survey(cells []string) (numbers int, counting bool) {
	counting, first := true, 0.0
	for _, cell := range cells {
		if value, ok := number(cell); ok {
			if numbers == 0 {
				first = value
			}
			counting = counting && value == first+float64(numbers) && (first == 0 || first == 1)
			numbers++
		}
	}
	return numbers, counting
}

func hasHeader(above []numberedLine, separator byte, width int) bool {
	return slices.ContainsFunc(above, func(line numberedLine) bool { return len(split(line.text, separator)) == width })
}

// findHeader sorts the lines above the rows. None that could be a faulty row is passed over.
func (r *Reader) findHeader(above []numberedLine) error {
	for _, line := range above {
		cells := split(strings.TrimLeft(line.text, "# "), r.separator)
		numbers, counting := survey(cells)
		comment := strings.HasPrefix(line.text, "# ") // unlike a spreadsheet's #N/A
		if !comment {
			r.Above = append(r.Above, Line{line.number, cells})
		}
		switch {
		case len(cells) == r.Width && !counting && line.number != r.HeaderLine:
			if column := slices.IndexFunc(cells, func(cell string) bool { _, ok := number(cell); return !ok }); column >= 0 && !comment {
				return notANumber(line.number, column, cells[column])
			}
		case len(cells) == r.Width:
			r.Header, r.HeaderLine = cells, line.number
		case len(cells) >= max(manyNumbers, r.Width*3/4), numbers == len(cells) && numbers > 0 && !comment:
			return fmt.Errorf("line %d has %d cells but line %d has %d; give the header a name for every column, or remove the line",
				line.number, len(cells), r.FirstRow, r.Width)
		default:
			r.Titles = append(r.Titles, line.text)
		}
	}
	return nil
}
