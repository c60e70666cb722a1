package robustness

import (
	"math"
	"slices"

	"genbound/internal/dataset"
	"genbound/internal/network"
)

// Lipschitz is a proven β with |q(x) − q(x′)| ≤ β·‖x − x′‖ for images in [0, 1], from each operation's own bound.
func Lipschitz(model *network.Network, weights []float32, n dataset.Normalization) float64 {
	beta := 1 / slices.Min(n.Deviation)
	if model.Plan().Outputs() > 1 { // q is the difference of two outputs
		beta *= math.Sqrt2
	}
	return model.Graph().Lipschitz(beta, weights)
}
