package robustness

import (
	"math"
	"slices"

	"genbound/graph"
	"genbound/internal/dataset"
)

// Lipschitz is a proven β with |q(x) − q(x′)| ≤ β·‖x − x′‖ for images in [0, 1], from each operation's own bound.
func Lipschitz(model *graph.Model, weights []float32, n dataset.Normalization) float64 {
	beta := 1 / slices.Min(n.Deviation)
	if model.Plan().Outputs() > 1 { // q is the difference of two outputs
		beta *= math.Sqrt2
	}
	return model.Network().Lipschitz(beta, model.Plan(), weights)
}
