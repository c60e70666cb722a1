package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"genbound/internal/store"
	"genbound/sgld"
)

// With --speedup K one step stands for K: γ is K times and σ is √K times that of the K-th of them. The temperature, Σγ
// and Σa stay as they were, so the run follows the same diffusion. Settings are written down in the original steps.

const maxSpeedup = 1_000_000

// StandsFor is the number of original steps in each of the run's own.
func (c *Common) StandsFor() int64 { return max(1, c.speedup) }

// WeightsName is the file that keeps the weights of a step taken. It has the step as --save-at counts it, but in a run
// of edition 0.
func (c *Common) WeightsName(step int64, edition int) string {
	if edition > 0 {
		step *= c.StandsFor()
	}
	return store.WeightsNamed(step)
}

// speedUp turns the counts of original steps into those of the run's own.
func (r *Run) speedUp() error {
	t, k := r.Train, r.StandsFor()
	switch {
	case k == 1:
		return nil
	case t.Method != "langevin" || t.rescaled():
		return errors.New("--speedup keeps the diffusion of --method langevin alone, without --nats-per-step; drop it")
	}
	type count struct {
		key   string
		steps int64
	}
	counts := []count{{"lr-every", t.RateDecay.Every}, {"sigma-every", t.SigmaDecay.Every}, {"steps", t.Steps}}
	for _, step := range t.SaveAt {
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
		return fmt.Errorf("--speedup %d does not divide --%s %d; the nearest that the run can follow is --speedup %d", k,
			counts[i].key, counts[i].steps, nearest)
	}

	r.original = r.Values()
	fewer := func(steps int64) int64 { return (steps + k - 1) / k }
	t.Steps, t.EvalEvery, t.LogEvery = t.Steps/k, fewer(t.EvalEvery), fewer(t.LogEvery)
	for i := range t.SaveAt {
		t.SaveAt[i] /= k
	}
	if t.averageFrom > 0 {
		t.average = sgld.MeanFrom(fewer(t.averageFrom))
	} else if t.averageDecay > 0 {
		t.average = sgld.ExponentialAverage(math.Pow(t.averageDecay, float64(k)))
	}
	return nil
}

// asWritten is a setting's text, which for a count of steps is from before [Run.speedUp].
func (r *Run) asWritten(key, text string) string {
	if slices.Contains([]string{"steps", "eval-every", "log-every", "save-at"}, key) {
		return cmp.Or(r.original[key], text)
	}
	return text
}

// RateAt is γ_t.
func (t *Train) RateAt(step int64) float64 {
	return float64(t.StandsFor()) * t.originalRate(step*t.StandsFor())
}

// SigmaAt is σ_t.
func (t *Train) SigmaAt(step int64) float64 {
	return math.Sqrt(float64(t.StandsFor())) * t.originalSigma(step*t.StandsFor())
}
