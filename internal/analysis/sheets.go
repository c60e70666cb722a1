package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"genbound/bounds"
	"genbound/internal/analysis/figure"
)

// sheet is a figure with the name of its files.
type sheet struct {
	figure.Figure
	name    string
	caption string // empty for one that is not on the page
}

// line is what gets one style in the paper's panels, and one panel where bounds are compared.
type line struct {
	label   string
	theorem string // the paper's bound
	quantities
}

// plotting is lines against one axis.
type plotting struct {
	lines    []line
	x        figure.Axis
	discrete bool
	isMargin bool
	notes    []string
}

// maxSheets limits the figures of one kind. The tables have every experiment.
const maxSheets = 6

func (r *Report) overSteps() []sheet {
	p := plotting{x: figure.Axis{Label: r.unit()}, notes: []string{r.seedsNote("bands")}, isMargin: r.isMargin}
	for _, e := range r.experiments {
		p.lines = append(p.lines, line{e.Label, e.theorem(), e.quantities})
	}
	return r.paginate(p, func(p plotting, suffix string) []sheet {
		sheets := p.sheets("figure"+suffix, "bounds"+suffix, r.unit())
		for _, panel := range p.panels() {
			sheets = append(sheets, sheet{Figure: p.paper(panel), name: "panel-" + panel.name + suffix})
		}
		return sheets
	})
}

// sheets are the four panels and, where there are bounds, their comparison.
func (p plotting) sheets(name, boundsName, against string) []sheet {
	if p.isMargin {
		return []sheet{{p.paper(p.panels()...), name, "Loss and margins against " + against + "."}}
	}
	sheets := []sheet{{p.paper(p.panels()...), name, "The paper's four panels against " + against + "."}}
	if names := slices.DeleteFunc(p.boundNames(), func(name string) bool { return name == certified }); len(names) > 0 {
		f := p.comparison(names, gap, "|measured gap|", "generalization error", "A bound of 1 or more is vacuous.")
		sheets = append(sheets, sheet{f, boundsName, "Every bound beside the absolute measured gap, against " +
			against + "."})
	}
	p.lines = slices.DeleteFunc(slices.Clone(p.lines), func(l line) bool { return l.find(certified).bound == nil })
	if len(p.lines) > 0 {
		p.notes = nil // they speak of means
		f := p.comparison([]string{certified}, certifiedErr, "measured test error", "error",
			"Each point holds for a step chosen beforehand. Of K seeds it is the best, and pays δ/K.")
		sheets = append(sheets, sheet{f, strings.Replace(boundsName, "bounds", "certificate", 1),
			"The certificate beside the measured test error, against " + against + "."})
	}
	return sheets
}

// paginate makes sheets for as many lines at a time as can be told apart.
func (r *Report) paginate(p plotting, sheetsOf func(p plotting, suffix string) []sheet) (sheets []sheet) {
	if most := maxSheets * figure.Styles; len(p.lines) > most {
		r.warn("The figures against %s show the first %d of %d curves; the tables have them all", p.x.Label, most, len(p.lines))
		p.lines = p.lines[:most]
	}
	for i, lines := range slices.Collect(slices.Chunk(p.lines, figure.Styles)) {
		suffix := ""
		p.lines = lines
		if i > 0 {
			suffix = fmt.Sprint("-", i+1)
		}
		sheets = append(sheets, sheetsOf(p, suffix)...)
	}
	return sheets
}

func (r *Report) seedsNote(errorsAre string) string {
	least, most := math.MaxInt, 0
	for _, e := range r.experiments {
		least, most = min(least, len(e.runs)), max(most, len(e.runs))
	}
	if most == 1 {
		return "One seed."
	}
	count, inside := strconv.Itoa(most), ", bounds inside the root"
	if least < most {
		count = fmt.Sprintf("%d to %d", least, most)
	}
	if r.isMargin {
		inside = ""
	}
	return fmt.Sprintf("Means of %s seeds%s; %s are one standard error.", count, inside, errorsAre)
}

func (p plotting) curve(style int, s *series) figure.Curve {
	curve := figure.Curve{Style: style, Discrete: p.discrete}
	for _, at := range s.points {
		point := figure.Point{X: at.x, Y: at.value, Hollow: at.standing == bounds.NotMet}
		if at.standardError != nil {
			point.Error = *at.standardError
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}

// paperPanel is a panel with the name of its own files.
type paperPanel struct {
	figure.Panel
	name string
}

func (p plotting) panel(title string, y figure.Axis, name func(line) string) figure.Panel {
	drawn := figure.Panel{Title: title, X: p.x, Y: y}
	for style, l := range p.lines {
		drawn.Curves = append(drawn.Curves, p.curve(style, l.find(name(l))))
	}
	return drawn
}

func named(name string) func(line) string { return func(line) string { return name } }

func (p plotting) panels() []paperPanel {
	if p.isMargin {
		return p.marginPanels()
	}
	theorem, zero := p.lines[0].theorem, []float64{0}
	if slices.ContainsFunc(p.lines, func(l line) bool { return l.theorem != theorem }) {
		theorem = "the paper's bound"
		if slices.ContainsFunc(p.lines, func(l line) bool { return l.theorem == certified }) {
			theorem += ", or the certificate"
		}
	}
	panels := []paperPanel{
		{p.panel("Training accuracy", figure.Axis{Label: "training accuracy", Include: []float64{0, 1}}, named(trainAccuracy)), "accuracy"},
		{p.panel("Generalization error", figure.Axis{Label: "training − test accuracy", Include: zero}, named(gap)), "gap"},
		{p.panel("Bound", figure.Axis{Label: theorem, Include: zero}, func(l line) string { return l.theorem }), "bound"},
		{p.panel("Squared gradient norm", figure.Axis{Label: "gₑ, moving average", Include: zero}, named(gradient)), "gradient"},
	}
	for i := range panels[2:] {
		// A linear axis would flatten all curves but the largest.
		if drawn := &panels[2+i]; spread(drawn.Curves) > 200 {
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

// marks and their meanings flag a bound in the figures.
var marks = []struct {
	bounds.Standing
	sign, meaning string
}{
	{bounds.NotMet, "†", "Assumptions not met (hollow markers), so not a proven bound"},
	{bounds.NotCheckable, "‡", "Assumptions cannot be checked"},
}

func (s *series) standing() (worst bounds.Standing) {
	for _, at := range s.points {
		worst = bounds.Worse(worst, at.standing)
	}
	return worst
}

func sign(standing bounds.Standing) string {
	for _, mark := range marks {
		if mark.Standing == standing {
			return " " + mark.sign
		}
	}
	return ""
}

// footnotes name the bounds that have each mark, and their lines unless all have it.
func (p plotting) footnotes(names []string, shown func(line, string) bool) (notes []string) {
	for _, mark := range marks {
		var marked []string
		for _, name := range names {
			var labels []string
			for _, l := range p.lines {
				if shown(l, name) && l.find(name).standing() == mark.Standing {
					labels = append(labels, l.label)
				}
			}
			if len(labels) == len(p.lines) {
				marked = append(marked, name)
			} else if labels != nil {
				marked = append(marked, name+" ("+strings.Join(labels, "; ")+")")
			}
		}
		if marked != nil {
			notes = append(notes, fmt.Sprintf("%s %s: %s.", mark.sign, mark.meaning, strings.Join(marked, "; ")))
		}
	}
	return notes
}

// paper lays out the paper's panels, or one of them.
func (p plotting) paper(panels ...paperPanel) figure.Figure {
	f := figure.Figure{Columns: min(2, len(panels)), Notes: slices.Clone(p.notes)}
	for style, l := range p.lines {
		f.Legend = append(f.Legend, figure.Key{Label: l.label, Style: style})
	}
	for i, panel := range panels {
		if panel.name == "bound" {
			var worst bounds.Standing
			for style, l := range p.lines {
				f.Legend[style].Label += sign(l.find(l.theorem).standing())
				worst = bounds.Worse(worst, l.find(l.theorem).standing())
			}
			panel.Title += sign(worst)
			f.Notes = append(f.Notes, p.footnotes(p.boundNames(), func(l line, name string) bool { return name == l.theorem })...)
		}
		if len(panels) > 1 {
			panel.Title = fmt.Sprintf("(%c) %s", 'a'+i, panel.Title)
		}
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
		var worst bounds.Standing
		for _, l := range p.lines {
			worst = bounds.Worse(worst, l.find(name).standing())
		}
		f.Legend = append(f.Legend, figure.Key{Label: name + sign(worst), Style: styleOf(i),
			Hollow: worst == bounds.NotMet})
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
