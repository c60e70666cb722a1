package dataset

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"

	"golang.org/x/image/draw"

	"genbound/internal/dataset/disk"
)

// MaxResize is the largest side that [Reading.Resize] may be.
const MaxResize = 4096

// resized scales the shorter side to the given one and keeps the middle square, as torchvision's Resize and CenterCrop
// do. A side of 0 keeps the picture.
func resized(picture draw.RGBA64Image, side int) draw.RGBA64Image {
	from := picture.Bounds()
	if side == 0 || from.Dx() == side && from.Dy() == side {
		return picture
	}
	const mostOblong = 16 // the ends of a longer strip would only cost memory
	short := min(from.Dx(), from.Dy())
	excess := image.Pt(max(0, from.Dx()-mostOblong*short), max(0, from.Dy()-mostOblong*short)).Div(2)
	from = image.Rectangle{Min: from.Min.Add(excess), Max: from.Max.Sub(excess)}
	whole := from.Size().Mul(side).Div(short)
	margin := func(length int) int { return int(math.RoundToEven(float64(length-side) / 2)) }
	square := image.NewRGBA64(image.Rect(0, 0, side, side))
	onto := image.Rectangle{Max: whole}.Sub(image.Pt(margin(whole.X), margin(whole.Y)))
	draw.BiLinear.Scale(square, onto, picture, from, draw.Src, nil)
	return square
}

// resizeSplit applies [Reading.Resize] to images that came as arrays or rows.
func (r Reading) resizeSplit(split Split, isVector bool) (Split, error) {
	from, side := split.shape(), int(r.Resize)
	to := Shape{Channels: from.Channels, Height: side, Width: side}
	switch {
	case side == 0 || from == to && !isVector:
		return split, nil
	case isVector:
		return split, errors.New("--resize is for pictures, and each example is a row of values; drop it")
	case r.AsIs:
		return split, errors.New("--resize takes pixels, and these values are kept as they are; drop it, or scale " +
			"them from 0 to 1 and drop --normalize none")
	}
	planes, size := len(split.Labels)*from.Channels, int(split.Images.Dtype().Size())
	if int64(planes*to.Positions()*size) > disk.MemoryLimit() {
		return split, disk.TooLarge(fmt.Sprintf("with --resize %d the set", side))
	}
	if err := checkMemory(planes * to.Positions() * size); err != nil {
		return split, fmt.Errorf("--resize %d gives %w", side, err)
	}
	if split.isReal() {
		deepen := func(value float32) uint16 { return uint16(min(1, max(0, value))*0xffff + 0.5) }
		values := resizePlanes(split.Images.Float32s(), from, side, deepen, fractionOf)
		split.Images = newSplit(values, split.Labels, to).Images
	} else {
		deepen := func(value uint8) uint16 { return 257 * uint16(value) }
		values := resizePlanes(split.Images.Uint8s(), from, side, deepen, byteOf)
		split.Images = newSplit(values, split.Labels, to).Images
	}
	return split, nil
}

func resizePlanes[T any](values []T, from Shape, side int, deepen func(T) uint16, convert func(uint16) T) []T {
	count := len(values) / from.Positions()
	result := make([]T, count*side*side)
	_ = inParallel(count, func(i int) error {
		plane := image.NewGray16(image.Rect(0, 0, from.Width, from.Height))
		for at, value := range values[i*from.Positions():][:from.Positions()] {
			plane.SetGray16(at%from.Width, at/from.Width, color.Gray16{Y: deepen(value)})
		}
		storePlanes(result[i*side*side:][:side*side], resized(plane, side), convert)
		return nil
	})
	return result
}
