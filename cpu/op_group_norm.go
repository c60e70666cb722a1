package cpu

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

func init() {
	operations.Add(ops.GroupNorm{}, func(e *engine, layer *plan.Layer) kernel {
		op := layer.Op.(ops.GroupNorm)
		return e.newNorm(layer, layer.In, op.Groups, op.Epsilon)
	})
}
