//go:build gpu

package cuda

import (
	"math"
	"slices"

	"gorgonia.org/cu"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// The twins of the structs in kernels/norms.cu.
type (
	array struct {
		values                                   cu.DevicePtr
		stride, size, run, gap, width, isSquared int32
	}
	term struct {
		delta, x     array
		bias, report int32
	}
	normsArguments struct {
		terms                                  [maxTerms]term
		scaled                                 [maxScaled]array
		norms, reported, scores, clock, halted cu.DevicePtr
		clip, largest                          float64
		reportedPerStep                        int64
		termCount, scaledCount, accumulate     int32
	}
)

const (
	maxTerms  = 24
	maxScaled = 16
	noReport  = -1
)

// whole is all of each example's values in an array.
func whole(values cu.DevicePtr, size int) array {
	return array{values: values, stride: int32(size), size: int32(size), width: int32(packWidth(size))}
}

// scaleWhenClipping notes that clipping must scale a layer's δ. Branches may share one.
func (b *builder) scaleWhenClipping(pair plan.WeightGradient) {
	if delta := whole(b.buffers[pair.Delta], pair.Layer.Out.Size()); !slices.Contains(b.scaled, delta) {
		b.scaled = append(b.scaled, delta)
	}
}

// addSquares adds the squares of an array to the examples' norms.
func (b *builder) addSquares(a array) {
	b.terms = append(b.terms, term{delta: a, bias: 1, report: noReport})
}

// addSum adds values that are squares already.
func (b *builder) addSum(squares cu.DevicePtr, size int) {
	a := whole(squares, size)
	a.isSquared = 1
	b.addSquares(a)
}

// addOuterProductNorms is for a layer in which each unit sees one patch, so that an example's squared norm is
//
//	Σ over positions of ‖δ there‖²·(‖the patch there‖² + 1)
//
// with the 1 for the bias. A dense layer has one position.
func (b *builder) addOuterProductNorms(pair plan.WeightGradient) {
	layer := pair.Layer
	x, delta, units := b.inputs(layer), b.anyDeltas(pair), layer.Out.Channels()
	run, gap, width := layer.FanIn(), 0, packWidth(layer.FanIn())
	if plan.Is[ops.Conv](layer) {
		run, width = layer.Filter().Size*layer.In.Channels(), packWidth(layer.In.Channels())
		gap = bordered(layer).Width()*layer.In.Channels() - run
	}
	for position, corner := range x.corners {
		b.terms = append(b.terms, term{
			delta: array{values: after(delta.base, int(delta.corners[position])), stride: int32(delta.step),
				size: int32(units), width: int32(packWidth(units))},
			x: array{after(x.base, int(corner)), int32(x.step), int32(layer.FanIn()), int32(run), int32(gap),
				int32(width), 0},
			bias: flag(layer.HasBias()), report: noReport,
		})
	}
}

// totalNorms sums the terms, and then clips.
func (b *builder) totalNorms() {
	b.launchQueued()
	terms, scaled := b.terms, b.scaled
	if b.Clip == 0 || b.Gradient == 0 {
		scaled = nil
	}
	for launches := 0; len(terms)+len(scaled) > 0; launches++ {
		n := normsArguments{
			norms: b.norms, reported: b.reported.device, scores: b.scores, clock: b.clock.device, halted: b.halted,
			clip: b.Clip, largest: math.Inf(1), reportedPerStep: int64(b.script.Reported()),
			accumulate: flag(launches > 0),
		}
		if safe := math.MaxFloat32 / float64(b.Count); b.Clip == 0 || b.Clip > safe {
			n.largest = safe * safe
		}
		n.termCount = int32(copy(n.terms[:], terms))
		if terms = terms[n.termCount:]; len(terms) == 0 {
			n.scaledCount = int32(copy(n.scaled[:], scaled))
			scaled = scaled[n.scaledCount:]
		}
		b.launch("example_norms", blocks(b.Rows), n)
	}
}
