package frontend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	directions = 12 // 30° apart
	cellSide   = 4
)

func cells(side int) int { return (side + cellSide - 1) / cellSide }

// orientations describes images of one size. For each channel it
//
//  1. smooths with deviation 0.8, and takes central differences, which are 0 at the border;
//  2. gives each direction θ the strength size·max(0, cos(angle − θ))⁶;
//  3. smooths with deviation 1.7 at the cells' centres, and raises to the power 0.4;
//  4. subtracts each cell's mean over the directions.
//
// The vector, [channel][cell's row][cell's column][direction], is then scaled to norm 1.
type orientations struct {
	height, width           int
	blur, pool              smoother
	cos, sin                [directions]float64
	blurred, strength, room []float64
}

func newOrientations(height, width int) *orientations {
	o := &orientations{
		height: height, width: width,
		blur:    smoother{gaussians(height, 1, 0.8), gaussians(width, 1, 0.8)},
		pool:    smoother{gaussians(height, cellSide, 1.7), gaussians(width, cellSide, 1.7)},
		blurred: make([]float64, height*width), strength: make([]float64, height*width*directions),
		room: make([]float64, width*directions),
	}
	for d := range directions {
		o.sin[d], o.cos[d] = math.Sincos(2 * math.Pi * float64(d) / directions)
	}
	return o
}

func (o *orientations) describe(vector, image []float64) {
	size := cells(o.height) * cells(o.width) * directions
	for channel := range len(vector) / size {
		o.blur.apply(o.blurred, image[channel*len(o.blurred):][:len(o.blurred)], o.room, o.width, 1)
		o.findEdges()
		o.pool.apply(vector[channel*size:][:size], o.strength, o.room, o.width, directions)
	}
	for cell := range slices.Chunk(vector, directions) {
		for d, strength := range cell {
			cell[d] = math.Exp(0.4 * math.Log(strength))
		}
		floats.AddConst(-floats.Sum(cell)/directions, cell)
	}
	if norm := floats.Norm(vector, 2); norm > 0 {
		floats.Scale(1/norm, vector)
	}
}

// faintest is the least difference that counts as an edge. The smoothing's rounding leaves less on a plain area.
const faintest = 1e-12

func (o *orientations) findEdges() {
	clear(o.strength)
	for y := range o.height {
		for x := range o.width {
			var gx, gy float64
			at := y*o.width + x
			if x > 0 && x < o.width-1 {
				gx = o.blurred[at+1] - o.blurred[at-1]
			}
			if y > 0 && y < o.height-1 {
				gy = o.blurred[at+o.width] - o.blurred[at-o.width]
			}
			size := math.Sqrt(gx*gx + gy*gy)
			if size < faintest {
				continue
			}
			gx, gy = gx/size, gy/size
			for d := range directions / 2 { // the edge counts for this direction or for its opposite
				cos, towards := gx*o.cos[d]+gy*o.sin[d], d
				if cos < 0 {
					towards += directions / 2
				}
				cube := cos * cos * cos
				o.strength[at*directions+towards] = size * cube * cube
			}
		}
	}
}

// window is the weights of one output along an axis, from its first input on. They sum to 1.
type window struct {
	first   int
	weights []float64
}

// gaussians has a window for each cell of `step` pixels along a side. Cells that do not fill it exactly overhang both
// ends alike. Weights past 8 deviations, below 10⁻¹³ of the largest, are left out.
func gaussians(side, step int, deviation float64) []window {
	windows := make([]window, (side+step-1)/step)
	for i := range windows {
		centre, w := float64(side-1)/2+float64(step)*(float64(i)-float64(len(windows)-1)/2), &windows[i]
		w.first = max(0, int(math.Ceil(centre-8*deviation)))
		for at := w.first; at <= min(side-1, int(centre+8*deviation)); at++ {
			distance := (float64(at) - centre) / deviation
			w.weights = append(w.weights, math.Exp(-distance*distance/2))
		}
		floats.Scale(1/floats.Sum(w.weights), w.weights)
	}
	return windows
}

// smoother works down the columns and then along the rows.
type smoother struct{ down, across []window }

// apply takes an image of [row][width][depth]. It needs room for a row of it.
func (s smoother) apply(into, image, room []float64, width, depth int) {
	row := room[:width*depth]
	for y, down := range s.down {
		down.mix(row, image)
		for x, across := range s.across {
			across.mix(into[(y*len(s.across)+x)*depth:][:depth], row)
		}
	}
}

// mix is the weighted sum of some lines, each as long as `into`.
func (w window) mix(into, lines []float64) {
	lines = lines[w.first*len(into):]
	if len(into) == 1 {
		into[0] = floats.Dot(w.weights, lines[:len(w.weights)])
		return
	}
	clear(into)
	for i, weight := range w.weights {
		floats.AddScaled(into, weight, lines[i*len(into):][:len(into)])
	}
}
