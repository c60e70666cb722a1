package selfcheck

import (
	"math"
	"math/rand/v2"

	"genbound/internal/plan"
)

// The comparison of what a pass gives.

// nudges is how often the weights are moved to see what rounding can do. A single move may by chance do little.
const nudges = 8

// results are what a device gives for a pass.
type results struct {
	stats            plan.Stats
	norms            []float64 // as in [plan.Block]
	gradient, pixels []float32 // the gradients in the weights and in the pixels, if the pass takes them
}

func (c *passCheck) resultsOf(s session, pass plan.Pass) results {
	block := c.runPass(s, pass)
	r := results{stats: block.Stats[0], norms: block.Norms}
	if pass.Gradient != 0 {
		r.gradient = s.readVector(gradientVector)
	}
	if pass.ToInput {
		r.pixels = c.readBuffer(s, c.plan.InputGradient)
	}
	return r
}

// followBackward compares the card's results with those that the CPU takes from the card's activations. The way back
// through a deep network can magnify rounding. So if they differ, the limit widens to what a nudge of the weights by a
// tenth of the tolerance does to the CPU's own results.
func (c *passCheck) followBackward(got results, source *rand.Rand) {
	backward := c.pass
	backward.SkipForward = true
	want, tolerance := c.resultsOf(c.cpu, backward), c.limit
	missed := c.largestError(got, want)
	for i := 0; i < nudges && missed >= c.limit && c.mismatch == nil; i++ {
		nudged := normalValues(source, c.plan.Size, tolerance/10)
		for k, weight := range c.weights {
			nudged[k] = weight * (1 + nudged[k])
		}
		c.cpu.do(func() error { return c.cpu.WriteVector(nudgedVector, nudged) })
		c.followForward() // which also clears the sums of the last way back
		backward.Weights = nudgedVector
		if moved := c.largestError(c.resultsOf(c.cpu, backward), want); moved > c.limit {
			c.limit = moved
		}
	}
	c.inconclusive = c.inconclusive || c.limit > 10*tolerance
	c.compareResults(&c.comparison, got, want)
	// Both have scored the same logits, so not even a tie can part their counts.
	if got, want := got.stats.Correct, want.stats.Correct; got != want && !c.inconclusive {
		c.compareNumber("the number of right answers", got, want, 0)
	}
}

func (c *passCheck) largestError(got, want results) float64 {
	var trial comparison
	c.compareResults(&trial, got, want)
	return trial.largest
}

func (c *passCheck) compareResults(into *comparison, got, want results) {
	count := c.pass.Count
	for line := range c.pass.Report {
		compare(into, "an example's squared gradient norm up to "+c.plan.Weights[line].Layer.Name,
			got.norms[line*count:][:count], want.norms[line*count:][:count], 1e-6*want.stats.MaxSquaredNorm)
	}
	if c.pass.Direction != 0 {
		c.comparePairs(into, got.norms[c.pass.Report*count:], want.norms[(c.pass.Report-1)*count:])
	}
	if c.pass.Gradient != 0 {
		for _, pair := range c.plan.Weights {
			start, size := pair.Layer.Weight, pair.Layer.ParameterCount()
			compare(into, "an entry of the gradient of "+pair.Layer.Name, got.gradient[start:][:size],
				want.gradient[start:][:size], 1e-3*math.Sqrt(want.stats.SquaredMean))
		}
	}
	if c.pass.ToInput {
		compare(into, "an entry of the gradient in the pixels", got.pixels, want.pixels, 0)
	}
	into.compareStats(&c.pass, got.stats, want.stats)
}

// comparePairs takes the CPU's products behind its squared norms. A product may be near 0, so its error is relative to
// a tenth of the most that it could be.
func (c *passCheck) comparePairs(into *comparison, got, normsAndProducts []float64) {
	norms, want := normsAndProducts[:c.pass.Count], normsAndProducts[c.pass.Count:]
	_, direction, _ := relativeError(c.weights, c.weights, 0)
	for pair := range len(norms) / 2 {
		first, second := math.Sqrt(norms[2*pair]), math.Sqrt(norms[2*pair+1])
		for i, most := range []float64{first * second, first * direction, second * direction} {
			at := pair*plan.PairProducts + i
			into.compareNumber("a product of twins' gradients", got[at], want[at], most/10)
		}
	}
}
