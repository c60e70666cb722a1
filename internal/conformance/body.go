package conformance

import (
	"cmp"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/network"
	"genbound/internal/plan"
)

// bodyCase has BatchNorm to fold, and convolutions that a CPU does by Winograd's method: on even and odd sides, with
// each padding, and with and without a bias or a ReLU.
var bodyCase = testCase{
	Spec: spec("conv:16:3:act=none,batchnorm,pool:2:stride=1,res(conv:80:3:pad=1:bias=false:act=none,batchnorm,"+
		"conv:16:3:pad=1:bias=false:act=none),conv:16:3:act=silu,conv:16:3:pad=2,"+
		"conv:16:2:groups=16:bias=false:act=none,batchnorm:affine=false,pool:3,out", 2, 11, 12, 3),
	batch: 3, chunk: 3,
}

// bodyCheck takes examples through a frozen start, which only goes forward, and then through the last layer.
func (c testCase) bodyCheck() (deviceCheck, error) {
	p, err := c.draw(c.batch, 0)
	if err != nil {
		return nil, err
	}
	parts, err := p.model.Freeze(network.FreezeAll, p.weights, true)
	return func(device plan.Device) (string, error) {
		examples, check := p.examples, &comparison{tolerance: stepTolerance}
		var outputs []float64
		var failure error
		for _, part := range []*network.Network{parts.Body, parts.Rest} {
			r := newRig(device, part.Plan(), c.chunk)
			pass := &plan.Pass{Weights: r.vector(r.plan.Flatten(p.weights)),
				Batch: plan.Batch{Set: r.upload(examples), Count: c.batch}}
			r.run(&plan.Script{Actions: []plan.Action{pass}}, 1, nil)
			outputs = r.readBuffer(r.plan.Logits, c.batch)
			examples.Images = imagesOf(outputs, c.batch, r.plan.Buffers[r.plan.Logits].AsImage().Dims())
			_, err := r.finish("", nil)
			failure = cmp.Or(failure, err)
		}
		for i, result := range p.results {
			check.compare("logits", outputs[i*c.Classes:][:c.Classes], result.Logits)
		}
		outcome, verdict := check.outcome()
		return outcome, cmp.Or(failure, verdict)
	}, err
}

func imagesOf(values []float64, count int, dims []int) *tensor.Dense {
	narrow := make([]float32, len(values))
	for i, value := range values {
		narrow[i] = float32(value)
	}
	return tensor.New(tensor.WithShape(slices.Concat([]int{count}, dims)...), tensor.WithBacking(narrow))
}
