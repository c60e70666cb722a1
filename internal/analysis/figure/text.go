package figure

import (
	"image/color"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

func textStyle(size vg.Length) text.Style {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	return text.Style{Color: color.Black, Font: face, Handler: plot.DefaultTextHandler}
}

// wrap breaks text into lines, at spaces where it can. Characters that cannot be printed become spaces.
func wrap(style text.Style, whole string, width vg.Length) (lines []string) {
	line := ""
	for _, r := range whole {
		if !unicode.IsPrint(r) {
			r = ' '
		}
		if line += string(r); r != ' ' && style.Width(line) > width {
			cut := strings.LastIndexByte(line, ' ') + 1
			if cut == 0 {
				cut = len(line) - len(string(r))
			}
			lines, line = append(lines, strings.TrimSpace(line[:cut])), line[cut:]
		}
	}
	return append(lines, line)
}

// abridge wraps text into few enough lines to leave a panel room for its curves.
func abridge(style text.Style, whole string, width vg.Length) string {
	const most = 4
	lines := wrap(style, whole, width)
	if len(lines) > most {
		lines = append(lines[:most-1], "…")
	}
	return strings.Join(lines, "\n")
}
