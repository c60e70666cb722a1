package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/store"
)

// Certificate is one that was picked among runs or rows, and has paid for that.
type Certificate struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	store.Certificate
}

// The names of certificates, and of the series that goes with them.
const (
	certified    = "certificate"      // the best seed's, at one step
	bestOfAll    = "best certificate" // among all rows of all runs
	certifiedErr = "certified_test_error"
)

// Statement is the certificate in plain words.
func (c *Certificate) Statement() string {
	return c.Sentence(fmt.Sprintf("the network at step %d of %q", c.Step, c.Run))
}

// Standing is its condition, in the words of the tables.
func (c *Certificate) Standing() bounds.Standing { return c.Condition.Standing() }

// best picks the least certificate of the best standing, among rows of the runs. Each gets δ/K. K counts the rows that
// the runs were meant to have, since how far a run came may depend on the data.
func (l loader) best(name string, runs []*record, choices int64,
	rows func(*record) []store.Certificate) (best *Certificate) {
	delta, tries := 1.0, int64(1)
	for _, run := range runs {
		delta, tries = min(delta, run.Settings.Train.Delta), max(tries, run.Settings.Train.Tries)
	}
	if given, isGiven := l.given.Get("delta"); isGiven {
		delta = given
	}
	for _, run := range runs {
		for _, row := range rows(run) {
			row.Tries = tries
			c := &Certificate{name, run.Path, row.Paying(delta, choices)}
			if best == nil || cmp.Or(c.Condition.Rank()-best.Condition.Rank(), cmp.Compare(c.Value, best.Value)) < 0 {
				best = c
			}
		}
	}
	return best
}

// bestAt picks among the experiment's seeds at a step.
func (e *experiment) bestAt(step int64) *Certificate {
	return e.best(certified, e.certifying, int64(len(e.certifying)), func(r *record) []store.Certificate {
		if i, found := slices.BinarySearchFunc(r.Certificates, step,
			func(c store.Certificate, step int64) int { return cmp.Compare(c.Step, step) }); found {
			return r.Certificates[i : i+1]
		}
		return nil
	})
}

// certify adds the experiment's certificates at the given steps, and that of the step where its runs were to end.
func (e *experiment) certify(runs []*record, steps []int64) {
	settings := runs[0].Settings.Train
	if !settings.HasCertificate() {
		return
	}
	e.certifying = runs
	for _, step := range steps {
		c := e.bestAt(step)
		e.add(certifiedErr, point{x: float64(step), value: c.TestError})
		e.add(certified, point{x: float64(step), value: c.Value,
			standing: c.Standing()}).bound = &Entry{Reasons: []string{c.Statement()}}
	}
	planned := slices.MinFunc(runs, func(a, b *record) int { return cmp.Compare(a.Settings.Steps, b.Settings.Steps) })
	if c := e.bestAt(planned.Settings.Steps); c != nil {
		e.Final.Certificates = append(e.Final.Certificates, c)
	}
}

// certifyBest adds the best certificate of all to the table of the experiment that has it.
func (l loader) certifyBest(experiments []*experiment) {
	var runs []*record
	var rows int64
	for _, e := range experiments {
		for _, run := range e.certifying {
			every := run.Settings.EvalEvery
			runs, rows = append(runs, run), rows+1+(run.Settings.Steps+every-1)/every
		}
	}
	if runs == nil {
		return
	}
	best := l.best(bestOfAll, runs, rows, func(r *record) []store.Certificate { return r.Certificates })
	for _, e := range experiments {
		if slices.Contains(e.Final.Runs, best.Run) {
			e.Final.Certificates = append(e.Final.Certificates, best)
		}
	}
}

// addCertificates gives the report a table of the certificates, and the one to quote in words.
func (r *Report) addCertificates() {
	t := Table{File: "certificates.csv", Rows: [][]string{{"experiment", "kind", "seed", "step", "test_error",
		"certificate", "delta", "choices", "tries", "assumptions"}}}
	var all []*Certificate
	for _, e := range r.experiments {
		for _, c := range e.Final.Certificates {
			run := e.runs[slices.Index(e.Final.Runs, c.Run)]
			all, t.Rows = append(all, c), append(t.Rows, []string{
				e.Label, c.Name, fmt.Sprint(run.Settings.Seed), fmt.Sprint(c.Step), fmt.Sprintf("%.4f", c.TestError),
				c.Short(),
				fmt.Sprint(c.Delta), fmt.Sprint(c.Choices), fmt.Sprint(c.Tries), string(c.Standing()),
			})
		}
	}
	if all == nil {
		return
	}
	// To quote the least of several experiments is a choice, which only the best of all has paid for.
	quoted := all[0]
	if len(r.experiments) > 1 {
		quoted = all[slices.IndexFunc(all, func(c *Certificate) bool { return c.Name == bestOfAll })]
	}
	r.Tables, r.Statement = append(r.Tables, t), quoted.Statement()
}
