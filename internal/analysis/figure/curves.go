package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// curves is a panel as a [plot.Plotter].
type curves Panel

// canvasPoint is a point on the canvas, with the ends of its error.
type canvasPoint struct {
	at, low, high vg.Point
	hollow        bool
}

// markersPerCurve are spread along a curve, each style at its own offset.
const markersPerCurve = 6

func (p curves) Plot(canvas draw.Canvas, drawn *plot.Plot) {
	toX, toY := drawn.Transforms(&canvas)
	for _, tick := range drawn.Y.Tick.Marker.Ticks(drawn.Y.Min, drawn.Y.Max) {
		if !tick.IsMinor() {
			gridLine, y := draw.LineStyle{Color: color.Gray{Y: 228}, Width: 0.4}, toY(tick.Value)
			canvas.StrokeLine2(gridLine, canvas.Min.X, y, canvas.Max.X, y)
		}
	}
	isEmpty := true
	for _, curve := range p.Curves {
		var segment []canvasPoint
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
				low, high := end(point.Y-point.Error), end(point.Y+point.Error)
				segment = append(segment, canvasPoint{vg.Point{X: toX(x), Y: toY(y)}, low, high, point.Hollow})
			}
			if len(segment) > 0 && (!xShown || !yShown || i == len(curve.Points)-1) {
				curve.draw(&canvas, segment)
				segment = nil
			}
		}
	}
	if isEmpty {
		style := textStyle(8)
		style.XAlign = draw.XCenter
		canvas.FillText(style, canvas.Center(), "no finite value to show")
	}
}

func (c Curve) draw(canvas *draw.Canvas, segment []canvasPoint) {
	style := curveStyles[c.Style]
	line, band, hasError := make([]vg.Point, len(segment)), make([]vg.Point, 2*len(segment)), false
	for i, point := range segment {
		line[i], band[i], band[len(band)-1-i] = point.at, point.low, point.high
		hasError = hasError || point.low != point.high
	}
	if pale := style.colour; hasError && !c.Discrete {
		pale.A = 50
		canvas.FillPolygon(pale, band)
	}
	if !c.Unjoined {
		canvas.StrokeLines(style.line(), line)
	}
	spacing := canvas.Size().X / markersPerCurve
	next := canvas.Min.X + spacing*vg.Length(0.2+math.Mod(0.38*float64(c.Style), 1))
	for i, point := range segment {
		if c.Discrete && point.low != point.high {
			canvas.StrokeLine2(style.thin(), point.low.X, point.low.Y, point.high.X, point.high.Y)
			for _, end := range []vg.Point{point.low, point.high} {
				canvas.StrokeLine2(style.thin(), end.X-2, end.Y, end.X+2, end.Y)
			}
		}
		if c.Discrete || point.at.X >= next || i == len(segment)-1 {
			style.marker(canvas, point.at, point.hollow)
		}
		for next <= point.at.X && spacing > 0 {
			next += spacing
		}
	}
}
