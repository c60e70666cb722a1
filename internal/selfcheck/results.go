package selfcheck

import (
	"math"

	"genbound/internal/plan"
)

// The comparison of what a pass gives.

func (c *passCheck) compareResults(got, want *plan.Block) {
	count := c.pass.Count
	for line := range c.pass.Report {
		compare(&c.comparison, "an example's squared gradient norm up to "+c.plan.Weights[line].Layer.Name,
			got.Norms[line*count:][:count], want.Norms[line*count:][:count], 1e-6*want.Stats[0].MaxSquaredNorm)
	}
	if c.pass.Direction != 0 {
		c.comparePairs(got.Norms[c.pass.Report*count:], want.Norms[(c.pass.Report-1)*count:])
	}
	if c.pass.Gradient != 0 {
		onCard, onCPU := c.card.readVector(gradientVector), c.cpu.readVector(gradientVector)
		for _, pair := range c.plan.Weights {
			start, size := pair.Layer.Weight, pair.Layer.ParameterCount()
			compare(&c.comparison, "an entry of the gradient of "+pair.Layer.Name, onCard[start:][:size],
				onCPU[start:][:size], 1e-3*math.Sqrt(want.Stats[0].SquaredMean))
		}
	}
	if c.pass.ToInput {
		compare(&c.comparison, "an entry of the gradient in the pixels", c.readBuffer(c.card, c.plan.InputGradient),
			c.readBuffer(c.cpu, c.plan.InputGradient), 0)
	}
	c.compareStats(&c.pass, got.Stats[0], want.Stats[0])
	// Both have scored the same logits, so not even a tie can part their counts.
	if got, want := got.Stats[0].Correct, want.Stats[0].Correct; got != want && !c.inconclusive {
		c.compareNumber("the number of right answers", got, want, 0)
	}
}

// comparePairs takes the CPU's products behind its squared norms. A product may be near 0, so its error is relative to
// a tenth of the most that it could be.
func (c *passCheck) comparePairs(got, normsAndProducts []float64) {
	norms, want := normsAndProducts[:c.pass.Count], normsAndProducts[c.pass.Count:]
	_, direction, _ := relativeError(c.weights, c.weights, 0)
	for pair := range len(norms) / 2 {
		first, second := math.Sqrt(norms[2*pair]), math.Sqrt(norms[2*pair+1])
		for i, most := range []float64{first * second, first * direction, second * direction} {
			at := pair*plan.PairProducts + i
			c.compareNumber("a product of twins' gradients", got[at], want[at], most/10)
		}
	}
}
