package features

import "math"

// spread is the deviation that an image's brightness is given down its height, as a share of that height.
const spread = 6.0 / 28

// straighten resamples an image of [channel][height][width], taking its brightness as a mass. It moves the centre of
// that mass to the middle, shears away its slant, and enlarges it until its deviation down the height is `spread`.
// Across, it is enlarged by the geometric mean of that factor and its own, so that a thin shape stays thin.
func straighten(into, image []float64, height, width int) {
	var mass, my, mx, yy, xx, xy float64
	for at, pixel := range image {
		y, x := float64(at/width%height), float64(at%width)
		mass, my, mx, yy, xx, xy = mass+pixel, my+pixel*y, mx+pixel*x, yy+pixel*y*y, xx+pixel*x*x, xy+pixel*x*y
	}
	if !(mass > 0) {
		copy(into, image)
		return
	}
	const ownVariance = 1.0 / 12 // of a pixel's square
	my, mx = my/mass, mx/mass
	yy, xx, xy = yy/mass-my*my+ownVariance, xx/mass-mx*mx+ownVariance, xy/mass-mx*my
	slant := xy / yy
	// A picture that fills its frame is not shrunk.
	stepY := min(1, math.Sqrt(yy)/(spread*float64(height)))
	stepX := min(1, math.Sqrt(stepY*math.Sqrt(xx-slant*xy)/(spread*float64(width))))
	for at := range into {
		channel, down := at/(height*width), stepY*(float64(at/width%height)-float64(height-1)/2)
		across := stepX*(float64(at%width)-float64(width-1)/2) + slant*down
		into[at] = interpolate(image[channel*height*width:], height, width, my+down, mx+across)
	}
}

// interpolate is bilinear, and takes the nearest edge for a point outside.
func interpolate(plane []float64, height, width int, y, x float64) float64 {
	y, x = min(max(y, 0), float64(height-1)), min(max(x, 0), float64(width-1))
	top, left := int(y), int(x)
	bottom, right := min(top+1, height-1), min(left+1, width-1)
	along := func(row int) float64 {
		return plane[row*width+left] + (x-float64(left))*(plane[row*width+right]-plane[row*width+left])
	}
	return along(top) + (y-float64(top))*(along(bottom)-along(top))
}
