// Package maps lets a front end be written once, as arithmetic on an image's maps. The [Program] that results runs on
// the processor's vector instructions, with an image in each lane, and can be written as ONNX.
package maps

import "genbound/internal/ops"

// Program is a list of steps, each of which makes maps from earlier ones.
type Program struct {
	steps  []step // the first is the image
	groups []int  // the steps that are its output
}

// Maps are the result of a step, as [channel][row][column].
type Maps struct {
	ops.Shape
	program *Program
	step    int
}

type step struct {
	ops.Shape
	op   any // one of the types below
	a, b int // the steps that it reads
}

// The operations.
type (
	// filter gives each channel's response to each wavelet of a bank, with the image's edges repeated beyond it.
	filter struct {
		bank    Bank
		stride  int
		modulus bool // gives √(even² + odd²) in place of the two
	}
	resample struct{ down, across Matrix } // y = down·x·acrossᵀ for each channel
	mix      struct{ Matrix }              // y = Matrix·x at each pixel
	affine   struct{ factor, shift float32 }
	// arithmetic has the name of its ONNX operator. Its second operand, if it has one, may have one channel or one
	// pixel.
	arithmetic string
)

// Bank is wavelets of an odd Size, in fours. Each is an even filter and an odd one: [wavelet][2][Size][Size].
type Bank struct {
	Wavelets, Size int
	Weights        []float32
}

// Matrix is [Rows][Columns].
type Matrix struct {
	Rows, Columns int
	Values        []float32
}

// NewMatrix takes each entry from a function.
func NewMatrix(rows, columns int, entry func(row, column int) float64) Matrix {
	m := Matrix{rows, columns, make([]float32, rows*columns)}
	for i := range m.Values {
		m.Values[i] = float32(entry(i/columns, i%columns))
	}
	return m
}

// New starts a program on images of a shape.
func New(image ops.Shape) (*Program, Maps) {
	p := &Program{steps: []step{{Shape: image}}}
	return p, Maps{image, p, 0}
}

func (m Maps) then(op any, out ops.Shape, other Maps) Maps {
	m.program.steps = append(m.program.steps, step{out, op, m.step, other.step})
	return Maps{out, m.program, len(m.program.steps) - 1}
}

func (m Maps) filter(f filter, channels int) Maps {
	count := func(side int) int { return (side + f.stride - 1) / f.stride }
	return m.then(f, ops.Image(channels, count(m.Height()), count(m.Width())), m)
}

// Waves are [channel][wavelet][even and odd], at every stride-th pixel.
func (m Maps) Waves(bank Bank, stride int) Maps {
	return m.filter(filter{bank, stride, false}, 2*bank.Wavelets*m.Channels())
}

// Moduli are [channel][wavelet], at every stride-th pixel.
func (m Maps) Moduli(bank Bank, stride int) Maps {
	return m.filter(filter{bank, stride, true}, bank.Wavelets*m.Channels())
}

// Resample mixes each channel's rows by one matrix, and its columns by another.
func (m Maps) Resample(down, across Matrix) Maps {
	return m.then(resample{down, across}, ops.Image(m.Channels(), down.Rows, across.Rows), m)
}

// Mix makes so many channels, each a weighted sum of the maps'.
func (m Maps) Mix(channels int, weight func(out, in int) float64) Maps {
	return m.then(mix{NewMatrix(channels, m.Channels(), weight)}, ops.Image(channels, m.Height(), m.Width()), m)
}

// Affine is factor·x + shift.
func (m Maps) Affine(factor, shift float32) Maps { return m.then(affine{factor, shift}, m.Shape, m) }

// Sqrt takes each value's root.
func (m Maps) Sqrt() Maps { return m.then(arithmetic("Sqrt"), m.Shape, m) }

// ReLU is max(x, 0).
func (m Maps) ReLU() Maps { return m.then(arithmetic("Relu"), m.Shape, m) }

// Minus subtracts maps of the same shape, or with one channel, or one pixel.
func (m Maps) Minus(other Maps) Maps { return m.then(arithmetic("Sub"), m.Shape, other) }

// Times multiplies by such maps.
func (m Maps) Times(other Maps) Maps { return m.then(arithmetic("Mul"), m.Shape, other) }

// Over divides by such maps.
func (m Maps) Over(other Maps) Maps { return m.then(arithmetic("Div"), m.Shape, other) }

// Output appends groups to the program's vector.
func (p *Program) Output(groups ...Maps) {
	for _, group := range groups {
		p.groups = append(p.groups, group.step)
	}
}

// Groups are the sizes of those in its vector.
func (p *Program) Groups() (sizes []int) {
	for _, group := range p.groups {
		sizes = append(sizes, p.steps[group].Size())
	}
	return sizes
}
