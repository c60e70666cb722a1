package certify

import (
	"context"
	"errors"
	"math"

	"genbound/bounds"
	"genbound/cpu"
	"genbound/internal/dataset"
	"genbound/internal/frontend"
	"genbound/internal/plan"
	"genbound/internal/run"
	"genbound/internal/stored"
)

// A front end is tried on so many examples, for so many steps.
const (
	pilotExamples = 2000
	pilotSteps    = 400
)

// Choose implements [run.Adapter]. It takes the front end with the least certificate in a short run on some of the
// examples, or the one that the run in its folder began with. The choice is paid for, so it may look at any example.
func (c *Command) Choose(ctx context.Context, s *run.Spec) (*run.Spec, error) {
	if saved, _ := stored.ReadIfAny(c.Out); saved != nil {
		for _, choice := range s.Choices {
			if choice.FrontEnd == saved.Summary.Data.Features {
				return choice, nil
			}
		}
	}
	drawing := c.Drawing()
	drawing.N = min(drawing.N, pilotExamples)
	var best *run.Spec
	least := math.Inf(1)
	for _, choice := range s.Choices {
		data, err := s.Source.Prepare(drawing)
		if err != nil {
			return nil, err
		}
		certificate, err := c.pilot(ctx, choice, data)
		if err != nil {
			return nil, err
		}
		if certificate < least {
			best, least = choice, certificate
		}
	}
	return best, nil
}

// pilot runs on the CPU, so that the choice is the same whatever the run's device.
func (c *Command) pilot(ctx context.Context, s *run.Spec, data *dataset.Prepared) (certificate float64, err error) {
	for _, examples := range []*plan.Examples{&data.Train, &data.Holdout} {
		if s.FrontEnd != "" && len(examples.Labels) > 0 {
			if examples.Images, err = frontend.Compute(ctx, s.FrontEnd, examples.Images, nil); err != nil {
				return 0, err
			}
		}
	}
	_, head, err := centre(s, data.Holdout, data.Train)
	if err != nil {
		return 0, err
	}
	device, err := cpu.New(int(c.Threads))
	if err != nil {
		return 0, err
	}
	n := len(data.Train.Labels)
	path := Path{Steps: pilotSteps, Batch: min(n, 128), Seed: uint64(c.Seed), Head: head}
	p, err := NewPlanner(device, s.Model, s.Model.Zero(), data.Train, path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	for p.Step < path.Steps {
		if err := errors.Join(context.Cause(ctx), p.Advance(path.Steps, func() error { return nil })); err != nil {
			return 0, err
		}
	}
	guesses, err := p.Guess(data.Train)
	nats := p.LogRatio + float64(p.Learned())*math.Log(scaleChoices)
	return bounds.Certificate(n-countEqual(guesses, data.Train.Labels), n, nats, bounds.DefaultDelta), err
}

func countEqual(guesses, labels []int32) (count int) {
	for i, guess := range guesses {
		if guess == labels[i] {
			count++
		}
	}
	return count
}
