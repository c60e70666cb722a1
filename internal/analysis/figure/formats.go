package figure

import (
	"bytes"
	"io"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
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
		"pdf": newPDF(width, height),
	} {
		var file bytes.Buffer
		f.draw(canvas)
		if _, err := canvas.WriteTo(&file); err != nil {
			return nil, err
		}
		files[format] = file.Bytes()
	}
	// Arial and Helvetica have the same metrics, for viewers that lack Liberation Sans.
	files["svg"] = bytes.ReplaceAll(files["svg"], []byte("font-family:Liberation Sans;"),
		[]byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif;"))
	return files, nil
}
