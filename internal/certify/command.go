package certify

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"genbound/internal/dataset"
	"genbound/internal/frontend"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
)

var _ run.Adapter = (*Command)(nil)

// leastExamples is where a certificate can first fall below a half.
const leastExamples = 8

// knownTries is what a known set pays by default, since the method's constants were chosen on those sets.
const knownTries = 1000

// Adapt implements [run.Adapter].
func (c *Command) Adapt(s *run.Spec) (frontEnds []string, err error) {
	available := int64(len(s.Source.Train.Labels))
	switch {
	case available < leastExamples || c.N > 0 && c.N < leastExamples:
		return nil, fmt.Errorf("a certificate needs at least %d examples, and some hundreds to be of use; this run "+
			"has %d", leastExamples, min(available, cmp.Or(c.N, available)))
	case c.Normalize == "standard" && !s.Source.IsKnown():
		return nil, errors.New("--normalize standard would take statistics from the counted examples; drop it, " +
			"since certify centres the inputs by examples that it sets aside")
	}
	if !c.Given.Has("tries") && s.Source.IsKnown() {
		c.Tries, c.Given["tries"] = knownTries, fmt.Sprint(knownTries)
	}
	if !c.Given.Has("set-aside") {
		c.SetAside = c.defaultSetAside(available)
		c.Given["set-aside"] = fmt.Sprint(c.SetAside)
	}
	if c.SetAside+max(c.N, leastExamples-2) > available {
		return nil, fmt.Errorf("--set-aside %d and %d to count are more than the %d training examples in %s; "+
			"lower --set-aside or --n", c.SetAside, max(c.N, leastExamples-2), available, c.Data)
	}
	if s.Source, err = s.Source.Encoded(c.Drawing()); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	return c.frontEnds(s.Source), nil
}

// defaultSetAside is about √n, and at least 30 where n allows. Weights from a file take their inputs as they are,
// but a new head on a frozen body does not.
func (c *Command) defaultSetAside(available int64) int64 {
	if c.InitIsFile() && (c.Freeze == "" || !c.NewHead) {
		return 0
	}
	n := cmp.Or(c.N, available)
	return max(int64(math.Sqrt(float64(n))), min(30, n/8))
}

// frontEnds are those to choose from.
func (c *Command) frontEnds(source *dataset.Source) []string {
	shape := source.Shape
	_, unsuited := frontend.New(frontend.Scattering, ops.Image(shape.Channels, shape.Height, shape.Width))
	switch {
	case c.Features != autoFeatures && c.Features != noFeatures:
		return []string{c.Features}
	case c.Features == noFeatures || c.Model != linear || c.InitIsFile():
	case !source.IsVector && !source.AsIs && c.Normalize == "unit" && unsuited == nil:
		return []string{frontend.Scattering, frontend.UprightScattering, ""}
	}
	return []string{""}
}

// Outline implements [run.Command].
func (*Command) Outline(*run.Spec, *network.Spec) error { return nil }

// Accept implements [run.Command].
func (c *Command) Accept(s *run.Spec) error {
	nodes := s.Model.Graph().Nodes
	if head := s.Model.Plan().Head(); !plan.Is[ops.Dense](head) || head.ReLU {
		last := nodes[len(nodes)-1]
		return fmt.Errorf("--model ends with %s (%v), and certify needs a dense last layer with no activation; "+
			"end it with `out`, or in PyTorch with nn.Linear", last.Name, last.Op)
	}
	if s.Model.Plan().Head().Frozen {
		return errors.New("--freeze takes in the last layer, which certify must train; leave that out of its patterns")
	}
	return nil
}

// Drawing implements [run.Command]. The set-aside examples are drawn as held-out ones are.
func (c *Command) Drawing() dataset.Options {
	drawing := c.Common.Drawing()
	drawing.Holdout, drawing.CoinFlips = int(c.SetAside), true
	return drawing
}

// Cost implements [run.Command].
func (c *Command) Cost(steps int64, tests int) run.Cost {
	return run.Cost{
		Vectors: 8, Batch: int(c.Batch), Gradients: float64(steps) * float64(c.Batch),
		Evaluations: float64(c.N) + float64(tests),
	}
}

// HasEnded implements [run.Command].
func (c *Command) HasEnded(saved *stored.Saved) bool { return saved.Reached() == c.Steps }

// Report implements [run.Command].
func (*Command) Report(summary *store.Summary) (r run.Report) {
	if accuracy := summary.Last["train_acc"]; accuracy != nil && summary.Last["gen_error"] == nil {
		r.Lines = append(r.Lines, fmt.Sprintf("training accuracy\t%.4f", accuracy))
	}
	r.AddAccuracies(summary.Last)
	r.AddCertificate(summary)
	return r
}
