package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// channelAxis is where an image's three axes have the channels.
type channelAxis int

const (
	unstated channelAxis = iota
	channelsFirst
	channelsLast
)

func channelAxisIn(text string) channelAxis {
	switch {
	case strings.Contains(text, "channels_first"):
		return channelsFirst
	case strings.Contains(text, "channels_last"):
		return channelsLast
	}
	return unstated
}

// shapeAdvice says how a form states what could not be told from its sizes.
type shapeAdvice struct{ shape, channelAxis string }

var (
	arrayAdvice = shapeAdvice{
		"reshape the array to (examples, %s)",
		`add data_format="channels_first" or data_format="channels_last" to numpy.savez`,
	}
	csvAdvice = shapeAdvice{
		"put the line `shape (%s)` at the top of the file",
		"add channels_first or channels_last to the line with the shape",
	}
)

// layout says where a file has each pixel, by the distance between neighbours along each axis.
type layout struct {
	Shape
	example, channel, row, column int
	remark                        string // what was assumed, for [Source.Format]
}

// planes is the layout of a [Split].
func planes(s Shape) layout {
	return layout{Shape: s, example: s.Size(), channel: s.Positions(), row: s.Width, column: 1}
}

func interleaved(s Shape) layout {
	return layout{Shape: s, example: s.Size(), channel: 1, row: s.Width * s.Channels, column: s.Channels}
}

// flatInFortranOrder is for an array of count flat rows that is stored column by column.
func (l layout) flatInFortranOrder(count int) layout {
	l.example, l.channel, l.row, l.column = 1, l.channel*count, l.row*count, l.column*count
	return l
}

// layout reads the meaning of the split's axes from their sizes, and refuses to guess between two.
func (s *rawSplit) layout() (layout, error) {
	dims, axis, count := s.dims, s.channelAxis, len(s.labels)
	switch {
	case len(dims) == 1:
		return s.flatLayout()
	case len(dims) == 2:
		dims, axis = []int{1, dims[0], dims[1]}, channelsFirst
	case axis == unstated:
		if axis = likelyChannelAxis(dims); axis == unstated {
			return layout{}, fmt.Errorf("%s: images of %v may have their channels first or last; %s",
				s.origin, dims, s.advice.channelAxis)
		}
	}
	example, strides := dims[0]*dims[1]*dims[2], [3]int{dims[1] * dims[2], dims[2], 1}
	if s.fortran {
		example, strides = 1, [3]int{count, count * dims[0], count * dims[0] * dims[1]}
	}
	if axis == channelsLast {
		shape := Shape{Channels: dims[2], Height: dims[0], Width: dims[1]}
		return layout{shape, example, strides[2], strides[0], strides[1], "channels last"}, nil
	}
	shape := Shape{Channels: dims[0], Height: dims[1], Width: dims[2]}
	return layout{shape, example, strides[0], strides[1], strides[2], ""}, nil
}

// likelyChannelAxis weighs a usual number of channels and a square image. One reading must be clearly ahead.
func likelyChannelAxis(dims []int) channelAxis {
	weigh := func(channels, height, width int) int {
		weight := map[int]int{1: 2, 3: 2, 2: 1, 4: 1}[channels]
		if height == width {
			weight += 2
		}
		return weight
	}
	switch first, last := weigh(dims[0], dims[1], dims[2]), weigh(dims[2], dims[0], dims[1]); {
	case first > 2*last || first >= last+2:
		return channelsFirst
	case last > 2*first || last >= first+2:
		return channelsLast
	}
	return unstated
}

// squareSide is the side of a square image with that many values, or 0 if there is none.
func squareSide(values, channels int) int {
	if side := int(math.Round(math.Sqrt(float64(values / channels)))); side*side*channels == values {
		return side
	}
	return 0
}

// smallestImage is the size below which a flat row is more likely features than a picture.
const smallestImage = 64

// isVector tells a row of values from a picture, where the layout gave it a shape. A flat row is a picture only if it
// is large, and any names of its columns are numbers or those of pixels.
func (s *rawSplit) isVector(shape Shape) bool {
	isOwnName := func(name string) bool { return !isPixelName(name) }
	return min(shape.Height, shape.Width) == 1 ||
		len(s.dims) == 1 && (shape.Size() < smallestImage || slices.ContainsFunc(s.columns, isOwnName))
}

// isNamedRow reports whether the split is a table that states no shape, and whose columns are no pixels.
func (s *rawSplit) isNamedRow() bool {
	return len(s.dims) == 1 && (s.cells != nil || areOwnNames(s.columns))
}

func (s *rawSplit) flatLayout() (layout, error) {
	width := s.dims[0]
	stored := func(l layout, remark string) layout {
		l.remark = remark
		if s.fortran {
			return l.flatInFortranOrder(len(s.labels))
		}
		return l
	}
	if side := squareSide(width, 1); side > 0 {
		shape := Shape{Channels: 1, Height: side, Width: side}
		return stored(planes(shape), "flat rows taken as square grey images"), nil
	}
	if side := squareSide(width, 3); side > 1 && !s.pixels.asIs {
		shape := Shape{Channels: 3, Height: side, Width: side}
		if l := stored(planes(shape), "flat rows of CIFAR-10's planes"); s.isKnownIn(l) {
			return l, nil
		}
		if l := stored(interleaved(shape), "flat rows of CIFAR-10 with the channels last"); s.isKnownIn(l) {
			return l, nil
		}
		return layout{}, fmt.Errorf("%s: rows of %d pixels may hold three planes or interleaved colours; "+
			"for planes, as CIFAR's, %s, and otherwise %s; for vectors give --normalize none",
			s.origin, width, fmt.Sprintf(s.advice.shape, fmt.Sprintf("3, %d, %[1]d",
				side)), fmt.Sprintf(s.advice.shape, fmt.Sprintf("%d, %[1]d, 3", side)))
	}
	for near, fault := range map[int]string{
		width + 1: "one short of a square image, so it seems to have no labels, like Kaggle's test.csv; " +
			"supply a file with labels",
		width - 1: "one more than a square image, so one column seems to be something else; remove it",
	} {
		if near >= smallestImage && !s.pixels.asIs && (squareSide(near, 1) > 0 || squareSide(near, 3) > 0) {
			return layout{}, fmt.Errorf("%s: its rows of %d pixels are %s, or if they are right, %s or give "+
				"--normalize none", s.origin, width, fault, fmt.Sprintf(s.advice.shape, "rows, columns"))
		}
	}
	return stored(planes(Shape{Channels: 1, Height: 1, Width: width}), "flat rows taken as images one pixel high"), nil
}

// isKnownIn says whether the split starts as a known set does, when it is read in that layout.
func (s *rawSplit) isKnownIn(l layout) bool {
	return s.pixels.reals == nil && len(s.labels) >= leadingImages &&
		knownSetOf(arrange(s.pixels.bytes, leadingImages, l), l.Shape) != nil
}

// arrange gives the first count images in planes. It copies only if it has to.
func arrange[T any](values []T, count int, l layout) []T {
	target := planes(l.Shape)
	if l.example == target.example && l.row == target.row && l.column == 1 &&
		(l.channel == target.channel || l.Channels == 1) {
		return values[:count*l.Size()]
	}
	arranged := make([]T, count*l.Size())
	to := arranged
	for example := range count {
		for channel := range l.Channels {
			for row := range l.Height {
				from := values[example*l.example+channel*l.channel+row*l.row:]
				for column := range to[:l.Width] {
					to[column] = from[column*l.column]
				}
				to = to[l.Width:]
			}
		}
	}
	return arranged
}
