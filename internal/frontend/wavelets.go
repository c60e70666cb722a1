package frontend

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/frontend/maps"
)

// The parts that scattering is made of.

// morlets are stripes at some angles under a Gaussian, which is twice as long along them as its deviation across. There
// are 0.3 stripes to a deviation. Each filter sums to 0.
func morlets(deviation float64, size, angles int) maps.Bank {
	bank := maps.Bank{Wavelets: angles, Size: size}
	for angle := range angles {
		sin, cos := math.Sincos(math.Pi * float64(angle) / float64(angles))
		envelope, even, odd := make([]float64, size*size), make([]float64, size*size), make([]float64, size*size)
		for tap := range envelope {
			y, x := float64(tap/size-size/2)/deviation, float64(tap%size-size/2)/deviation
			across, along := x*cos+y*sin, y*cos-x*sin
			envelope[tap] = math.Exp(-(across*across + along*along/4) / 2)
			odd[tap], even[tap] = math.Sincos(2 * math.Pi * 0.3 * across)
		}
		floats.Scale(1/floats.Sum(envelope), envelope)
		floats.AddConst(-floats.Dot(envelope, even), even)
		for _, stripes := range [][]float64{even, odd} {
			for tap, value := range stripes {
				bank.Weights = append(bank.Weights, float32(envelope[tap]*value))
			}
		}
	}
	return bank
}

// averages shrinks a side to so many pixels, each the mean of what it covers.
func averages(pixels, side int) maps.Matrix {
	length := float64(side) / float64(pixels)
	return maps.NewMatrix(pixels, side, func(pixel, at int) float64 {
		return max(0, min(float64(at+1), float64(pixel+1)*length)-max(float64(at), float64(pixel)*length)) / length
	})
}

func halved(m maps.Maps) maps.Maps {
	return m.Resample(averages((m.Height()+1)/2, m.Height()), averages((m.Width()+1)/2, m.Width()))
}

func meanOverImage(m maps.Maps) maps.Maps {
	return m.Resample(averages(1, m.Height()), averages(1, m.Width()))
}

// total is the sum over the channels.
func total(m maps.Maps) maps.Maps { return m.Mix(1, func(int, int) float64 { return 1 }) }

// cellGrid is how many cells an image is divided into.
type cellGrid struct{ down, across int }

// perCell scales maps of values near 1 to a norm near 1.
func (g cellGrid) perCell() float32 { return float32(1 / math.Sqrt(float64(g.down*g.across))) }

// pool takes a Gaussian mean around each cell's centre, whose deviation is 0.45 cells.
func (g cellGrid) pool(m maps.Maps) maps.Maps {
	gaussian := func(cells, side int) maps.Matrix {
		weights := make([][]float64, cells)
		for cell := range weights {
			for at := range side {
				away := ((float64(at)+0.5)*float64(cells)/float64(side) - float64(cell) - 0.5) / 0.45
				weights[cell] = append(weights[cell], indicator(math.Abs(away) < 4)*math.Exp(-away*away/2))
			}
			floats.Scale(1/floats.Sum(weights[cell]), weights[cell])
		}
		return maps.NewMatrix(cells, side, func(cell, at int) float64 { return weights[cell][at] })
	}
	return m.Resample(gaussian(g.down, m.Height()), gaussian(g.across, m.Width()))
}

// strengths are the roots of the pooled maps, over their norm plus a floor. So they barely depend on the contrast.
func (g cellGrid) strengths(m maps.Maps, floor float32) maps.Maps {
	pooled := g.pool(m)
	norm := meanOverImage(total(pooled)).Sqrt().Affine(1/g.perCell(), floor)
	return pooled.Sqrt().Over(norm)
}

// contrastAndLevel splits maps into how the channels differ in each cell, and how their mean differs between cells.
func contrastAndLevel(m maps.Maps) []maps.Maps {
	level := total(m).Affine(1/float32(m.Channels()), 0)
	return []maps.Maps{m.Minus(level), level.Minus(meanOverImage(level)).Affine(2, 0)}
}
