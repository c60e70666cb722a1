package frontend

import (
	"math"
	"slices"

	"genbound/internal/ops"
)

// spread is the deviation that an image's brightness is given down its height, as a share of that height.
const spread = 6.0 / 28

// ownVariance is that of a pixel's square.
const ownVariance = 1.0 / 12

// upright straightens each image before another front end.
type upright struct {
	FrontEnd
	image ops.Shape
}

func (u upright) newWorker() func([]float32, []float64) {
	describe, straight := u.FrontEnd.newWorker(), make([]float64, u.image.Size())
	return func(vectors []float32, images []float64) {
		for image := range slices.Chunk(images, len(straight)) {
			straighten(straight, image, u.image.Height(), u.image.Width())
			copy(image, straight)
		}
		describe(vectors, images)
	}
}

// straighten resamples an image of [channel][height][width], taking its brightness as a mass. It moves the centre of
// that mass to the middle, shears away its slant, and enlarges it until its deviation down the height is `spread`.
// Across, it is enlarged by the geometric mean of that factor and its own, so that a thin shape stays thin.
func straighten(into, image []float64, height, width int) {
	var mass, my, mx, yy, xx, xy float64
	for line := range len(image) / width {
		y := float64(line % height)
		for column, pixel := range image[line*width:][:width] {
			x := float64(column)
			mass, my, mx, yy, xx, xy = mass+pixel, my+pixel*y, mx+pixel*x, yy+pixel*y*y, xx+pixel*x*x, xy+pixel*x*y
		}
	}
	if !(mass > 0) {
		copy(into, image)
		return
	}
	my, mx = my/mass, mx/mass
	yy, xx, xy = yy/mass-my*my+ownVariance, xx/mass-mx*mx+ownVariance, xy/mass-mx*my
	slant := xy / yy
	// A picture that fills its frame is not shrunk.
	stepY := min(1, math.Sqrt(yy)/(spread*float64(height)))
	stepX := min(1, math.Sqrt(stepY*math.Sqrt(xx-slant*xy)/(spread*float64(width))))
	for line := range len(image) / width {
		plane, down := image[line/height*height*width:], stepY*(float64(line%height)-float64(height-1)/2)
		top, bottom, lower := between(my+down, height)
		above, below := plane[top*width:][:width], plane[bottom*width:][:width]
		for column := range width {
			across := stepX*(float64(column)-float64(width-1)/2) + slant*down
			left, right, further := between(mx+across, width)
			upper := above[left] + further*(above[right]-above[left])
			into[line*width+column] = upper + lower*(below[left]+further*(below[right]-below[left])-upper)
		}
	}
}

// between gives the two pixels along a side that a place lies between, and how far it is from the first. A place
// outside is taken to the nearest end.
func between(place float64, side int) (first, second int, share float64) {
	if place <= 0 {
		return 0, 0, 0
	}
	first = min(int(place), side-1)
	return first, min(first+1, side-1), place - float64(first)
}
