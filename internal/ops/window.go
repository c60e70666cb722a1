package ops

import (
	"errors"
	"fmt"
)

// Window is a square that slides over an image padded on every side.
type Window struct{ Size, Stride, Pad int }

// Count is the number of places the window takes along a side of the given length.
func (w Window) Count(side int) int {
	if side+2*w.Pad < w.Size {
		return 0
	}
	return (side+2*w.Pad-w.Size)/w.Stride + 1
}

// Slide is the shape that results from sliding the window over in.
func (w Window) Slide(in Shape, channels int) Shape {
	return Image(channels, w.Count(in.Height()), w.Count(in.Width()))
}

// Span is the half-open range that the window covers at a place, padding left out.
func (w Window) Span(place, side int) (from, to int) {
	start := place*w.Stride - w.Pad
	return max(start, 0), min(start+w.Size, side)
}

// Describe is the window in words.
func (w Window) Describe() string {
	return fmt.Sprintf("%d×%[1]d stride %d pad %d", w.Size, w.Stride, w.Pad)
}

// fit is Slide with all its checks.
func (w Window) fit(in Shape, channels int) (Shape, error) {
	switch {
	case min(w.Size, w.Stride, w.Pad+1) < 1 || max(w.Size, w.Stride, w.Pad) > MaxWindow:
		return in, fmt.Errorf("its window of %s is outside the limits of 1 to %d", w.Describe(), MaxWindow)
	case !in.IsImage():
		return in, errNoImage
	case w.Slide(in, 1).Size() == 0:
		return in, fmt.Errorf("its %d×%[1]d window is larger than its %d×%d input; use a smaller size, padding or "+
			"fewer pools", w.Size, in.Height(), in.Width())
	}
	return w.Slide(in, channels), nil
}

var errNoImage = errors.New("it follows an fc layer, which leaves no image; put it before that layer")

// fitPool is fit for a pool, each of whose windows must cover a pixel.
func (w Window) fitPool(in Shape) (Shape, error) {
	if 2*w.Pad > w.Size {
		return in, errors.New("a pool's pad may be at most half its size")
	}
	return w.fit(in, in.Channels())
}

// covered lists the inputs in the window of a pool's output, row by row.
func (w Window) covered(in, out Shape, at int) (inputs []int) {
	channel := at / out.Positions()
	top, bottom := w.Span(at/out.Width()%out.Height(), in.Height())
	left, right := w.Span(at%out.Width(), in.Width())
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			inputs = append(inputs, (channel*in.Height()+y)*in.Width()+x)
		}
	}
	return inputs
}

// overlap bounds the norm of copying an image into its windows: a pixel lies in at most overlap² of them.
func (w Window) overlap() float64 { return float64((w.Size + w.Stride - 1) / w.Stride) }
