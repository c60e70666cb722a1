//go:build gpu

package cuda

import (
	"cmp"
	"slices"
)

// servedBy reports whether a way, which may be nil, can do the task on the device.
func (t task) servedBy(w way, d *device) bool {
	if tiled, isTile := w.(tileWay); isTile {
		return t.extents != nil && d.canRun(tiled.tile) && tiled.slices <= t.maxSlices &&
			(tiled.forWeights && t.isGradient || tiled.forActivations && !t.isGradient) &&
			(tiled.teams == 1 || !t.wholeDepth)
	}
	return w != nil && (w == plainWay{} || w == t.other)
}

// rivals are the ways that are worth timing against the plain one, the most promising first.
func (t task) rivals(d *device) (ways []way) {
	const slicingsPerTile = 3
	const maxSlowdown = 3 // relative to the best estimate
	estimate := func(w tileWay) float64 {
		return w.estimate(t.extents, d.multiprocessors) + t.slicingCost*float64(flag(w.slices > 1))
	}
	byEstimate := func(v, w tileWay) int { return cmp.Compare(estimate(v), estimate(w)) }
	var tiled []tileWay
	deepest := deepestOf(t.extents)
	for _, shape := range tiles {
		var own []tileWay
		for _, count := range []int{1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 33, 44, 66} {
			if w := (tileWay{shape, count}); t.servedBy(w, d) &&
				(count == 1 || w.sliceDepth(deepest) < own[len(own)-1].sliceDepth(deepest)) {
				own = append(own, w)
			}
		}
		slices.SortStableFunc(own, byEstimate)
		tiled = append(tiled, own[:min(len(own), slicingsPerTile)]...)
	}
	slices.SortStableFunc(tiled, byEstimate)
	better := 0 // than the other way
	for _, w := range tiled {
		if estimate(w) <= maxSlowdown*estimate(tiled[0]) {
			ways, better = append(ways, w), better+int(flag(estimate(w) < t.otherCost))
		}
	}
	if t.other != nil {
		ways = slices.Insert(ways, better, t.other)
	}
	return ways
}

// forcedTo is the way that a value of GENBOUND_CUDA_KERNELS asks for, or the nearest that serves.
func (t task) forcedTo(name string, d *device) way {
	wanted := parseWay(name)
	if tiled, isTile := wanted.(tileWay); isTile {
		wanted = tileWay{tiled.tile, min(tiled.slices, t.maxSlices)}
	}
	ways := []way{wanted, t.other, plainWay{}}
	switch name {
	case forceProducts:
		return plainWay{}
	case forceFused:
		ways = append(t.rivals(d), plainWay{})
	}
	return ways[slices.IndexFunc(ways, func(w way) bool { return t.servedBy(w, d) })]
}

// extent is the size of a product, and how many of that size run side by side.
type extent struct{ rows, columns, depth, copies int }

func deepestOf(extents []extent) (deepest int) {
	for _, e := range extents {
		deepest = max(deepest, e.depth)
	}
	return deepest
}

// estimate is roughly the microseconds that products take on an H200. It only orders the candidates and leaves the
// hopeless ones out.
func (w tileWay) estimate(extents []extent, multiprocessors int) float64 {
	step, sliceDepth := 0.25+float64(w.down*w.across*w.depth)/220e3, w.sliceDepth(deepestOf(extents))
	var blocks, steps, partialSums int
	for _, e := range extents {
		count, own := e.copies*ceilDiv(e.rows, w.down)*ceilDiv(e.columns, w.across), ceilDiv(e.depth, sliceDepth)
		blocks, steps, partialSums = blocks+count*own, steps+count*(ceilDiv(e.depth, w.depth)+2*own),
			partialSums+e.rows*e.columns*(own-1)
	}
	waves := float64(steps) / float64(blocks) * float64(ceilDiv(blocks, multiprocessors))
	return step*max(waves, float64(sliceDepth/w.depth+2)) + float64(partialSums)/4e5
}
