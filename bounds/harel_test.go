package bounds

import (
	"math"
	"testing"

	"genbound/internal/expect"
)

func TestInverseKL(t *testing.T) {
	expect.Near(t, "kl⁻¹(0, 0.01)", inverseKL(0, 0.01), 0.009950166, 1e-7)
	expect.Near(t, "kl⁻¹(0.01, 0.001)", inverseKL(0.01, 0.001), 0.015123046, 1e-7)
	expect.Equal(t, "at the ends", []float64{inverseKL(1, 0.1), inverseKL(0.3, 1e200)}, []float64{1, 1})
}

func TestHarel(t *testing.T) {
	given := map[string]float64{"n": 10000, "beta": 100, "train-error": 0, "initial-loss": 0.7}
	r := NewConstants(given).Evaluate(harelBound)
	expect.Near(t, "without errors it is 1 − e^−c", r.Value, -math.Expm1(-(70+math.Log(4000))/10000), 1e-12)
	expect.Equal(t, "standing", r.Condition, Unchecked)

	given["train-error"], given["delta"], given["steps"] = 0.1, 0.01, 5
	r = NewConstants(given).Evaluate(harelBound)
	kl := 0.1*math.Log(0.1/r.Value) + 0.9*math.Log(0.9/(1-r.Value))
	expect.Near(t, "the divergence that it reaches", kl, (70+math.Log(20000))/10000, 1e-12)
	expect.Equal(t, "above the training error, and not for steps", []any{r.Value > 0.1, r.Condition},
		[]any{true, Violated})
}
