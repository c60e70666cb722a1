//go:build gpu

package cuda

import (
	"gorgonia.org/cu"

	"genbound/cuda/internal/driver"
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
		switch layer := pair.Layer; {
		case layer.Kind == plan.Norm:
			b.ownPairs(pair, b.allRows(), b.normSums(layer, pair.Delta))
		case layer.Kind == plan.Dense:
			b.densePairs(pair)
		case isGrouped(layer):
			plainWay{}.pairs(b, pair)
		default:
			b.choose(b.weightsTask(pair)).pairs(b, pair)
		}
		b.hasProducts = true
	}
}

func (b *builder) describePairs(pair plan.WeightGradient) pairsArguments {
	return pairsArguments{
		clock: b.clock.device, products: b.products, x: b.buffers[pair.X], delta: b.buffers[pair.Delta],
		reportedPerStep: int64(b.script.Reported()), units: int32(pair.Layer.Out.Channels),
		hasBias: flag(pair.Layer.Bias != plan.NoBias), accumulate: flag(b.hasProducts),
	}
}

// direction points into the vector along which the products are taken. It is null for [plan.NoBias].
func (b *builder) direction(offset int) cu.DevicePtr {
	if offset == plan.NoBias {
		return null
	}
	return after(b.vectors[b.Direction], offset)
}

func (b *builder) densePairs(pair plan.WeightGradient) {
	layer, p := pair.Layer, b.describePairs(pair)
	p.filter.channels = int32(layer.FanIn())
	applied := b.scratch(scratchKey{name: "direction applied"}, b.Rows*layer.Out.Channels)
	b.multiply(driver.Product{
		Rows: b.Rows, Columns: layer.Out.Channels, Depth: layer.FanIn(),
		A: plain(p.x), B: transposed(b.direction(layer.Weight)), C: applied,
	})
	b.launch("dense_pairs", blocks(b.Rows/2), applied, b.direction(layer.Bias), p)
}

// ownPairs takes the products of some examples whose own gradients are at hand.
func (b *builder) ownPairs(pair plan.WeightGradient, s strip, gradients array) {
	p := b.describePairs(pair)
	p.products += cu.DevicePtr(s.first / 2 * plan.PairProducts * doubleBytes)
	p.delta, p.units = gradients.values, int32(pair.Layer.ParameterCount())
	b.launch("own_pairs", blocks(s.rows/2), int(gradients.stride), b.direction(pair.Layer.Weight), p)
}
