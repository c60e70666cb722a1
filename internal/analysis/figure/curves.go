package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// look is a colour, a dash pattern and a marker. Each alone tells curves apart, so that none is lost in grey.
type look struct {
	colour  color.NRGBA
	dashes  []vg.Length
	corners int     // of the marker
	turn    float64 // of its first corner, from the top
}

// Styles is the number of curves that a panel can tell apart.
const Styles = len(looks)

// The colours are from the palettes of Okabe and Ito and of Paul Tol, which are made for colour blindness.
var looks = [...]look{
	{color.NRGBA{0, 0, 0, 255}, nil, 16, 0},
	{color.NRGBA{0, 114, 178, 255}, []vg.Length{5, 2}, 4, 0.125},
	{color.NRGBA{213, 94, 0, 255}, []vg.Length{1.2, 1.5}, 3, 0},
	{color.NRGBA{0, 158, 115, 255}, []vg.Length{6, 1.5, 1.2, 1.5}, 4, 0},
	{color.NRGBA{204, 121, 167, 255}, []vg.Length{2.5, 1.5}, 3, 0.5},
	{color.NRGBA{230, 159, 0, 255}, []vg.Length{9, 2}, 5, 0},
	{color.NRGBA{86, 180, 233, 255}, []vg.Length{5, 1.5, 1.2, 1.5, 1.2, 1.5}, 3, 0.25},
	{color.NRGBA{136, 34, 85, 255}, []vg.Length{3, 3.5}, 3, 0.75},
}

func (l look) line() draw.LineStyle {
	return draw.LineStyle{Color: l.colour, Width: 1.1, Dashes: l.dashes}
}
func (l look) thin() draw.LineStyle { return draw.LineStyle{Color: l.colour, Width: 0.7} }

func (l look) marker(canvas *draw.Canvas, at vg.Point, hollow bool) {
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

func (l look) sample(canvas *draw.Canvas, from vg.Point, hollow bool) {
	canvas.StrokeLine2(l.line(), from.X, from.Y, from.X+sampleWidth, from.Y)
	l.marker(canvas, from.Add(vg.Point{X: sampleWidth / 2}), hollow)
}

// curves is a panel as a [plot.Plotter].
type curves Panel

// placed is a point on the canvas, with the ends of its error.
type placed struct {
	at, low, high vg.Point
	hollow        bool
}

// markersPerCurve are spread along a curve, each style at its own offset.
const markersPerCurve = 6

func (p curves) Plot(canvas draw.Canvas, drawn *plot.Plot) {
	toX, toY := drawn.Transforms(&canvas)
	for _, tick := range drawn.Y.Tick.Marker.Ticks(drawn.Y.Min, drawn.Y.Max) {
		if !tick.IsMinor() {
			canvas.StrokeLine2(draw.LineStyle{Color: color.Gray{Y: 228}, Width: 0.4}, canvas.Min.X, toY(tick.Value), canvas.Max.X, toY(tick.Value))
		}
	}
	isEmpty := true
	for _, curve := range p.Curves {
		var stretch []placed
		for i, point := range curve.Points {
			x, xShown := p.X.position(point.X)
			y, yShown := p.Y.position(point.Y)
			end := func(value float64) vg.Point {
				at, shown := p.Y.position(value)
				if !shown {
					at = drawn.Y.Min
				}
				return vg.Point{X: toX(x), Y: toY(max(at, drawn.Y.Min))}
			}
			if xShown && yShown {
				isEmpty = false
				stretch = append(stretch, placed{vg.Point{X: toX(x), Y: toY(y)}, end(point.Y - point.Error), end(point.Y + point.Error), point.Hollow})
			}
			if len(stretch) > 0 && (!xShown || !yShown || i == len(curve.Points)-1) {
				curve.draw(&canvas, stretch)
				stretch = nil
			}
		}
	}
	if isEmpty {
		style := lettering(8)
		style.XAlign = draw.XCenter
		canvas.FillText(style, canvas.Center(), "no finite value to show")
	}
}

func (c Curve) draw(canvas *draw.Canvas, stretch []placed) {
	look := looks[c.Style]
	line, band, hasError := make([]vg.Point, len(stretch)), make([]vg.Point, 2*len(stretch)), false
	for i, point := range stretch {
		line[i], band[i], band[len(band)-1-i] = point.at, point.low, point.high
		hasError = hasError || point.low != point.high
	}
	if pale := look.colour; hasError && !c.Discrete {
		pale.A = 50
		canvas.FillPolygon(pale, band)
	}
	if !c.Unjoined {
		canvas.StrokeLines(look.line(), line)
	}
	spacing := canvas.Size().X / markersPerCurve
	next := canvas.Min.X + spacing*vg.Length(0.2+math.Mod(0.38*float64(c.Style), 1))
	for i, point := range stretch {
		if c.Discrete && point.low != point.high {
			canvas.StrokeLine2(look.thin(), point.low.X, point.low.Y, point.high.X, point.high.Y)
			for _, end := range []vg.Point{point.low, point.high} {
				canvas.StrokeLine2(look.thin(), end.X-2, end.Y, end.X+2, end.Y)
			}
		}
		if c.Discrete || point.at.X >= next || i == len(stretch)-1 {
			look.marker(canvas, point.at, point.hollow)
		}
		for next <= point.at.X && spacing > 0 {
			next += spacing
		}
	}
}
