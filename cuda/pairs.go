//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/internal/plan"
)

// pairsArguments is Pairs in kernels/pairs.cu.
type pairsArguments struct {
	clock, products, x, delta  cu.DevicePtr
	reportedPerStep            int64
	units, hasBias, accumulate int32
	filter                     slide
}

func (b *builder) Pairs(offset int, _ plan.Chunk) {
	b.products = b.reported.device + cu.DevicePtr(offset*doubleBytes)
	for _, pair := range b.plan.Weights {
		operations.Of(pair.Layer).(weightKernel).pairs(b, pair)
		b.hasProducts = true
	}
}

func (b *builder) describePairs(pair plan.WeightGradient) pairsArguments {
	return pairsArguments{
		clock: b.clock.device, products: b.products, x: b.buffers[pair.Layer.Input()], delta: b.buffers[pair.Delta],
		reportedPerStep: int64(b.script.Reported()), units: int32(pair.Layer.Out.Channels()),
		hasBias: flag(pair.Layer.HasBias()), accumulate: flag(b.hasProducts),
	}
}

// direction points into the vector along which the products are taken.
func (b *builder) direction(offset int) cu.DevicePtr { return b.within(b.Direction, offset) }

// ownPairs takes the products of some examples whose own gradients are at hand.
func (b *builder) ownPairs(pair plan.WeightGradient, s strip, gradients array) {
	p := b.describePairs(pair)
	p.products += cu.DevicePtr(s.first / 2 * plan.PairProducts * doubleBytes)
	p.delta, p.units = gradients.values, int32(pair.Layer.ParameterCount())
	b.launch("own_pairs", blocks(s.rows/2), int(gradients.stride), b.direction(pair.Layer.Weight), p)
}
