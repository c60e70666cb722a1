package frontend

import (
	"math"

	"genbound/internal/frontend/maps"
	"genbound/internal/ops"
)

// scattering is a wavelet scattering transform (Bruna and Mallat, 2013), with some further maps. Its groups are:
//
//	the brightness itself, in cells of about 4×4 pixels
//	how strong fine stripes of each of 8 angles are in a cell, and coarse ones
//	how the fine stripes' strength varies in its turn, at 4 angles
//	coarse edges and lines of each angle, bright and dark apart
//	for three channels: the colour, its coarse stripes, and how strong each of 8 hues is
type scattering struct{ *maps.Program }

func (s scattering) newWorker() func([]float32, []float64) { return s.NewRunner().Run }

// largestSide is that of the image that is scattered. A larger one is first shrunk, so the vector stays short.
const largestSide = 40

func newScattering(shape ops.Shape) scattering {
	p, image := maps.New(shape)
	if longer := max(shape.Height(), shape.Width()); longer > largestSide {
		shrunk := func(side int) int { return max(1, side*largestSide/longer) }
		image = image.Resample(averages(shrunk(shape.Height()), shape.Height()),
			averages(shrunk(shape.Width()), shape.Width()))
	}
	grid := cellGrid{max(1, image.Height()/4), max(1, image.Width()/4)}
	grey := image.Mix(1, func(int, int) float64 { return 1 / float64(shape.Channels()) })
	scatterBrightness(p, grey, grid)
	if shape.Channels() == 3 {
		scatterColour(p, image, grid)
	}
	return scattering{p}
}

func scatterBrightness(p *maps.Program, grey maps.Maps, grid cellGrid) {
	const angles, secondAngles, floor = 8, 4, 0.1
	coarser := cellGrid{max(1, grid.down*2/3), max(1, grid.across*2/3)}
	brightness := grid.pool(grey)
	p.Output(brightness.Minus(meanOverImage(brightness)).Affine(grid.perCell(), 0))

	fine := grey.Moduli(morlets(0.8, 7, angles), 1)
	second := coarser.strengths(halved(fine).Moduli(morlets(0.8, 5, secondAngles), 1), floor)
	p.Output(second.Mix(second.Channels(), func(out, in int) float64 { // less the mean over the second angle
		return 3 * (indicator(out == in) - indicator(out/secondAngles == in/secondAngles)/secondAngles)
	}))
	p.Output(contrastAndLevel(grid.strengths(fine, floor).Affine(2, 0))...)

	coarse := grey.Waves(morlets(1.6, 11, angles), 2)
	moduli := coarse.Times(coarse).Mix(angles, func(out, in int) float64 { return indicator(in/2 == out) }).Sqrt()
	p.Output(contrastAndLevel(coarser.strengths(moduli, floor))...)
	for _, part := range []int{1, 0} { // the odd filters find edges, and the even ones lines
		signed := coarse.Mix(2*angles, func(out, in int) float64 {
			return indicator(in == 2*(out%angles)+part) * float64(1-2*(out/angles))
		})
		p.Output(contrastAndLevel(coarser.strengths(signed.ReLU(), floor))...)
	}
}

func scatterColour(p *maps.Program, image maps.Maps, grid cellGrid) {
	const hues, floor = 8, 1
	opposites := [2][3]float64{{1, -1, 0}, {0.5, 0.5, -1}} // red against green, and yellow against blue
	chroma := image.Mix(2, func(out, in int) float64 { return opposites[out][in] })
	p.Output(grid.pool(chroma).Affine(grid.perCell(), 0))
	p.Output(contrastAndLevel(grid.strengths(chroma.Moduli(morlets(1.6, 11, 4), 2), floor))...)

	// A hue's strength is the saturation times max(0, cos(the angle from that hue))⁶.
	chroma = halved(chroma)
	saturation := total(chroma.Times(chroma)).Sqrt().Affine(1, 1e-6)
	cos := chroma.Mix(hues, func(hue, in int) float64 {
		return math.Cos(2*math.Pi*float64(hue)/hues - float64(in)*math.Pi/2)
	}).Over(saturation).ReLU()
	cube := cos.Times(cos).Times(cos)
	p.Output(contrastAndLevel(grid.strengths(cube.Times(cube).Times(saturation), floor).Affine(0.5, 0))...)
}
