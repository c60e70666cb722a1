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

func (b *builder) Pairs(offset int, chunk plan.Chunk) {
	for i, pair := range b.plan.Weights {
		layer, units := pair.Layer, pair.Layer.Out.Channels
		direction := after(b.vectors[chunk.Direction], layer.Weight)
		p := pairsArguments{
			clock: b.clock.device, products: b.reported.device + cu.DevicePtr(offset*doubleBytes),
			x: b.buffers[pair.X], delta: b.buffers[pair.Delta], reportedPerStep: int64(b.script.Reported()),
			units: int32(units), hasBias: flag(layer.Bias != plan.NoBias), accumulate: flag(i > 0),
		}
		if layer.Kind == plan.Norm {
			own := b.normSums(layer, pair.Delta)
			p.delta, p.units = own.values, own.size
			b.launch("own_pairs", blocks(b.Rows/2), int(own.stride), direction, p)
			continue
		}
		if layer.Kind == plan.Conv {
			p.filter = newSlide(b.Rows, layer.In, layer.Filter, layer.Responses())
			b.launch("conv_pairs", blocks(b.Rows/2), b.winners[layer], layer.Out.Positions(), direction, p)
			continue
		}
		p.filter.channels = int32(layer.FanIn())
		applied := b.scratch(scratchKey{name: "direction applied"}, b.Rows*units)
		b.multiply(driver.Product{
			Rows: b.Rows, Columns: units, Depth: layer.FanIn(), A: plain(p.x), B: transposed(direction), C: applied,
		})
		bias := null
		if layer.Bias != plan.NoBias {
			bias = after(b.vectors[chunk.Direction], layer.Bias)
		}
		b.launch("dense_pairs", blocks(b.Rows/2), applied, bias, p)
	}
}
