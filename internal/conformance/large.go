package conformance

import (
	"genbound/internal/plan"
)

// largeCases sum over so many positions that the order and the rounding of the additions show. Their pixels are all
// positive and their δ is the same everywhere, so nothing cancels and all errors can point one way.
func largeCases() (cases []testCase) {
	for _, s := range []struct {
		layers         string
		channels, side int
	}{
		{"conv:4:3:pad=1:act=none,avgpool:all", 3, 224},
		{"conv:4:1:act=none,pool:2,avgpool:all", 4, 224},
		{"conv:2:1:act=none,pool:2,avgpool:all", 1, 128}, // the most windows that a GPU's sparse way takes
	} {
		cases = append(cases, testCase{Spec: spec(s.layers, s.channels, s.side, s.side, 2), batch: 2, chunk: 2,
			inputs: brightInputs})
	}
	return cases
}

// normCheck compares the squared norm of the first layer alone, since that of the last would hide its error.
func (c testCase) normCheck() (deviceCheck, error) {
	p, err := c.draw(c.batch, 0)
	return func(device plan.Device) (string, error) {
		r := newRig(device, p.model.Plan(), c.chunk)
		block := r.run(&plan.Script{Actions: []plan.Action{&plan.Pass{
			Weights: r.vector(r.plan.Flatten(p.weights)),
			Batch:   plan.Batch{Set: r.upload(p.examples), Count: c.batch},
			Wanted:  plan.Wanted{Norms: true, Report: len(r.plan.Weights)},
		}}}, 1, nil)
		check := &comparison{tolerance: largeNormTolerance}
		for i, result := range p.results {
			check.compareNumber("the convolution's squared norm", block.Norms[i],
				layerNorms(r.plan, result.Gradient)[0])
		}
		return r.finish(check.outcome())
	}, err
}
