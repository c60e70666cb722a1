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
	reporter reporter
	notes    []string
}

const certificateNote = "A certificate is the best seed's, not the mean. Those of all steps and runs hold at once."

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
	return plotting{x: x, notes: slices.Concat([]string{note}, r.Remarks), reporter: r.reporter, columns: r.Y}
}

// sheets are the main panels and, where there are bounds, their comparison.
func (p plotting) sheets(name, boundsName, against string) []sheet {
	sheets := []sheet{{Figure: p.paper(p.panels()...), name: name, caption: p.reporter.subject + " against " + against +
		"."}}
	if !p.reporter.hasBounds {
		return sheets
	}
	if names := slices.DeleteFunc(p.boundNames(), func(name string) bool { return name == certified }); len(names) > 0 {
		f := p.comparison(names, gap, "|measured gap|", "generalization error", "A bound of 1 or more is vacuous.")
		sheets = append(sheets,
			sheet{Figure: f, name: boundsName, caption: "Every bound beside the absolute measured gap, against " +
				against + "."})
	}
	p.lines = slices.DeleteFunc(slices.Clone(p.lines), func(l line) bool { return l.find(certified).bound == nil })
	if len(p.lines) > 0 {
		p.notes = p.notes[1:] // the first speaks of means
		f := p.comparison([]string{certified}, certifiedErr, "measured test error", "error", certificateNote)
		sheets = append(sheets, sheet{Figure: f, name: strings.Replace(boundsName, "bounds", "certificate", 1),
			caption: "The certificate beside the measured test error, against " + against + "."})
	}
	return sheets
}

// paginate makes sheets for as many lines at a time as can be told apart.
func (r *Report) paginate(p plotting, sheetsOf func(p plotting, suffix string) []sheet) (sheets []sheet) {
	if most := maxSheets * figure.Styles; len(p.lines) > most {
		r.warn("The figures against %s show the first %d of %d curves; the tables have them all", p.x.Label, most,
			len(p.lines))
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
	if !r.reporter.hasBounds {
		inside = ""
	}
	return fmt.Sprintf("Means of %s seeds%s; %s are one standard error.", count, inside, errorsAre)
}

func (p plotting) curve(style int, s *series) figure.Curve {
	curve := figure.Curve{Style: style, Discrete: p.discrete, Unjoined: p.unjoined}
	for _, at := range s.points {
		point := figure.Point{X: at.x, Y: at.value, Hollow: at.standing == bounds.Violated}
		if at.standardError != nil {
			point.Error = *at.standardError
		}
		curve.Points = append(curve.Points, point)
	}
	return curve
}
