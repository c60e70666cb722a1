package figure

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas embeds its font, so that text stays text. gonum's own canvas has no Greek. It draws what [Figure] needs:
// straight lines, polygons and one typeface.
type pdfCanvas struct {
	*fpdf.Fpdf
	width, height vg.Length
}

func newPDF(width, height vg.Length) pdfCanvas {
	size := fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}
	c := pdfCanvas{fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: size}), width, height}
	c.SetCatalogSort(true) // with the fixed dates, the same figure gives the same bytes
	c.SetCreationDate(time.Unix(0, 0).UTC())
	c.SetModificationDate(time.Unix(0, 0).UTC())
	c.AddUTF8FontFromBytes("LiberationSans", "", liberationsansregular.TTF)
	c.AddPage()
	return c
}

// write adds a raw PDF operator. PDF and vg have the same coordinates.
func (c pdfCanvas) write(operator string, operands ...float64) {
	c.RawWriteStr(strings.Trim(fmt.Sprintf("%.3f", operands), "[]") + " " + operator)
}

func (c pdfCanvas) Size() (width, height vg.Length)      { return c.width, c.height }
func (c pdfCanvas) SetLineWidth(width vg.Length)         { c.write("w", width.Points()) }
func (c pdfCanvas) Push()                                { c.write("q") }
func (c pdfCanvas) Pop()                                 { c.write("Q") }
func (c pdfCanvas) Translate(by vg.Point)                { c.write("cm", 1, 0, 0, 1, by.X.Points(), by.Y.Points()) }
func (c pdfCanvas) Scale(x, y float64)                   { c.write("cm", x, 0, 0, y, 0, 0) }
func (c pdfCanvas) Stroke(path vg.Path)                  { c.trace(path, "S") }
func (c pdfCanvas) Fill(path vg.Path)                    { c.trace(path, "f") }
func (c pdfCanvas) DrawImage(vg.Rectangle, image.Image)  { c.SetErrorf("a figure has no images") }
func (c pdfCanvas) WriteTo(out io.Writer) (int64, error) { return 0, c.Output(out) }

func (c pdfCanvas) Rotate(angle float64) {
	sin, cos := math.Sincos(angle)
	c.write("cm", cos, sin, -sin, cos, 0, 0)
}

func (c pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	c.RawWriteStr(fmt.Sprintf("%.3f %.3f d", pattern, offset))
}

func (c pdfCanvas) SetColor(colour color.Color) {
	own, _ := color.NRGBAModel.Convert(colour).(color.NRGBA)
	c.SetDrawColor(int(own.R), int(own.G), int(own.B))
	c.SetFillColor(int(own.R), int(own.G), int(own.B))
	c.SetTextColor(int(own.R), int(own.G), int(own.B))
	c.SetAlpha(float64(own.A)/255, "Normal")
}

func (c pdfCanvas) trace(path vg.Path, paint string) {
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			c.write("m", part.Pos.X.Points(), part.Pos.Y.Points())
		case vg.LineComp:
			c.write("l", part.Pos.X.Points(), part.Pos.Y.Points())
		case vg.CloseComp:
			c.write("h")
		default:
			c.SetErrorf("a figure has no arcs")
		}
	}
	c.write(paint)
}

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.SetFont("LiberationSans", "", face.Font.Size.Points())
	c.Text(at.X.Points(), (c.height - at.Y).Points(), strings.Map(func(r rune) rune {
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 || r > math.MaxUint16 {
			return '?'
		}
		return r
	}, text))
}
