package train

import (
	"fmt"

	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/run"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// What package run asks of a command, beside its loop and its summary.

var _ run.Command = (*Command)(nil)

var objectives = map[string]plan.Loss{
	"cross-entropy": plan.CrossEntropy, "bounded": plan.Bounded, "squared": plan.SquaredError,
}

// Outline implements [run.Command].
func (c *Command) Outline(s *run.Spec, model *network.Spec) error {
	if s.IsNew() && s.Source.IsVector && c.Augment != "" {
		return fmt.Errorf("--augment moves the pixels of pictures, and %s", run.NoPictures(s.Source, "--augment none"))
	}
	model.Loss = objectives[c.Objective]
	model.OneLogit = model.OneLogit && model.Loss != plan.SquaredError
	return nil
}

// Accept implements [run.Command].
func (c *Command) Accept(s *run.Spec) error {
	if err := c.checkNew(); err != nil && s.IsNew() {
		return err
	}
	return c.checkFormulasOnce()
}

// Drawing implements [run.Command].
func (c *Command) Drawing() dataset.Options {
	drawing := c.Common.Drawing()
	drawing.Twins, drawing.CoinFlips = int(c.Twins), c.HasCertificate()
	return drawing
}

// TrainsWithDropout implements [run.Dropping].
func (*Command) TrainsWithDropout() {}

// Prior is the variance of --init prior.
func (c *Command) Prior() float64 { return 1 / (c.WeightDecay * c.Beta) }

// Cost implements [run.Command].
func (c *Command) Cost(steps int64, tests int) run.Cost {
	vectors := 1 + map[string]int64{"momentum": 1, "nesterov": 1, "entropy": 2, "adam": 2}[c.Method]
	if c.Average != "off" {
		vectors += 2
	}
	perStep := int(c.Batch) + c.ProbeCount(tests) + 2*int(min(c.Twins, c.Batch))
	return run.Cost{
		Vectors: vectors, Batch: int(c.Batch), Gradients: float64(steps) * float64(perStep),
		Evaluations: (1 + float64(steps)/float64(c.EvalEvery)) * float64(int(c.N)+tests),
	}
}

// HasEnded implements [run.Command].
func (c *Command) HasEnded(saved *stored.Saved) bool { return saved.Reached() == c.Steps }

// Results are the files that a finished run has beside its weights.
func (c *Command) Results() []string {
	if c.Examples {
		return []string{store.ExamplesFile}
	}
	return nil
}
