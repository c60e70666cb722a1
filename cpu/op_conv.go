package cpu

// #include "jobs.h"
import "C"

import (
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// A convolution has two kernels, in conv_direct.go and conv_winners.go.
func init() {
	operations.Add(ops.Conv{}, func(e *engine, layer *plan.Layer) kernel {
		if convolvesDirectly(layer) {
			return e.newDirectConv(layer)
		}
		return e.newWinnersConv(layer)
	})
}

// convolvesDirectly tells a convolution with no pool's winners to go by. Where a filter has only a few places, or
// leaves most of its input's border out, the kernels over winners waste less.
func convolvesDirectly(layer *plan.Layer) bool {
	if !plan.Is[ops.Conv](layer) || layer.MaxPools() {
		return false
	}
	outputs, stride := layer.Out.Positions(), layer.Filter().Stride
	return outputs >= C.TILE_ROWS && 4*outputs*stride*stride >= layer.In.Positions()
}
