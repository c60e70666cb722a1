package analysis

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"genbound/bounds"
	"genbound/internal/analysis/figure"
	"genbound/internal/certify"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// The runs of `genbound certify`, whose paths are planned. Each has one certificate, at its last step.

func init() {
	reporters["certify"] = reporter{
		read: func(l loader, groups [][]*stored.Saved) ([]*experiment, error) {
			experiments, err := readExperiments(l, groups, reading.readPath, (*experiment).averagePaths)
			l.certifyBest(experiments)
			return experiments, err
		},
		tables: (*Report).addCertificates,
		panels: plotting.pathPanels, subject: "Errors, nats and certificates",
	}
}

// path is what a report keeps of such a run.
type path struct {
	*record
	rows map[int64]map[string]float64 // thinned, by step and column, without their empty cells
}

// readPath takes the evidence from the summary, which has all its digits. The log serves only for curves.
func (r reading) readPath() (path, error) {
	run, err := guarantee.Read(r.path, r.data)
	if err != nil {
		return path{}, err
	}
	p := path{&record{Run: run}, map[int64]map[string]float64{}}
	switch {
	case run.Summary.Certificate != nil:
		p.Evidence = []bounds.Evidence{run.Last.Evidence}
	case run.Summary.Status == store.Finished:
		return p, fmt.Errorf("%s has finished, but has no certificate: its %s is gone, or its %s was edited", r.path,
			store.WeightsFile, store.SummaryFile)
	}
	if err := p.readRows(r); err != nil {
		return p, fmt.Errorf("%s in %s: %w", store.StepsFile, r.path, err)
	}
	return p, nil
}

func (p path) readRows(r reading) error {
	file, err := os.Open(filepath.Join(r.path, store.StepsFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	rows, err := store.NewTable(p.Summary.WholeRows(file), certify.Columns.Names())
	if err != nil {
		return err
	}
	for every := p.Settings.LogEvery; rows.Next(); {
		step, row := int64(rows.Number("step")), map[string]float64{}
		for _, name := range certify.Columns.Names()[1:] {
			if rows.Text(name) != "" && !slices.Contains(guarantee.Columns, name) &&
				!slices.Contains(wordColumns, name) {
				row[name] = rows.Number(name)
			}
		}
		if r.keeps(step, every, every) {
			p.rows[step] = row
		}
	}
	return rows.Err
}

func (e *experiment) averagePaths(paths []path) error {
	e.Final = &BoundTable{Entries: []*Entry{}}
	var ended []*record
	for _, p := range paths {
		e.runs, e.Final.Runs = append(e.runs, p.Saved), append(e.Final.Runs, p.Path)
		e.Final.Notes = appendNew(e.Final.Notes, p.Summary.Notes)
		if p.Evidence != nil {
			ended = append(ended, p.record)
		} else {
			e.Final.Notes = append(e.Final.Notes, fmt.Sprintf("%q has the status %s, and no certificate before its "+
				"last step", p.Path, p.Summary.Status))
		}
	}
	for _, step := range slices.Sorted(maps.Keys(paths[0].rows)) {
		for _, name := range certify.Columns.Names() {
			var values []float64
			for _, p := range paths {
				if value, found := p.rows[step][name]; found {
					values = append(values, value)
				}
			}
			if len(values) == len(paths) {
				value, standardError := meanAndError(values)
				e.add(name, point{x: float64(step), value: value, standardError: standardError})
				e.step = step
			}
		}
	}
	e.describe()
	e.logged = slices.DeleteFunc(certify.Columns.Names(), func(name string) bool { return e.find(name).points == nil })
	if ended != nil {
		e.Final.Step, e.logged = &ended[0].Settings.Steps, append(e.logged, certified)
		e.certify(ended, []int64{*e.Final.Step})
	}
	if points := e.find(gap).points; points != nil {
		e.Final.Gap, e.Final.GapError = &points[0].value, points[0].standardError
	}
	return nil
}

func (p plotting) pathPanels() []paperPanel {
	axis := func(label string) figure.Axis { return figure.Axis{Label: label, Include: []float64{0}} }
	return []paperPanel{
		p.panel("Error while planning", axis("error on the batches"), named("batch_error")).in("error"),
		p.panel("Nats spent", axis("Λ"), named("log_ratio")).in("nats"),
		p.panel("Nats planned", axis("Λ that the plan would end at"), named("planned_nats")).in("planned"),
		p.panel("Certificate", axis("true error, at most"), named(certified)).in("certificate"),
	}
}
