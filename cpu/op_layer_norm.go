package cpu

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// To the kernel, each of the input's values is a channel, and they are one group.
func init() {
	operations.Add(ops.LayerNorm{}, func(e *engine, layer *plan.Layer) kernel {
		return e.newNorm(layer, ops.Vector(layer.In.Size()), 1, layer.Op.(ops.LayerNorm).Epsilon)
	})
}
