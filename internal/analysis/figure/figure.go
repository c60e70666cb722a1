// Package figure draws panels of curves with gonum/plot, at the size of a paper's column or page. The
// legend and the notes go under the panels, where they can cover no data.
package figure

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figure is a grid of panels that share a legend.
type Figure struct {
	Panels  []Panel
	Columns int
	Legend  []Key
	Notes   []string
}

// Key is a line of the legend.
type Key struct {
	Label  string
	Style  int
	Hollow bool
}

// Panel is one pair of axes.
type Panel struct {
	Title  string
	X, Y   Axis
	Curves []Curve
}

// Curve is a line with markers. Points that its axes cannot show leave a gap.
type Curve struct {
	Style    int // from 0 to Styles − 1
	Points   []Point
	Discrete bool // a marker and an error bar at every point, in place of a few markers and a band
	Unjoined bool // no line between the points, as for categories
}

// Point is a value with its standard error, which is 0 if there is none.
type Point struct {
	X, Y, Error float64
	Hollow      bool
}

const (
	pageWidth        = 7 * vg.Inch
	columnWidth      = 3.4 * vg.Inch
	usualPanelHeight = 2.3 * vg.Inch
	margin           = vg.Length(6)
	lineHeight       = vg.Length(11)
	sampleWidth      = vg.Length(26) // of the line in a legend's entry
)

func (f Figure) width() vg.Length {
	if f.Columns == 1 {
		return columnWidth
	}
	return pageWidth
}

func (f Figure) rows() int { return (len(f.Panels) + f.Columns - 1) / f.Columns }

func (f Figure) size() (width, height vg.Length) {
	return f.width(), vg.Length(f.rows())*f.panelHeight() + f.footer(nil)
}

func (f Figure) draw(to vg.CanvasSizer) {
	canvas := draw.New(to)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	grid := make([][]*plot.Plot, f.rows())
	for i := range grid {
		grid[i] = make([]*plot.Plot, f.Columns)
	}
	for i, panel := range f.Panels {
		grid[i/f.Columns][i%f.Columns] = panel.plot(f.width()/vg.Length(f.Columns) - 2*margin)
	}
	footer := f.footer(nil)
	tiles := draw.Tiles{
		Rows: f.rows(), Cols: f.Columns,
		PadX: 2 * margin, PadY: 2 * margin, PadTop: margin, PadLeft: margin, PadRight: 2 * margin,
	}
	places := plot.Align(grid, tiles, draw.Crop(canvas, 0, 0, footer, 0))
	for i := range f.Panels {
		grid[i/f.Columns][i%f.Columns].Draw(places[i/f.Columns][i%f.Columns])
	}
	canvas.Max.Y = footer
	f.footer(&canvas)
}

// footer returns the height of the legend and the notes, and draws them if it is given a canvas.
func (f Figure) footer(canvas *draw.Canvas) vg.Length {
	left, right := 2*margin, f.width()-margin
	x, depth := left, margin
	write := func(style text.Style, line string) {
		if canvas != nil {
			canvas.FillText(style, vg.Point{X: x, Y: canvas.Max.Y - depth - 0.5}, line)
		}
	}
	style := textStyle(8)
	for i, key := range f.Legend {
		lines := wrap(style, key.Label, right-left-sampleWidth-margin)
		if i == 0 || len(lines) > 1 || x+sampleWidth+margin+style.Width(lines[0]) > right {
			x, depth = left, depth+lineHeight
		}
		if canvas != nil {
			curveStyles[key.Style].sample(canvas, vg.Point{X: x, Y: canvas.Max.Y - depth + 3}, key.Hollow)
		}
		x += sampleWidth + margin
		for j, line := range lines {
			depth += vg.Length(min(j, 1)) * lineHeight
			write(style, line)
		}
		x += style.Width(lines[0]) + 2*margin
		if len(lines) > 1 {
			x = right
		}
	}
	x, depth, style = left, depth+2, textStyle(7)
	for _, note := range f.Notes {
		for _, line := range wrap(style, note, right-left) {
			depth += lineHeight - 1
			write(style, line)
		}
	}
	return depth + margin
}

func (p Panel) plot(width vg.Length) *plot.Plot {
	drawn := plot.New()
	drawn.Title.Text = abridge(textStyle(9), p.Title, width)
	drawn.Title.TextStyle.Font, drawn.Title.Padding = textStyle(9).Font, 4
	xs, ys := p.extents()
	p.X.configure(&drawn.X, xs)
	p.Y.configure(&drawn.Y, ys)
	drawn.Add(curves(p))
	return drawn
}

// extents lists the coordinates that the axes must hold.
func (p Panel) extents() (xs, ys []float64) {
	for _, curve := range p.Curves {
		for _, point := range curve.Points {
			xs, ys = append(xs, point.X), append(ys, point.Y, point.Y+point.Error)
			if !p.Y.Log { // on a log axis an error may reach down to 0
				ys = append(ys, point.Y-point.Error)
			}
		}
	}
	return xs, ys
}
