package train

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/sgld"
)

// With --speedup K one step stands for K: γ is K times and σ is √K times that of the K-th of them. The temperature, Σγ
// and Σa stay as they were, so the run follows the same diffusion.

const maxSpeedup = 1_000_000

// speedUp checks that the run can follow its speedup, and adapts its average. Package config adapts the other counts.
func (c *Command) speedUp() error {
	k := c.StandsFor()
	switch {
	case k == 1:
		return nil
	case c.Method != "langevin" || c.rescaled():
		return errors.New("--speedup keeps the diffusion of --method langevin alone, without --nats-per-step; drop it")
	}
	type count struct {
		key   string
		steps int64
	}
	counts := []count{{"lr-every", c.RateDecay.Every}, {"sigma-every", c.SigmaDecay.Every}, {"steps", c.Steps}}
	for _, step := range c.SaveAt {
		counts = append(counts, count{"save-at", step})
	}
	misfit := func(k int64) int { return slices.IndexFunc(counts, func(c count) bool { return c.steps%k != 0 }) }
	if i := misfit(k); i >= 0 {
		nearest := k
		for away := int64(1); misfit(nearest) >= 0; away++ {
			if nearest = k - away; misfit(nearest) >= 0 {
				nearest = k + away
			}
		}
		return fmt.Errorf("--speedup %d does not divide --%s %d; the nearest that the run can follow is --speedup %d",
			k, counts[i].key, counts[i].steps, nearest)
	}

	if c.averageFrom > 0 {
		c.average = sgld.MeanFrom(c.OwnSteps(c.averageFrom))
	} else if c.averageDecay > 0 {
		c.average = sgld.ExponentialAverage(math.Pow(c.averageDecay, float64(k)))
	}
	return nil
}

// RateAt is γ_t.
func (c *Command) RateAt(step int64) float64 {
	return float64(c.StandsFor()) * c.originalRate(step*c.StandsFor())
}

// SigmaAt is σ_t.
func (c *Command) SigmaAt(step int64) float64 {
	return math.Sqrt(float64(c.StandsFor())) * c.originalSigma(step*c.StandsFor())
}
