package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// curveStyle is a colour, a dash pattern and a marker. Each alone tells curves apart, so that none is lost in grey.
type curveStyle struct {
	colour  color.NRGBA
	dashes  []vg.Length
	corners int     // of the marker
	turn    float64 // of its first corner, from the top
}

// Styles is the number of curves that a panel can tell apart.
const Styles = len(curveStyles)

// The colours are from the palettes of Okabe and Ito and of Paul Tol, which are made for colour blindness.
var curveStyles = [...]curveStyle{
	{color.NRGBA{0, 0, 0, 255}, nil, 16, 0},
	{color.NRGBA{0, 114, 178, 255}, []vg.Length{5, 2}, 4, 0.125},
	{color.NRGBA{213, 94, 0, 255}, []vg.Length{1.2, 1.5}, 3, 0},
	{color.NRGBA{0, 158, 115, 255}, []vg.Length{6, 1.5, 1.2, 1.5}, 4, 0},
	{color.NRGBA{204, 121, 167, 255}, []vg.Length{2.5, 1.5}, 3, 0.5},
	{color.NRGBA{230, 159, 0, 255}, []vg.Length{9, 2}, 5, 0},
	{color.NRGBA{86, 180, 233, 255}, []vg.Length{5, 1.5, 1.2, 1.5, 1.2, 1.5}, 3, 0.25},
	{color.NRGBA{136, 34, 85, 255}, []vg.Length{3, 3.5}, 3, 0.75},
}

func (l curveStyle) line() draw.LineStyle {
	return draw.LineStyle{Color: l.colour, Width: 1.1, Dashes: l.dashes}
}
func (l curveStyle) thin() draw.LineStyle { return draw.LineStyle{Color: l.colour, Width: 0.7} }

func (l curveStyle) marker(canvas *draw.Canvas, at vg.Point, hollow bool) {
	var outline vg.Path
	radius := 1.7 + 3/float64(l.corners) // about the same area for each shape
	for i := range l.corners {
		sin, cos := math.Sincos(2 * math.Pi * (l.turn + float64(i)/float64(l.corners)))
		outline.Line(at.Add(vg.Point{X: vg.Length(radius * sin), Y: vg.Length(radius * cos)}))
	}
	outline[0].Type = vg.MoveComp
	outline.Close()
	canvas.SetColor(l.colour)
	if hollow {
		canvas.SetColor(color.White)
	}
	canvas.Fill(outline)
	canvas.SetLineStyle(l.thin())
	canvas.Stroke(outline)
}

func (l curveStyle) sample(canvas *draw.Canvas, from vg.Point, hollow bool) {
	canvas.StrokeLine2(l.line(), from.X, from.Y, from.X+sampleWidth, from.Y)
	l.marker(canvas, from.Add(vg.Point{X: sampleWidth / 2}), hollow)
}
