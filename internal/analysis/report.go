package analysis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/internal/margin/robustness"
	"genbound/internal/store"
)

// PageFile is the page's name in the report's folder.
const PageFile = "index.html"

// Request says what to report on. Its fields are the command's flags.
type Request struct {
	Paths       []string // of runs, or of folders of them
	Out         string
	X, Y        []string
	Bare, Watch bool
	Version     string
}

// Report is the experiments among some runs.
type Report struct {
	Request
	// IsUnderWay says that some run has yet to start or to end.
	IsUnderWay bool
	// Remarks belong with any figure that is quoted.
	Remarks []string
	// Notes are those that the runs made on their data and their weights.
	Notes []string
	// Warnings say which runs are missing or were left out.
	Warnings []string

	// Tables are the final figures, for people.
	Tables []Table
	// Statement is the certificate to quote, if there is one.
	Statement string

	reporter    reporter
	attacks     []attacked
	experiments []*experiment
	varied      []string // the keys that tell the experiments apart
	sheets      []sheet
}

// newReport reads runs, finished or not.
func newReport(request Request) (*Report, error) {
	r := &Report{Request: request}
	r.X, r.Y = slices.Compact(slices.Sorted(slices.Values(r.X))), slices.Compact(slices.Sorted(slices.Values(r.Y)))
	ofRuns, err := r.readAttacks(r.Paths, "")
	switch {
	case err == nil && ofRuns != nil:
		err = r.readRuns(ofRuns)
	case err == nil && r.attacks == nil:
		err = errors.New("there is nothing to report. " + strings.Join(r.Warnings, ". "))
	case err == nil && len(r.X)+len(r.Y) > 0:
		err = errors.New("--x and --y are for runs, and these folders hold only attacks; drop them")
	}
	if err != nil {
		return nil, err
	}
	r.addAttacks()
	return r, nil
}

func (r *Report) readRuns(paths []string) error {
	folders, err := store.Find(paths, func(text string) { r.warn("%s", text) })
	if err == nil {
		_, err = r.readAttacks(folders, robustness.InRun)
	}
	if err != nil {
		return err
	}
	r.experiments, err = loader{given: bounds.NewConstants(nil), curves: true, columns: r.Y,
		leaveOut: r.leaveOut}.load(folders)
	if err != nil {
		return err
	}
	if len(r.experiments) == 0 {
		return errors.New("there is nothing to report. " + strings.Join(r.Warnings, ". "))
	}
	r.reporter = reporters[r.experiments[0].runs[0].Settings.Name()]
	r.label()
	r.noteMissing()
	r.reporter.tables(r)
	if err := r.checkColumns(); err != nil {
		return err
	}
	for _, key := range r.X {
		sheets, err := r.against(key)
		if err != nil {
			return err
		}
		r.sheets = append(r.sheets, sheets...)
	}
	r.sheets = append(r.sheets, r.overSteps()...)
	return nil
}

func (r *Report) unit() string { return r.experiments[0].runs[0].Settings.Unit() }

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) leaveOut(err error) { r.warn("A run is left out: %v", err) }

// noteMissing names the runs that a sweep has yet to start, and the seeds that some experiments lack.
func (r *Report) noteMissing() {
	for _, path := range r.Paths {
		if names := store.Unstarted(path); len(names) > 0 {
			r.IsUnderWay = true
			r.warn("Runs of %s that are missing, or have not started: %s", path, some(names))
		}
	}
	var every []int64
	for _, e := range r.experiments {
		every, r.IsUnderWay = append(every, e.Seeds()...), r.IsUnderWay || e.isUnderWay
		for _, run := range e.runs {
			r.Notes = appendNew(r.Notes, run.Summary.Notes)
		}
		if remark := speedupRemark(e.runs[0]); remark != "" && !slices.Contains(r.Remarks, remark) {
			r.Remarks = append(r.Remarks, remark)
		}
	}
	slices.Sort(every)
	every = slices.Compact(every)
	for _, e := range r.experiments {
		for _, note := range e.Notes {
			r.warn("%s: %s", e.Label, note)
		}
		own := e.Seeds()
		if missing := slices.DeleteFunc(slices.Clone(every),
			func(seed int64) bool { return slices.Contains(own, seed) }); len(missing) > 0 {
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
