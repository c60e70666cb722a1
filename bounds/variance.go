package bounds

import "math"

var varianceBound = &Bound{
	Name: "variance bound", Source: "ours, after Negrea et al., NeurIPS 2019", Column: "bound_variance",
	Sums:  []Sum{{Name: "variance_sum", Term: Setting.varianceTerm}},
	Value: Setting.Variance,
}

// Variance is √(Σ a·b·V / (2n(b−1)²)). It holds for any batch size and step size. For b = 1 the terms are
// a·g_e/(2n), and Laplace noise doubles them.
func (s Setting) Variance(sums Totals) float64 { return math.Sqrt(sums["variance_sum"]) }

func (s Setting) varianceTerm(step Step) float64 {
	n, b := float64(s.N), float64(s.Batch)
	if s.Batch == 1 {
		return s.divergence() * step.a() * step.TrainSqMean / (2 * n)
	}
	return s.divergence() * step.a() * b * step.Variance / (2 * n * (b - 1) * (b - 1))
}
