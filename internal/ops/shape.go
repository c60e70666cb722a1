package ops

import (
	"fmt"
	"slices"
	"strings"
)

const maxRank = 4

// Shape is the size of one example's values, in PyTorch's order. Shapes can be compared with ==.
//
// Devices see any shape as positions with channels, and store the channels innermost. An image has its channels first.
// Every other shape has them last, so a vector has one position.
type Shape struct {
	rank int
	dims [maxRank]int
}

// NewShape has one to four axes.
func NewShape(dims ...int) Shape {
	s := Shape{rank: len(dims)}
	copy(s.dims[:len(dims)], dims)
	return s
}

// Vector is the shape of so many values in a row.
func Vector(size int) Shape { return NewShape(size) }

// Image is a shape that a window can slide over.
func Image(channels, height, width int) Shape { return NewShape(channels, height, width) }

// IsImage tells a shape from [Image].
func (s Shape) IsImage() bool { return s.rank == 3 }

// Dims are the sizes of the axes.
func (s Shape) Dims() []int { return slices.Clone(s.dims[:s.rank]) }

// Size is the number of values.
func (s Shape) Size() int { return s.Channels() * s.Positions() }

// Channels is the number of values at each position.
func (s Shape) Channels() int {
	if s.IsImage() || s.rank == 0 {
		return s.dims[0]
	}
	return s.dims[s.rank-1]
}

// Positions is the number of pixels, or the like.
func (s Shape) Positions() int { return s.Height() * s.Width() }

// Height is the number of lines of positions. What is no image has one position in each.
func (s Shape) Height() int {
	if s.IsImage() {
		return s.dims[1]
	}
	return int(volume(s.dims[:max(0, s.rank-1)]...))
}

// Width is the number of positions in a line.
func (s Shape) Width() int {
	if s.IsImage() {
		return s.dims[2]
	}
	return 1
}

// AsImage is the image that devices store as they do this shape.
func (s Shape) AsImage() Shape { return Image(s.Channels(), s.Height(), s.Width()) }

// isFlat tells a shape that devices store in PyTorch's order, as they do a vector.
func (s Shape) isFlat() bool { return !s.IsImage() || s.Channels() == 1 || s.Positions() == 1 }

// IsStoredLike tells shapes whose values devices keep in one order, such as a vector and a table's row.
func (s Shape) IsStoredLike(other Shape) bool {
	return s.AsImage() == other.AsImage() || s.Size() == other.Size() && s.isFlat() && other.isFlat() &&
		min(s.Positions(), other.Positions()) == 1 && s.IsImage() != other.IsImage()
}

func (s Shape) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Dims()), "[]"), " ", "×")
}

// volume is the product of dims, in floating point so that it cannot wrap around.
func volume(dims ...int) float64 {
	product := 1.0
	for _, dim := range dims {
		product *= float64(dim)
	}
	return product
}
