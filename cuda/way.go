//go:build gpu

package cuda

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"genbound/internal/plan"
)

// way is one means of running dense layers and convolutions. Each method adds launches to the builder. All ways read
// and write the plan's buffers and the winners alike, so that each layer and direction can have its own.
type way interface {
	// String is the way's name in records, and in GENBOUND_CUDA_KERNELS.
	fmt.Stringer
	forward(b *builder, layer *plan.Layer)
	backward(b *builder, pullback plan.Pullback)
	// norms adds a convolution's terms to the examples' norms.
	norms(b *builder, pair plan.WeightGradient)
	// gradients adds the parts of Σ g_i for some layers. Clipping has scaled δ by then.
	gradients(b *builder, pairs ...plan.WeightGradient)
	// pairs adds a convolution's part of the pairs' products. The same way has taken its norms.
	pairs(b *builder, pair plan.WeightGradient)
}

// noWay stands in while a task awaits its trial.
type noWay struct{}

func (noWay) String() string                             { return "" }
func (noWay) forward(*builder, *plan.Layer)              {}
func (noWay) backward(*builder, plan.Pullback)           {}
func (noWay) norms(b *builder, _ plan.WeightGradient)    { b.addSquares(array{}) }
func (noWay) gradients(*builder, ...plan.WeightGradient) {}
func (noWay) pairs(*builder, plan.WeightGradient)        {}

// parseWay undoes a way's String. It returns nil for any other text.
func parseWay(name string) way {
	for _, w := range []way{plainWay{}, sparseWay{}, headWay{}} {
		if name == w.String() {
			return w
		}
	}
	shape, count, _ := strings.Cut(name, "/")
	slices, _ := strconv.Atoi(count)
	for _, t := range tiles {
		if w := (tileWay{t, max(1, slices)}); shape == t.name && name == w.String() {
			return w
		}
	}
	return nil
}

// Two values of GENBOUND_CUDA_KERNELS that are no way's name for a layer.
const (
	forceProducts = "products" // the plain way
	forceFused    = "fused"    // for each task, the way of our own that should be fastest
)

func forcedWay() (string, error) {
	name := os.Getenv("GENBOUND_CUDA_KERNELS")
	if name == "" || name == forceProducts || parseWay(name) != nil {
		return name, nil
	}
	var shapes []string
	for _, t := range tiles {
		shapes = append(shapes, t.name)
	}
	return "", fmt.Errorf("GENBOUND_CUDA_KERNELS is %q, and must be %s or %s, or a tile: %s", name, forceFused,
		forceProducts, strings.Join(shapes, ", "))
}

// Variants are the values of GENBOUND_CUDA_KERNELS that together reach all of the card's kernels, or the one that is
// set.
func (d *device) Variants() []string {
	if d.forced != "" {
		return []string{d.forced}
	}
	names := []string{forceProducts, forceFused}
	for i, t := range tiles {
		if d.canRun(t) {
			names = append(names, tileWay{t, 1 + i%3}.String())
		}
	}
	return names
}

// Variant is the device as if GENBOUND_CUDA_KERNELS had the given value. It is for the conformance suite, which
// has a better reference than the CPU, so its engines do not check themselves.
func (d *device) Variant(name string) plan.Device {
	held := *d
	held.forced, held.unchecked = name, true
	return &held
}
