package sheet

import (
	"image"
	"image/color"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"genbound/internal/dataset"
	"genbound/internal/expect"
)

func TestEachImageIsInItsClassRowAboveItsLabel(t *testing.T) {
	split := func(pixels any, labels ...int32) dataset.Split {
		return dataset.Split{Images: tensor.New(tensor.WithShape(len(labels), 3, 1, 2), tensor.WithBacking(pixels)),
			Labels: labels}
	}
	page := Draw(&dataset.Source{
		Labels:  strings.Fields("0 1 2 3 4 5 6 7"),
		Classes: 8,
		Train:   split([]uint8{1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16, 21, 22, 23, 24, 25, 26}, 7, 1, 7),
		Test:    split([]float32{0, 1, 0, 0.2, 0, 0}, 7),
	})
	corner := func(left, row, column int) image.Point {
		return image.Pt(left+column*cellWidth, headingHeight+row*cellHeight)
	}
	for at, want := range map[image.Point]color.RGBA{
		corner(gap, 0, 0): {11, 13, 15, 255}, corner(gap+side-1, 0, 0): {12, 14, 16, 255},
		corner(gap, 1, 0): {1, 3, 5, 255}, corner(gap, 1, 1): {21, 23, 25, 255},
		corner(testLeft, 0, 0): {255, 255, 255, 255}, corner(testLeft+side-1, 1, 0): {255, 51, 0, 255},
	} {
		expect.Equal[color.Color](t, at.String(), page.At(at.X, at.Y), want)
	}
	caption := func(corner image.Point) (ink []image.Point) {
		for y := range captionHeight {
			for x := range side {
				if page.At(corner.X+x, corner.Y+side+y) == (color.RGBA{A: 255}) {
					ink = append(ink, image.Pt(x, y))
				}
			}
		}
		return ink
	}
	one, seven := caption(corner(gap, 0, 0)), caption(corner(gap, 1, 0))
	expect.Equal(t, "the test image's caption", caption(corner(testLeft, 1, 0)), seven)
	if len(one) == 0 || len(one) == len(seven) {
		t.Errorf("the captions 1 and 7 have %d and %d pixels of ink", len(one), len(seven))
	}
}
