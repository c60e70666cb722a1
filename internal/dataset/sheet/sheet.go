// Package sheet draws a contact sheet, on which a person can see that images and labels were read right.
package sheet

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
	"gorgonia.org/tensor"

	"genbound/internal/dataset"
)

const (
	maxRows                   = 30
	trainColumns, testColumns = 8, 4
	side, gap, captionHeight  = 96, 6, 16
	cellWidth, cellHeight     = side + gap, side + captionHeight + gap
	testLeft                  = gap + trainColumns*cellWidth + 4*gap
	headingHeight             = 22
)

// Draw gives a row to each of the first classes, with its first training images and then its first
// test images. Each has its label below it.
func Draw(source *dataset.Source) image.Image {
	var classes []int
	testCounts := source.Test.ClassCounts(source.Classes)
	for class, count := range source.Train.ClassCounts(source.Classes) {
		if count+testCounts[class] > 0 && len(classes) < maxRows {
			classes = append(classes, class)
		}
	}
	page := image.NewRGBA(image.Rect(0, 0, testLeft+testColumns*cellWidth, headingHeight+len(classes)*cellHeight))
	draw.Draw(page, page.Bounds(), image.White, image.Point{}, draw.Src)
	write(page, image.Pt(gap, gap/2), "training")
	write(page, image.Pt(testLeft, gap/2), "test")
	for row, class := range classes {
		drawRow(page, image.Pt(gap, headingHeight+row*cellHeight), source, source.Train, class, trainColumns)
		drawRow(page, image.Pt(testLeft, headingHeight+row*cellHeight), source, source.Test, class, testColumns)
	}
	return page
}

func drawRow(page *image.RGBA, corner image.Point, source *dataset.Source, split dataset.Split, class, columns int) {
	caption := strings.TrimSpace(fmt.Sprint(class, " ", source.ClassName(class)))
	for example, label := range split.Labels {
		if int(label) != class {
			continue
		}
		picture := pictureOf(split.Images, example)
		draw.NearestNeighbor.Scale(page, fitted(picture.Bounds().Size()).Add(corner), picture, picture.Bounds(),
			draw.Src, nil)
		write(page, corner.Add(image.Pt(0, side)), caption)
		if corner.X, columns = corner.X+cellWidth, columns-1; columns == 0 {
			return
		}
	}
}

// fitted enlarges by a whole factor, so that all pixels have one size, or else shrinks.
func fitted(size image.Point) image.Rectangle {
	const thinnest = 8
	if longest := max(size.X, size.Y); longest <= side {
		size = size.Mul(side / longest)
	} else {
		size = size.Mul(side).Div(longest)
	}
	return image.Rect(0, 0, max(size.X, thinnest), max(size.Y, thinnest))
}

// pictureOf shows the first three channels as colours, or the first as grey if there are fewer.
func pictureOf(images *tensor.Dense, example int) *image.RGBA {
	channels, height, width := images.Shape()[1], images.Shape()[2], images.Shape()[3]
	black, white := float32(0), float32(1)
	if images.Dtype() == tensor.Float32 { // values that were kept as they are may lie anywhere
		own := images.Float32s()[example*channels*height*width:][:channels*height*width]
		black, white = min(black, slices.Min(own)), max(white, slices.Max(own))
	}
	level := func(channel, x, y int) uint8 {
		if channels < 3 {
			channel = 0
		}
		at := ((example*channels+channel)*height+y)*width + x
		if images.Dtype() == tensor.Float32 {
			return uint8(255*(images.Float32s()[at]-black)/(white-black) + 0.5)
		}
		return images.Uint8s()[at]
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			picture.SetRGBA(x, y, color.RGBA{level(0, x, y), level(1, x, y), level(2, x, y), 255})
		}
	}
	return picture
}

func write(page *image.RGBA, corner image.Point, text string) {
	face := basicfont.Face7x13
	pen := font.Drawer{Dst: page, Src: image.Black, Face: face, Dot: fixed.P(corner.X, corner.Y+face.Height)}
	pen.DrawString(text)
}
