package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"genbound/internal/analysis/figure"
	"genbound/internal/margin"
	"genbound/internal/stored"
)

func init() {
	reporters["margin"] = reporter{
		read: func(l loader, groups [][]*stored.Saved) ([]*experiment, error) {
			return readExperiments(l, groups, reading.readMargins, (*experiment).averageMargins)
		},
		tables:  func(r *Report) { r.Tables = []Table{r.marginTable()} },
		symbols: map[string]string{"lr": "α"},
		panels:  plotting.marginPanels, subject: "Loss and margins", claimsNothing: "has no noise and so no bounds",
	}
}

// marginRun is what a report keeps of a run of `genbound margin`.
type marginRun struct {
	*stored.Saved
	epochs map[int64]epochRow // thinned
	marks  []epochRow         // where the loss first passed each threshold, and the last
}

func (r reading) readMargins() (marginRun, error) {
	header, err := stored.Read(r.path)
	if err != nil {
		return marginRun{}, err
	}
	run, settings := marginRun{Saved: header, epochs: map[int64]epochRow{}}, header.Settings.Command.(*margin.Command)
	var last epochRow
	passed := make([]bool, len(settings.SaveAtLoss))
	mark := func(row epochRow) {
		if len(run.marks) == 0 || run.marks[len(run.marks)-1]["epoch"] != row["epoch"] {
			run.marks = append(run.marks, row)
		}
	}
	err = readEpochs(header, func(row epochRow) {
		if epoch := int64(row["epoch"]); r.keeps(epoch, settings.LogEvery, 1) || r.keeps(epoch, settings.EvalEvery, 1) {
			run.epochs[epoch] = row
		}
		for i, threshold := range settings.SaveAtLoss {
			if !passed[i] && row["log10_loss"] <= threshold.Log10 {
				passed[i] = true
				mark(row)
			}
		}
		last = row
	})
	mark(last)
	return run, err
}

func (e *experiment) averageMargins(runs []marginRun) error {
	for _, run := range runs {
		e.runs, e.marks = append(e.runs, run.Saved), append(e.marks, run.marks)
	}
	for _, epoch := range slices.Sorted(maps.Keys(runs[0].epochs)) {
		for _, name := range margin.Columns.Names()[1:] {
			var values []float64
			for _, run := range runs {
				if value, found := run.epochs[epoch][name]; found {
					values = append(values, value)
				}
			}
			if len(values) == len(runs) {
				value, standardError := meanAndError(values)
				e.add(name, point{x: float64(epoch), value: value, standardError: standardError})
				e.step = epoch
			}
		}
	}
	e.describe()
	e.logged = margin.Columns.Names()
	if !e.runs[0].Summary.Margin.Homogeneous {
		e.note("the network is not homogeneous, so its margins change with the scale of its weights")
	}
	return nil
}

func (p plotting) marginPanels() []paperPanel {
	return []paperPanel{
		p.panel("Training loss", figure.Axis{Label: "log10 of the mean loss"}, named("log10_loss")).in("loss"),
		fitted(p.panel("Normalised margin", figure.Axis{Label: "min q / ‖θ‖ᴸ"}, named("margin"))).in("margin"),
		fitted(p.panel("Layerwise margin", figure.Axis{Label: "min q / product of layer norms"},
			named("margin_layerwise"))).in("layerwise"),
		p.panel("Stationarity", figure.Axis{Label: "cosine of θ and descent"}, named("kkt_cosine")).in("stationarity"),
	}
}

// fitted leaves out the negative margins of the first epochs, which would dwarf the rest, unless there are no others.
func fitted(panel paperPanel) paperPanel {
	isPositive := func(p figure.Point) bool { return p.Y > 0 }
	if !slices.ContainsFunc(panel.Curves, func(c figure.Curve) bool {
		return slices.ContainsFunc(c.Points, isPositive)
	}) {
		return panel
	}
	panel.Title, panel.Y.Include = panel.Title+", where positive", []float64{0}
	for _, curve := range panel.Curves {
		for i, point := range curve.Points {
			if !isPositive(point) {
				curve.Points[i].Y = math.NaN()
			}
		}
	}
	return panel
}

// marginTable is that of the slides, for each seed.
func (r *Report) marginTable() Table {
	t := Table{File: "margins.csv", Rows: [][]string{{"experiment", "seed", "epoch", "log10_loss", "margin",
		"margin_layerwise", "margin_smoothed", "test_acc"}}}
	for _, e := range r.experiments {
		for i, marks := range e.marks {
			for _, mark := range marks {
				row := []string{e.Label, strconv.FormatInt(e.runs[i].Settings.Seed, 10),
					fmt.Sprintf("%.0f", mark["epoch"])}
				t.Rows = append(t.Rows, append(row, cells(mark, t.Rows[0][len(row):])...))
			}
		}
	}
	return t
}

// cells gives figures to five digits, and nothing for one that is missing.
func cells(figures map[string]float64, names []string) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		if value, found := figures[name]; found {
			texts[i] = strconv.FormatFloat(value, 'g', 5, 64)
		}
	}
	return texts
}
