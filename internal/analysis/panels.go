package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/internal/analysis/figure"
)

// paperPanel is a panel with the name of its own files, which two neighbours may share.
type paperPanel struct {
	figure.Panel
	name   string
	series func(line) string
}

func (p paperPanel) in(name string) paperPanel {
	p.name = name
	return p
}

func (p plotting) panel(title string, y figure.Axis, series func(line) string) paperPanel {
	drawn := figure.Panel{Title: title, X: p.x, Y: y}
	for style, l := range p.lines {
		drawn.Curves = append(drawn.Curves, p.curve(style, l.find(series(l))))
	}
	return paperPanel{Panel: drawn, series: series}
}

func named(name string) func(line) string { return func(line) string { return name } }

func (p plotting) panels() []paperPanel { return p.reporter.panels(p) }

func (p plotting) trainPanels() []paperPanel {
	zero, whole := []float64{0}, []float64{0, 1}
	// A bound's axis has its name where all lines have the same bound.
	boundPanel := func(title, mixed string, series func(line) string) paperPanel {
		label := series(p.lines[0])
		if slices.ContainsFunc(p.lines, func(l line) bool { return series(l) != label }) {
			label = mixed
		}
		return p.panel(title, figure.Axis{Label: label, Include: zero}, series).in("bound")
	}
	panels := []paperPanel{
		p.panel("Training accuracy", figure.Axis{Label: "training accuracy", Include: whole},
			named(trainAccuracy)).in("accuracy"),
		p.panel("Test accuracy", figure.Axis{Label: "test accuracy", Include: whole},
			named(testAccuracy)).in("test-accuracy"),
		p.panel("Generalization error", figure.Axis{Label: "training − test accuracy", Include: zero},
			named(gap)).in("gap"),
		p.panel("Squared gradient norm", figure.Axis{Label: "gₑ, moving average", Include: zero},
			named(gradient)).in("gradient"),
	}
	if slices.ContainsFunc(p.lines, func(l line) bool { return l.least != "" }) {
		panels = append(panels, boundPanel("Least valid bound", "least valid bound", func(l line) string {
			return l.least
		}))
	}
	title := "The paper's bound"
	if slices.ContainsFunc(p.lines, func(l line) bool { return l.theorem == certified }) {
		title = "Bound"
	}
	panels = append(panels, boundPanel(title, strings.ToLower(title), func(l line) string { return l.theorem }))
	for i := range panels[3:] {
		// A linear axis would flatten all curves but the largest.
		if drawn := &panels[3+i]; spread(drawn.Curves) > 200 {
			drawn.Y.Log = true
		}
	}
	return panels
}

// spread is the ratio of the largest value to the least last one, or for discrete curves to the least of all.
func spread(curves []figure.Curve) float64 {
	least, largest := math.Inf(1), 0.0
	for _, curve := range curves {
		for i, point := range curve.Points {
			if point.Y > 0 && !math.IsInf(point.Y, 1) {
				largest = max(largest, point.Y)
				if curve.Discrete || i == len(curve.Points)-1 {
					least = min(least, point.Y)
				}
			}
		}
	}
	return largest / least
}

// paper lays out the paper's panels, or one of them.
func (p plotting) paper(panels ...paperPanel) figure.Figure {
	f := figure.Figure{Columns: min(2, len(panels)), Notes: slices.Clone(p.notes)}
	for style, l := range p.lines {
		f.Legend = append(f.Legend, figure.Key{Label: l.label, Style: style})
	}
	for _, panel := range panels {
		worst := bounds.Holds
		var own []string // where the lines have different bounds
		for style, l := range p.lines {
			s := l.find(panel.series(l))
			f.Legend[style].Label += sign(s.standing())
			if s.name == certified && !slices.Contains(f.Notes, certificateNote) {
				f.Notes = append(f.Notes, certificateNote)
			}
			if worst = bounds.Worse(worst, s.standing()); s.name != panel.Y.Label && panel.name == "bound" {
				own = append(own, l.label+": "+cmp.Or(s.name, "none"))
			}
		}
		if own != nil {
			f.Notes = append(f.Notes, panel.Title+" for "+strings.Join(own, "; ")+".")
		}
		panel.Title += sign(worst)
		f.Notes = append(f.Notes, p.footnotes(p.boundNames(), func(l line, name string) bool {
			return name == panel.series(l)
		})...)
		f.Panels = append(f.Panels, panel.Panel)
	}
	return f
}

func (p plotting) boundNames() (names []string) {
	for _, l := range p.lines {
		for _, s := range l.quantities {
			if s.bound != nil && !slices.Contains(names, s.name) {
				names = append(names, s.name)
			}
		}
	}
	return names
}

// comparison sets the named bounds beside what was measured. It has a panel for each line, all on one log scale.
func (p plotting) comparison(names []string, measuredName, measuredLabel, axisLabel, note string) figure.Figure {
	f := figure.Figure{
		Columns: [...]int{1: 1, 2, 3, 2, 3, 3, 3, 3}[len(p.lines)], Legend: []figure.Key{{Label: measuredLabel}},
		Notes: slices.Concat(p.notes, []string{note}, p.footnotes(names, func(line, string) bool { return true })),
	}
	styleOf := func(i int) int { return 1 + i%(figure.Styles-1) }
	for i, name := range names {
		worst := bounds.Holds
		for _, l := range p.lines {
			worst = bounds.Worse(worst, l.find(name).standing())
		}
		f.Legend = append(f.Legend, figure.Key{Label: name + sign(worst), Style: styleOf(i),
			Hollow: worst == bounds.Violated})
	}
	y := figure.Axis{Label: axisLabel, Log: true, Include: []float64{1}}
	for _, l := range p.lines {
		measured := p.curve(0, l.find(measuredName))
		for i := range measured.Points {
			// Where accuracies are equal, their difference may be rounding alone.
			measured.Points[i].Y = math.Round(math.Abs(measured.Points[i].Y)*1e12) / 1e12
		}
		panel := figure.Panel{Title: l.label, X: p.x, Curves: []figure.Curve{measured}}
		for i, name := range names {
			panel.Curves = append(panel.Curves, p.curve(styleOf(i), l.find(name)))
		}
		for _, curve := range panel.Curves {
			for _, point := range curve.Points {
				y.Include = append(y.Include, point.Y, point.Y+point.Error)
			}
		}
		f.Panels = append(f.Panels, panel)
	}
	for i := range f.Panels {
		f.Panels[i].Y = y
	}
	return f
}
