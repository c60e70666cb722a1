package train

import "math"

// Decay lowers a value in stairs. The zero value leaves it alone.
type Decay struct {
	Factor, Floor float64
	Every         int64
}

// at is max(floor, first·factor^⌊t/every⌋).
func (d Decay) at(first float64, step int64) float64 {
	if d.Every == 0 {
		return first
	}
	return max(d.Floor, first*math.Pow(d.Factor, float64(step/d.Every)))
}

// originalRate is γ_t without a speedup.
func (c *Command) originalRate(step int64) float64 {
	if c.rateFormula != nil {
		return c.rateFormula(float64(step), 0)
	}
	return c.RateDecay.at(c.Rate, step)
}

// originalSigma is σ_t without a speedup.
func (c *Command) originalSigma(step int64) float64 {
	switch {
	case c.sigmaFormula != nil:
		return c.sigmaFormula(float64(step), c.originalRate(step))
	case c.SigmaRatio != 0:
		return c.SigmaRatio * c.originalRate(step)
	case c.Beta != 0:
		return 2 * math.Sqrt(c.originalRate(step)/c.Beta)
	case c.AutoSigma && c.Laplace(): // Lemma 23 needs one σ for all steps
		return c.setting().LeastSigma(c.originalRate(1))
	case c.AutoSigma:
		return c.setting().LeastSigma(c.originalRate(step))
	}
	return c.SigmaDecay.at(c.Sigma, step)
}

func (c *Command) noiseless() bool {
	if c.sigmaFormula != nil {
		return c.SigmaAt(1) == 0
	}
	return !c.AutoSigma && c.Sigma+c.SigmaRatio+c.Beta == 0
}
