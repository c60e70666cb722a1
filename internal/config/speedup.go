package config

import (
	"cmp"
	"slices"
)

// With --speedup K one step stands for K. Settings are written down in the original steps.

// StandsFor is the number of original steps in each of the run's own.
func (c *Common) StandsFor() int64 { return max(1, c.Speedup) }

// OwnSteps is a number of original steps in the run's own, rounded up.
func (c *Common) OwnSteps(original int64) int64 {
	return (original + c.StandsFor() - 1) / c.StandsFor()
}

// speedUp turns the counts of original steps into those of the run's own.
func (s *Settings) speedUp() {
	if s.StandsFor() == 1 {
		return
	}
	s.original = s.Values()
	s.Steps, s.EvalEvery, s.LogEvery = s.OwnSteps(s.Steps), s.OwnSteps(s.EvalEvery), s.OwnSteps(s.LogEvery)
	for i, step := range s.SaveAt {
		s.SaveAt[i] = s.OwnSteps(step)
	}
}

// asWritten is a setting's text, which for a count of steps is from before [Settings.speedUp].
func (c *Common) asWritten(key, text string) string {
	if slices.Contains([]string{"steps", "eval-every", "log-every", "save-at"}, key) {
		return cmp.Or(c.original[key], text)
	}
	return text
}
