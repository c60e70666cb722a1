package dataset

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// enoughRows show whether a column's values repeat, as labels do.
const enoughRows = 32

// end is what the rows of a table have at their start, or at their end.
type end struct {
	counts [2]map[float64]int // of the outermost column's values, and of its neighbour's. Text is in neither
	// Each row has a single 1 among zeros in its outermost k columns, for hot ≤ k ≤ cold.
	rows, hot, cold int
}

type ends [2]*end

func newEnds() ends {
	return ends{{[2]map[float64]int{{}, {}}, 0, 0, math.MaxInt}, {[2]map[float64]int{{}, {}}, 0, 0, math.MaxInt}}
}

func (e ends) add(row []float64) {
	e[0].add(len(row), func(i int) float64 { return row[i] })
	e[1].add(len(row), func(i int) float64 { return row[len(row)-1-i] })
}

func (e *end) add(width int, at func(int) float64) {
	for i, counts := range e.counts {
		if !math.IsNaN(at(i)) {
			counts[at(i)]++
		}
	}
	one, i := width, 0
	for ; i < width && e.hot <= e.cold && (at(i) == 0 || at(i) == 1 && one == width); i++ {
		if at(i) == 1 {
			one = i
		}
	}
	e.rows, e.hot, e.cold = e.rows+1, max(e.hot, one+1), min(e.cold, i)
}

// judge says whether the column could hold labels, and whether it could be a pixel: it is nearly blank, or much like its
// neighbour.
func (e *end) judge() (asLabels, asPixel bool) {
	values, beside := slices.Sorted(maps.Keys(e.counts[0])), slices.Sorted(maps.Keys(e.counts[1]))
	if len(values) < 2 || len(beside) == 0 || slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }) {
		return false, true
	}
	isNear := func(a, b float64) bool { return a <= 2*b && b <= 2*a }
	kinds, largest := float64(len(values)), values[len(values)-1]
	return e.rows >= enoughRows && 2*len(values) <= e.rows || e.rows < enoughRows && largest-values[0] < 2*kinds+4,
		10*slices.Max(slices.Collect(maps.Values(e.counts[0]))) > 9*e.rows ||
			isNear(kinds, float64(len(beside))) && isNear(largest, beside[len(beside)-1])
}

// doubt refuses to take one column as the labels where they may be one-hot, or at the other end.
func (e ends) doubt(flag string, pixels int) error {
	for i, name := range []string{"first", "last"} {
		if end := e[i]; (flag == "" || flag == name) && end.hot > 1 && end.hot <= end.cold && end.rows >= 2*end.hot {
			return fmt.Errorf("its %s %d columns look like one-hot labels; give --label-column %[1]s:%[2]d, or %[1]s:1 for a single column",
				name, end.hot)
		}
	}
	first, firstAsPixel := e[0].judge()
	last, lastAsPixel := e[1].judge()
	isImage := pixels >= 64 && max(squareSide(pixels, 1), squareSide(pixels, 3)) > 0 || len(e[1].counts[0]) > enoughRows
	mayBeLast := last && (!first || firstAsPixel || !lastAsPixel || !isImage)
	if isText := len(e[0].counts[0]) == 0; flag == "" && !isText && (mayBeLast || !first && e[0].rows >= enoughRows) {
		return errors.New("no header says where its labels are, and they may not be in its first column; " +
			"give --label-column first or last, and remove any column that counts the rows")
	}
	return nil
}
