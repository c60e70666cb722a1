package store

import (
	"fmt"
	"math"
	"strings"

	"genbound/bounds"
)

// Certificate bounds the true error of the network at one step of one run, with probability at least 1 − δ.
type Certificate struct {
	Value     float64 `json:"value"`
	TestError float64 `json:"test_error"` // as measured
	Step      int64   `json:"step"`
	Delta     float64 `json:"delta"`
	// It is the best of Choices rows or runs, and its settings were among Tries. So it is computed at
	// δ/(Choices·Tries).
	Choices int64 `json:"choices"`
	Tries   int64 `json:"tries"`

	Errors   int     `json:"errors"`
	Examples int     `json:"examples"`
	HeldOut  bool    `json:"held_out"`
	LogRatio *Number `json:"log_ratio,omitempty"` // Λ, unless the examples were held out

	Condition bounds.Condition `json:"condition"`
	Reason    string           `json:"reason,omitempty"`
}

// Paying returns the certificate with its value, at a δ, as the best of so many rows or runs.
func (c Certificate) Paying(delta float64, choices int64) Certificate {
	c.Delta, c.Choices = delta, choices
	if share := delta / float64(c.Tries) / float64(choices); c.HeldOut {
		c.Value = bounds.HoldoutCertificate(c.Errors, c.Examples, share)
	} else {
		c.Value = bounds.Certificate(c.Errors, c.Examples, float64(*c.LogRatio), share)
	}
	return c
}

// Short is the value to four decimals, rounded up so that it stays true.
func (c Certificate) Short() string { return fmt.Sprintf("%.4f", math.Ceil(c.Value*1e4)/1e4) }

// Sentence says what the certificate guarantees of a network, and on what conditions.
func (c Certificate) Sentence(network string) string {
	measured := fmt.Sprintf("its measured test error is %.4f", c.TestError)
	switch {
	case c.Condition == bounds.Unchecked:
		return fmt.Sprintf("The certificate of %s, %s at δ = %g, is not known to be valid: %s. So all that is "+
			"known is that %s.",
			network, c.Short(), c.Delta, c.Reason, measured)
	case c.Condition != bounds.Holds:
		return fmt.Sprintf("There is no valid certificate for %s: %s. So all that is known is that %s.", network,
			c.Reason, measured)
	}
	chance, examples := "1 − δ", "training"
	if c.Delta >= 1e-9 {
		chance = fmt.Sprintf("%.12g", 1-c.Delta)
	}
	if c.HeldOut {
		examples = "held-out"
	}
	var paid []string
	if c.Choices > 1 {
		paid = append(paid, fmt.Sprintf("the best of %d evaluations", c.Choices))
	}
	if c.Tries > 1 {
		paid = append(paid, fmt.Sprintf("%d settings tried", c.Tries))
	}
	conditions := "nothing but the gradients, not even the step, the seed or a setting, was chosen by looking at them"
	if c.HeldOut {
		conditions = "neither the step, the seed nor a setting was chosen by looking at them"
	}
	if paid != nil {
		conditions += fmt.Sprintf(", beyond what it pays δ/%.0f for: %s", float64(c.Choices)*float64(c.Tries),
			strings.Join(paid, ", and "))
	}
	return fmt.Sprintf("With probability at least %s (δ = %g), the true error of %s is at most %s; %s. "+
		"This holds if the %d %s examples are independent draws, and %s.",
		chance, c.Delta, network, c.Short(), measured, c.Examples, examples, conditions)
}
