// Package bounds turns a run's per-step gradient figures, or given constants, into bounds on the
// expected generalization error of a loss in [0, 1]. Theorems are those of Li, Luo and Qiao, "On
// Generalization Error Bounds of Noisy Gradient Methods for Non-Convex Learning" (ICLR 2020). It also has the
// certificates, which bound the true error of one run's network.
//
// Throughout, a step adds noise of variance σ²/2 to each weight, a = γ²/σ², and r = 2γL/σ for a
// bound L on the norm of one example's gradient.
package bounds

// Setting is what the bounds need to know of a run as a whole.
type Setting struct {
	N, Batch int
	Clip     float64 // C_L, or 0 without clipping
	Relaxed  bool    // Theorem 11 with 84.4 and r ≤ 1, not 8.12 and r ≤ 0.1

	Laplace bool // the noise is Laplace of scale σ/2, not Gaussian
	// For Laplace noise with mini-batches: the number of weights d, and the first step's σ.
	Weights int
	Sigma   float64

	Twins     int  // the pairs that the run tracks
	Rescaled  bool // each ḡ is rescaled to a given norm, which no bound on the expected gap allows for
	Noiseless bool // σ = 0 from the first step on, which makes every bound infinite
}

// Step is what the bounds need to know of one step. Means of ‖g_i‖² are taken after clipping.
type Step struct {
	Rate, Sigma float64 // γ, σ
	GradSqMean  float64 // g_e, for the paper's bound
	TrainSqMean float64 // the same over training examples, for the others; differs only for a probe of test examples
	Variance    float64 // V: the batch's mean ‖g_i‖² minus ‖ḡ‖²
	MaxNorm     float64 // the largest ‖g_i‖ seen, before clipping
	SawAll      bool    // MaxNorm is over all n training examples

	// Of a run with twins: see [Pairs.Observe]. The squares are means over the pairs, of what gives each bound.
	TwinMean, TwinCost, TwinSquare, TwinCostSquare float64
}

// A is γ²/σ². Without noise it is infinite, unless the step does not move either.
func A(rate, sigma float64) float64 { return perNoise(rate, sigma) * perNoise(rate, sigma) }

// perNoise is γ/σ. A schedule that dies away may reach σ = 0 while γ is still above 0, but by then γ is far
// below the least float32, which is what the devices step by.
func perNoise(rate, sigma float64) float64 {
	if sigma == 0 && float32(rate) == 0 {
		return 0
	}
	return rate / sigma
}

func (step Step) a() float64 { return A(step.Rate, step.Sigma) }

// divergence is the most KL that a shift δ of the noise causes, in units of ‖δ‖²/σ².
func (s Setting) divergence() float64 {
	if s.Laplace {
		return 2
	}
	return 1
}

func (s Setting) clipped(norm float64) float64 {
	if s.Clip > 0 {
		return min(norm, s.Clip)
	}
	return norm
}

// ratio is r = 2γL/σ. A step that no gradient moves has r = 0 whatever its noise.
func ratio(step Step, norm float64) float64 {
	if perNoise(step.Rate, step.Sigma) == 0 || norm == 0 {
		return 0
	}
	return 2 * step.Rate * norm / step.Sigma
}
