package analysis

import (
	"cmp"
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
	caption string
	isPart  bool // of another, and so not on the page
}

// line is what gets one style in the paper's panels, and one panel where bounds are compared.
type line struct {
	label   string
	theorem string // the paper's bound
	least   string // the least valid one, if there is any
	quantities
}

// plotting is lines against one axis.
type plotting struct {
	lines    []line
	x        figure.Axis
	discrete bool
	unjoined bool     // the axis has categories
	columns  []string // that get a figure each
	isMargin bool
	notes    []string
}

// maxSheets limits the figures of one kind. The tables have every experiment.
const maxSheets = 6

func (r *Report) overSteps() []sheet {
	p := r.newPlotting(figure.Axis{Label: r.unit()}, r.seedsNote("bands"))
	for _, e := range r.experiments {
		l := line{label: e.Label, theorem: e.theorem(), least: e.leastValid()}
		for _, s := range e.quantities {
			for _, at := range s.points {
				at.x *= float64(e.runs[0].Settings.StandsFor())
				l.add(s.name, at).bound = s.bound
			}
		}
		if p.lines = append(p.lines, l); e.divergence != "" {
			p.notes = append(p.notes, e.Label+": "+e.divergence+".")
		}
	}
	if r.Remarks != nil {
		p.x.Label = "original step"
	}
	return r.paginate(p, func(p plotting, suffix string) []sheet {
		sheets := slices.Concat(p.sheets("figure"+suffix, "bounds"+suffix, r.unit()), p.columnSheets(r.unit(), suffix))
		for panels := p.panels(); len(panels) > 0; {
			count := 1
			if len(panels) > 1 && panels[1].name == panels[0].name {
				count = 2
			}
			part := sheet{Figure: p.paper(panels[:count]...), name: "panel-" + panels[0].name + suffix, isPart: true}
			part.Columns = 1
			sheets, panels = append(sheets, part), panels[count:]
		}
		return sheets
	})
}

func (r *Report) newPlotting(x figure.Axis, note string) plotting {
	return plotting{x: x, notes: slices.Concat([]string{note}, r.Remarks), isMargin: r.isMargin, columns: r.Y}
}

// sheets are the main panels and, where there are bounds, their comparison.
func (p plotting) sheets(name, boundsName, against string) []sheet {
	if p.isMargin {
		return []sheet{{Figure: p.paper(p.panels()...), name: name, caption: "Loss and margins against " + against + "."}}
	}
	sheets := []sheet{{Figure: p.paper(p.panels()...), name: name, caption: "Accuracy, gradients and bounds against " + against + "."}}
	if names := slices.DeleteFunc(p.boundNames(), func(name string) bool { return name == certified }); len(names) > 0 {
		f := p.comparison(names, gap, "|measured gap|", "generalization error", "A bound of 1 or more is vacuous.")
		sheets = append(sheets, sheet{Figure: f, name: boundsName, caption: "Every bound beside the absolute measured gap, against " +
			against + "."})
	}
	p.lines = slices.DeleteFunc(slices.Clone(p.lines), func(l line) bool { return l.find(certified).bound == nil })
	if len(p.lines) > 0 {
		p.notes = p.notes[1:] // the first speaks of means
		f := p.comparison([]string{certified}, certifiedErr, "measured test error", "error",
			"Each point holds for a step chosen beforehand. Of K seeds it is the best, and pays δ/K.")
		sheets = append(sheets, sheet{Figure: f, name: strings.Replace(boundsName, "bounds", "certificate", 1),
			caption: "The certificate beside the measured test error, against " + against + "."})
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
	curve := figure.Curve{Style: style, Discrete: p.discrete, Unjoined: p.unjoined}
	for _, at := range s.points {
		point := figure.Point{X: at.x, Y: at.value, Hollow: at.standing == bounds.NotMet}
		if at.standardError != nil {
			point.Error = *at.standardError
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}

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

func (p plotting) panels() []paperPanel {
	if p.isMargin {
		return p.marginPanels()
	}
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
		p.panel("Training accuracy", figure.Axis{Label: "training accuracy", Include: whole}, named(trainAccuracy)).in("accuracy"),
		p.panel("Test accuracy", figure.Axis{Label: "test accuracy", Include: whole}, named(testAccuracy)).in("test-accuracy"),
		p.panel("Generalization error", figure.Axis{Label: "training − test accuracy", Include: zero}, named(gap)).in("gap"),
		p.panel("Squared gradient norm", figure.Axis{Label: "gₑ, moving average", Include: zero}, named(gradient)).in("gradient"),
	}
	if slices.ContainsFunc(p.lines, func(l line) bool { return l.least != "" }) {
		panels = append(panels, boundPanel("Least valid bound", "least valid bound", func(l line) string { return l.least }))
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
	for _, panel := range panels {
		var worst bounds.Standing
		var own []string // where the lines have different bounds
		for style, l := range p.lines {
			s := l.find(panel.series(l))
			f.Legend[style].Label += sign(s.standing())
			if worst = bounds.Worse(worst, s.standing()); s.name != panel.Y.Label && panel.name == "bound" {
				own = append(own, l.label+": "+cmp.Or(s.name, "none"))
			}
		}
		if own != nil {
			f.Notes = append(f.Notes, panel.Title+" for "+strings.Join(own, "; ")+".")
		}
		panel.Title += sign(worst)
		f.Notes = append(f.Notes, p.footnotes(p.boundNames(), func(l line, name string) bool { return name == panel.series(l) })...)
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
