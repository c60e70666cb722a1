package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/guarantee"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Certificate is that of a saved network that was picked among runs, and has paid for that.
type Certificate struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	store.Certificate
}

// The names of certificates, and of the series that goes with them.
const (
	certified    = "certificate"      // the best seed's, where it ended
	bestOfAll    = "best certificate" // among the last networks of all runs, and those of --save-at
	certifiedErr = "certified_test_error"
)

// Statement is the run's folder and its sentence.
func (c *Certificate) Statement() string { return fmt.Sprintf("In %q: %s", c.Run, c.Sentence) }

// choice is what it costs to pick among all the runs that were given.
type choice struct {
	delta       float64
	runs, tries int64
}

// choiceAmong counts each sweep as all the runs that it has ever had, and each other run by itself.
func choiceAmong(runs []*stored.Saved, given bounds.Constants) choice {
	c, counted := choice{delta: 1, tries: 1}, map[string]bool{}
	for _, run := range runs {
		if !guarantee.HasCertificate(run.Settings) {
			continue
		}
		c.delta, c.tries = min(c.delta, run.Settings.Delta), max(c.tries, run.Settings.Tries)
		if sweep, _ := store.SweepOf(run.Path); !counted[sweep] {
			c.runs, counted[sweep] = c.runs+guarantee.BudgetOf(run).Runs, true
		}
	}
	if c.runs > 0 {
		if delta, isGiven := given.Get("delta"); isGiven {
			c.delta = delta
		}
	}
	return c
}

// pick is a claim of a run, on the terms of the choice.
type pick struct {
	bounds.Claim
	run   *record
	terms guarantee.Terms
}

// best picks the least claim with the best premises, among each run's evidence. The test set has no say in that: to
// pass over a claim because it is refuted would be to look for one that escapes the test. It is nil if there is no
// evidence.
func (c choice) best(runs []*record, evidence func(*record) []bounds.Evidence) (best *pick) {
	rank := func(p *pick) int { return p.terms.Premises.ForCertificate(p.HeldOut).Condition.Rank() }
	for _, run := range runs {
		terms := run.Terms
		terms.Delta, terms.Runs, terms.Tries = c.delta, max(c.runs, terms.Runs), c.tries
		for _, e := range evidence(run) {
			p := &pick{terms.Claim(e), run, terms}
			if best == nil || cmp.Or(rank(p)-rank(best), cmp.Compare(p.Value, best.Value)) < 0 {
				best = p
			}
		}
	}
	return best
}

// certificate needs a pick whose weights are saved.
func (p *pick) certificate(name string) *Certificate {
	return &Certificate{name, p.run.Path, *p.terms.Certificate(p.Claim, p.run.WeightsAt(p.Step))}
}

// evidenceAt is that of a step, if it has any.
func (r *record) evidenceAt(step int64) []bounds.Evidence {
	i, found := slices.BinarySearchFunc(r.Evidence, step,
		func(e bounds.Evidence, step int64) int { return cmp.Compare(e.Step, step) })
	if !found {
		return nil
	}
	return r.Evidence[i : i+1]
}

// certify adds the curve of the best seed's certificate at the given steps, and the best of those where the runs ended.
func (e *experiment) certify(runs []*record, steps []int64) {
	if !guarantee.HasCertificate(runs[0].Settings) {
		return
	}
	e.certifying = runs
	for _, step := range steps {
		p := e.choice.best(runs, func(r *record) []bounds.Evidence { return r.evidenceAt(step) })
		reason := p.Reason
		if step == steps[len(steps)-1] && p.run.WeightsAt(step) != "" {
			reason = p.certificate(certified).Statement()
		}
		if p.TestExamples > 0 {
			e.add(certifiedErr, point{x: float64(step), value: float64(p.TestErrors) / float64(p.TestExamples)})
		}
		e.add(certified,
			point{x: float64(step), value: p.Value, standing: p.Condition}).bound = &Entry{Reasons: []string{reason}}
	}
	p := e.choice.best(runs, func(r *record) []bounds.Evidence {
		if c := r.Summary.Certificate; c != nil {
			return r.evidenceAt(c.Step)
		}
		return nil
	})
	if p != nil {
		e.Final.Certificates = append(e.Final.Certificates, p.certificate(certified))
	}
}

// certifyBest adds the best certificate of all to the table of the experiment that has it.
func (l loader) certifyBest(experiments []*experiment) {
	var runs []*record
	for _, e := range experiments {
		runs = append(runs, e.certifying...)
	}
	p := l.choice.best(runs, func(r *record) []bounds.Evidence {
		return slices.DeleteFunc(slices.Clone(r.Evidence), func(e bounds.Evidence) bool {
			return r.WeightsAt(e.Step) == ""
		})
	})
	for _, e := range experiments {
		if p != nil && slices.Contains(e.certifying, p.run) {
			e.Final.Certificates = append(e.Final.Certificates, p.certificate(bestOfAll))
		}
	}
}

// addCertificates gives the report a table of the certificates, and the one to quote in words.
func (r *Report) addCertificates() {
	t := Table{File: "certificates.csv", Rows: [][]string{{"experiment", "kind", "seed", "step", "test_error",
		"certificate", "delta", "choices", "tries", "assumptions"}}}
	for _, e := range r.experiments {
		for _, c := range e.Final.Certificates {
			run := e.runs[slices.Index(e.Final.Runs, c.Run)]
			t.Rows = append(t.Rows, []string{
				e.Label, c.Name, fmt.Sprint(run.Settings.Seed), fmt.Sprint(c.Step), c.ShortTestError(),
				c.Short(), fmt.Sprint(c.Delta), fmt.Sprint(c.Choices), fmt.Sprint(c.Tries), c.Condition.Standing(),
			})
			if r.Statement == "" || c.Name == bestOfAll && len(r.experiments) > 1 {
				r.Statement = c.Statement()
			}
		}
	}
	if len(t.Rows) > 1 {
		r.Tables = append(r.Tables, t)
	}
}

// Statements are those of the table's certificates. Two that are of one network make one.
func (t *BoundTable) Statements() (statements []string) {
	for _, c := range t.Certificates {
		statements = append(statements, c.Statement())
	}
	return slices.Compact(statements)
}
