//go:build gpu

package cuda

import (
	"fmt"
	"slices"

	"gorgonia.org/cu"
)

// tile is a shape in which the tensor-core product is built: see kernels/tiles_mma.cu.
type tile struct {
	name                string
	down, across, depth int
	teams, stages       int
	// What it has kernels for.
	forActivations, forWeights bool
}

var tiles = []tile{
	{"16x16", 16, 16, 128, 8, 4, true, false},
	{"32x32", 32, 32, 64, 4, 4, true, false},
	{"32x64", 32, 64, 64, 4, 4, true, false},
	{"64x64", 64, 64, 32, 2, 4, true, true},
	{"128x64", 128, 64, 32, 1, 3, true, true},
	{"64x128", 64, 128, 32, 1, 3, true, true},
	{"256x16", 256, 16, 16, 1, 4, true, false},
	{"128x32", 128, 32, 32, 1, 3, true, false},
	{"16x256", 16, 256, 16, 1, 4, false, true},
	{"32x128", 32, 128, 32, 1, 3, false, true},
}

// direction says how a product's operands lie in memory, and so which of a tile's kernels can read them.
type direction string

const (
	forward   direction = "forward"   // both along the depth
	backward  direction = "backward"  // a along the depth, and b along its columns
	gradient  direction = "gradient"  // a along its rows, and b along its columns
	scattered direction = "scattered" // anyhow, at a quarter of the width
)

// unless is the direction, or scattered if the operands are not aligned.
func (d direction) unless(unaligned bool) direction {
	if unaligned {
		return scattered
	}
	return d
}

// sharedBytes is what a block needs: the stages of its operands, or at the end its results.
func (t tile) sharedBytes(d direction) int {
	stage := func(outer int, alongOuter bool) int {
		if alongOuter {
			return t.depth * (outer + 8)
		}
		return outer * (t.depth + 4)
	}
	a, b := t.stages*stage(t.down, d == gradient), t.stages*stage(t.across, d == gradient || d == backward)
	return valueBytes * max(a+b, t.teams*t.down*(t.across+8))
}

func (d *device) canRun(t tile) bool {
	bytes := max(t.sharedBytes(forward), t.sharedBytes(backward), t.sharedBytes(gradient))
	return d.capability >= oldestWithTF32 && bytes <= d.sharedBytes
}

// The twins of the structs in kernels/tiles.cu.
type (
	operand struct{ base, outer, depth cu.DevicePtr }
	product struct {
		a, b                                          operand
		outlet                                        outlet
		bias, biasGradient, winners, positions, norms cu.DevicePtr
		rows, columns, depth                          int32
		taps, windows                                 int32
		firstBlock, tilesDown, tilesAcross            int32
		sliceDepth, sliceStride                       int32
		exampleDepth, _                               int32
	}
	products struct {
		of       [maxProducts]product
		count, _ int32
	}
)

const maxProducts = 8

// cover sets how many tiles a product has, and returns their number.
func (p *product) cover(t tile) int {
	p.taps = max(1, p.taps)
	p.tilesDown = int32(ceilDiv(int(p.rows), t.down/int(p.taps)))
	p.tilesAcross = int32(ceilDiv(int(p.columns+flag(p.biasGradient != null)), t.across))
	return int(p.tilesDown * p.tilesAcross)
}

// launchProducts runs independent products in as few launches as it can.
func (b *builder) launchProducts(t tile, d direction, list ...product) {
	passes := 3
	if b.device.tf32 {
		passes = 1
	}
	for some := range slices.Chunk(list, maxProducts) {
		all, g := products{count: int32(len(some))}, grid{y: 1, sharedBytes: t.sharedBytes(d)}
		for i, p := range some {
			p.firstBlock = int32(g.x)
			if p.sliceDepth == 0 {
				p.sliceDepth = p.depth
			}
			g.x += p.cover(t) * p.sliceCount()
			all.of[i] = p
		}
		b.launch(fmt.Sprintf("tile_%s_%s_%d", t.name, d, passes), g, all)
	}
}
