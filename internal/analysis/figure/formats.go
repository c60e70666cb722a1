package figure

import (
	"bytes"
	"io"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

const dotsPerInch = 200

// Render returns the figure as png, svg and pdf.
func (f Figure) Render() (map[string][]byte, error) {
	width, height := f.size()
	files := map[string][]byte{}
	for format, canvas := range map[string]interface {
		vg.CanvasSizer
		io.WriterTo
	}{
		"png": vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))},
		"svg": vgsvg.New(width, height),
		"pdf": outlined{vgpdf.New(width, height)},
	} {
		var file bytes.Buffer
		f.draw(canvas)
		if _, err := canvas.WriteTo(&file); err != nil {
			return nil, err
		}
		files[format] = file.Bytes()
	}
	// These have the same metrics, for readers who lack the first.
	files["svg"] = bytes.ReplaceAll(files["svg"], []byte("font-family:Liberation Sans;"), []byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif;"))
	return files, nil
}

// outlined draws text as the outlines of its glyphs, since vgpdf's fonts have no Greek.
type outlined struct{ *vgpdf.Canvas }

func (c outlined) FillString(face font.Face, at vg.Point, text string) {
	var buffer sfnt.Buffer
	var path vg.Path
	unitsPerEm := fixed.I(int(face.Face.UnitsPerEm()))
	scale := face.Font.Size / vg.Length(unitsPerEm)
	for offset, r := range text {
		end := offset + len(string(r))
		start := at.X + face.Width(text[:end]) - face.Width(string(r)) // kerning included
		place := func(p fixed.Point26_6) vg.Point {
			return vg.Point{X: start + scale*vg.Length(p.X), Y: at.Y - scale*vg.Length(p.Y)}
		}
		glyph, _ := face.Face.GlyphIndex(&buffer, r)
		segments, _ := face.Face.LoadGlyph(&buffer, glyph, unitsPerEm, nil)
		for _, segment := range segments {
			switch first := place(segment.Args[0]); segment.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(first)
			case sfnt.SegmentOpLineTo:
				path.Line(first)
			case sfnt.SegmentOpQuadTo: // PDF has only cubic curves
				from, to := path[len(path)-1].Pos, place(segment.Args[1])
				path.CubeTo(from.Add(first.Scale(2)).Scale(1.0/3), to.Add(first.Scale(2)).Scale(1.0/3), to)
			case sfnt.SegmentOpCubeTo:
				path.CubeTo(first, place(segment.Args[1]), place(segment.Args[2]))
			}
		}
	}
	if len(path) > 0 {
		c.Fill(path)
	}
}
