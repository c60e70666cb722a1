package dataset

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// enoughRows is how many rows it takes to see whether a column's values repeat, as labels do.
const enoughRows = 32

// columnStats describes the first and the last columns of a table, where labels without a name could be.
type columnStats struct{ first, last *edgeStats }

// edgeStats describes the columns at the left or the right edge of a table.
type edgeStats struct {
	rows int
	// How often each number is in the outermost column, and in its neighbour.
	outer, inner map[float64]int
	// For minOneHot ≤ k ≤ maxOneHot, the outermost k columns of every row have a single 1 among zeros.
	minOneHot, maxOneHot int
}

func newColumnStats() columnStats { return columnStats{newEdgeStats(), newEdgeStats()} }

func newEdgeStats() *edgeStats {
	return &edgeStats{outer: map[float64]int{}, inner: map[float64]int{}, maxOneHot: math.MaxInt}
}

func (s columnStats) add(row []float64) {
	s.first.add(len(row), func(i int) float64 { return row[i] })
	s.last.add(len(row), func(i int) float64 { return row[len(row)-1-i] })
}

// checkLabelColumn refuses to take one column as the labels if they may be one-hot, or at the other end of the row.
// flag is the value of --label-column.
func (s columnStats) checkLabelColumn(flag string, pixels int) error {
	for i, edge := range []*edgeStats{s.first, s.last} {
		if name := []string{"first", "last"}[i]; (flag == "" || flag == name) && edge.looksOneHot() {
			return fmt.Errorf("its %s %d columns look like one-hot labels; "+
				"give --label-column %[1]s:%[2]d, or %[1]s:1 for a single column", name, edge.minOneHot)
		}
	}
	if firstIsText := len(s.first.outer) == 0; flag != "" || firstIsText {
		return nil
	}
	firstMayBeLabel, firstMayBePixel := s.first.possibleRoles()
	lastMayBeLabel, lastMayBePixel := s.last.possibleRoles()
	isImage := pixels >= smallestImage && max(squareSide(pixels, 1), squareSide(pixels, 3)) > 0 ||
		len(s.last.outer) > enoughRows
	clearlyFirst := firstMayBeLabel && !firstMayBePixel && lastMayBePixel && isImage
	if lastMayBeLabel && !clearlyFirst || !firstMayBeLabel && s.first.rows >= enoughRows {
		return errors.New("no header says where its labels are, and they may not be in its first column; " +
			"give --label-column first or last, and remove any column that counts the rows")
	}
	return nil
}

// add takes in a row. at(i) is the value i columns from the edge, or NaN for text.
func (e *edgeStats) add(width int, at func(int) float64) {
	for i, counts := range []map[float64]int{e.outer, e.inner} {
		if !math.IsNaN(at(i)) {
			counts[at(i)]++
		}
	}
	one, end := width, 0 // the place of the 1, and the end of the zeros around it
	for ; end < width && e.minOneHot <= e.maxOneHot; end++ {
		if value := at(end); value == 1 && one == width {
			one = end
		} else if value != 0 {
			break
		}
	}
	e.rows++
	e.minOneHot, e.maxOneHot = max(e.minOneHot, one+1), min(e.maxOneHot, end)
}

func (e *edgeStats) looksOneHot() bool {
	return e.minOneHot > 1 && e.minOneHot <= e.maxOneHot && e.rows >= 2*e.minOneHot
}

// possibleRoles judges the outermost column. Labels are whole numbers that repeat or, with few rows, lie close
// together. A pixel is nearly constant, or much like its neighbour.
func (e *edgeStats) possibleRoles() (label, pixel bool) {
	values, beside := slices.Sorted(maps.Keys(e.outer)), slices.Sorted(maps.Keys(e.inner))
	isFraction := func(value float64) bool { return value != math.Trunc(value) }
	if len(values) < 2 || len(beside) == 0 || slices.ContainsFunc(values, isFraction) {
		return false, true
	}
	distinct, largest := float64(len(values)), values[len(values)-1]
	label = 2*len(values) <= e.rows
	if e.rows < enoughRows {
		label = largest-values[0] < 2*distinct+4
	}
	isNear := func(a, b float64) bool { return a <= 2*b && b <= 2*a }
	nearlyConstant := 10*slices.Max(slices.Collect(maps.Values(e.outer))) > 9*e.rows
	likeNeighbour := isNear(distinct, float64(len(beside))) && isNear(largest, beside[len(beside)-1])
	return label, nearlyConstant || likeNeighbour
}
