package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/internal/margin/robustness"
	"genbound/internal/store"
)

// PageFile is the page's name in the report's folder.
const PageFile = "index.html"

// Report is the experiments among some runs.
type Report struct {
	// Warnings say which runs are missing or were left out.
	Warnings []string

	// Tables are the final figures, for people.
	Tables []Table
	// Statement is the certificate to quote, if there is one.
	Statement string

	isMargin    bool
	attacks     []attacked
	paths       []string
	experiments []*experiment
	varied      []string // the keys that tell the experiments apart
	sheets      []sheet
}

// NewReport reads runs, finished or not. A path is a run's folder, or a folder of them. If x names a
// setting, the final figures are also plotted against it.
func NewReport(paths []string, x string) (*Report, error) {
	r := &Report{paths: paths}
	ofRuns, err := r.readAttacks(paths, "")
	if err == nil && ofRuns != nil {
		err = r.readRuns(ofRuns, x)
	}
	if err != nil {
		return nil, err
	}
	r.addAttacks()
	return r, nil
}

func (r *Report) readRuns(paths []string, x string) error {
	folders, err := store.Find(paths)
	if err == nil {
		_, err = r.readAttacks(folders, robustness.InRun)
	}
	if err != nil {
		return err
	}
	r.experiments, err = loader{given: bounds.NewConstants(nil), curves: true, leaveOut: r.leaveOut}.load(folders)
	if err != nil {
		return err
	}
	if len(r.experiments) == 0 {
		return errors.New("there is nothing to report. " + strings.Join(r.Warnings, ". "))
	}
	r.isMargin = r.experiments[0].runs[0].Settings.Margin != nil
	r.label()
	r.noteMissing()
	if r.isMargin {
		r.Tables = []Table{r.marginTable()}
	} else {
		r.Tables = []Table{r.overview()}
		r.addCertificates()
	}
	if x != "" {
		r.sheets, err = r.against(x)
	}
	r.sheets = append(r.sheets, r.overSteps()...)
	return err
}

func (r *Report) unit() string { return r.experiments[0].runs[0].Settings.Unit() }

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) leaveOut(err error) { r.warn("A run is left out: %v", err) }

// noteMissing names the runs that a sweep has yet to start, and the seeds that some experiments lack.
func (r *Report) noteMissing() {
	for _, path := range r.paths {
		if names := store.Unstarted(path); len(names) > 0 {
			r.warn("Runs of %s that are missing, or have not started: %s", path, some(names))
		}
	}
	var every []int64
	for _, e := range r.experiments {
		every = append(every, e.Seeds()...)
	}
	slices.Sort(every)
	every = slices.Compact(every)
	for _, e := range r.experiments {
		for _, note := range e.Notes {
			r.warn("%s: %s", e.Label, note)
		}
		own := e.Seeds()
		if missing := slices.DeleteFunc(slices.Clone(every), func(seed int64) bool { return slices.Contains(own, seed) }); len(missing) > 0 {
			r.warn("%s: missing seeds, which other settings have: %s", e.Label, some(missing))
		}
	}
}

// some lists the first items.
func some[T any](items []T) string {
	const most = 25
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(texts, ", ")
}

// Write puts the figures, the tables and the page in a folder. Each file is replaced whole.
func (r *Report) Write(folder, version string) error {
	files := map[string][]byte{}
	if r.experiments != nil {
		files["summary.csv"], files["curves.csv"] = r.table(lastPoint), r.table(everyPoint)
	}
	for _, table := range r.Tables {
		if table.File != "" {
			files[table.File] = table.csv()
		}
	}
	renderings, errs := inParallel(r.sheets, func(s sheet) (map[string][]byte, error) { return s.Render() })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for i, s := range r.sheets {
		for format, content := range renderings[i] {
			files[s.name+"."+format] = content
		}
	}
	page, pageErr := r.page(files, version)
	files[PageFile] = page
	writeErr := cmp.Or(pageErr, os.MkdirAll(folder, 0o777))
	for name, content := range files {
		if writeErr == nil {
			writeErr = store.ReplaceFile(filepath.Join(folder, name), content)
		}
	}
	if writeErr != nil {
		return fmt.Errorf("cannot write the report: %w; `genbound report` takes another --out", writeErr)
	}
	return nil
}
