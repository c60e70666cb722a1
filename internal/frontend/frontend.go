// Package frontend has the fixed front ends, which make each image a vector. Package features is its public face.
package frontend

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"gorgonia.org/tensor"

	"genbound/internal/onnx"
	"genbound/internal/ops"
)

// FrontEnd is one for images of some shape, whose pixels go from 0 to 1.
type FrontEnd interface {
	// Groups are the lengths of the runs of its vector in which the values are of one kind.
	Groups() []int
	// Export adds it to a file, and returns its vector.
	Export(w *onnx.Writer, images onnx.Value) onnx.Value
	// newWorker returns a function for one goroutine. It takes some images one after another, and may overwrite them.
	newWorker() func(vectors []float32, images []float64)
}

// The front ends.
const (
	Orientations      = "orientations"
	Upright           = "upright"
	Scattering        = "scattering"
	UprightScattering = "upright-scattering"
)

// Names are those of all front ends.
func Names() []string { return []string{Orientations, Upright, Scattering, UprightScattering} }

// New returns a front end for images of a shape.
func New(name string, image ops.Shape) (FrontEnd, error) {
	switch sides := []int{image.Height(), image.Width()}; {
	case !slices.Contains(Names(), name):
		return nil, fmt.Errorf("the front end must be %s, not %q", strings.Join(Names(), " or "), name)
	case image.Channels() < 1 || slices.Max(sides) < 3 || slices.Min(sides) < 1:
		return nil, fmt.Errorf("an edge takes 3 pixels in a line, and the images are %v", image)
	}
	var front FrontEnd = edges{image}
	if name == Scattering || name == UprightScattering {
		front = newScattering(image)
	}
	if name == Upright || name == UprightScattering {
		front = upright{front, image}
	}
	return front, nil
}

// Size is the length of a front end's vector.
func Size(front FrontEnd) (size int) {
	for _, group := range front.Groups() {
		size += group
	}
	return size
}

// together is how many images a worker takes at once, which fills the widest vectors.
const together = 16

// Compute takes images of shape [examples, channels, height, width], as bytes or as float32 from 0 to 1, and returns
// float32 of shape [examples, size, 1, 1]. It works on all cores. If progress is not nil, it is told now and then how
// many images are done.
func Compute(ctx context.Context, name string, images *tensor.Dense, progress func(done int)) (*tensor.Dense, error) {
	if images == nil || images.Dims() != 4 || images.IsMaterializable() ||
		images.Dtype() != tensor.Uint8 && images.Dtype() != tensor.Float32 {
		return nil, errors.New("the images must be uint8 or float32 with four axes, and not a view or a transpose")
	}
	count, shape := images.Shape()[0], ops.NewShape(images.Shape()[1:]...)
	front, err := New(name, shape)
	if err != nil {
		return nil, err
	}
	size := Size(front)
	vectors := make([]float32, count*size)
	var taken, done atomic.Int64
	next := func() int { return int(taken.Add(together) - together) }
	var workers sync.WaitGroup
	for worker := range min(runtime.GOMAXPROCS(0), (count+together-1)/together) {
		workers.Go(func() {
			describe, room := front.newWorker(), make([]float64, min(count, together)*shape.Size())
			for first := next(); first < count && ctx.Err() == nil; first = next() {
				some := min(together, count-first)
				read(room[:some*shape.Size()], images, first*shape.Size())
				describe(vectors[first*size:][:some*size], room[:some*shape.Size()])
				if total := done.Add(int64(some)); worker == 0 && progress != nil {
					progress(int(total))
				}
			}
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return tensor.New(tensor.WithShape(count, size, 1, 1), tensor.WithBacking(vectors)), nil
}

// ofByte is each byte as a pixel, as it would be as a float32.
var ofByte = func() (pixels [256]float64) {
	for i := range pixels {
		pixels[i] = float64(float32(i) / 255)
	}
	return pixels
}()

// read gives the pixels from the given one on, with white as 1.
func read(pixels []float64, images *tensor.Dense, from int) {
	if images.Dtype() == tensor.Uint8 {
		for k, pixel := range images.Uint8s()[from:][:len(pixels)] {
			pixels[k] = ofByte[pixel]
		}
		return
	}
	for k, pixel := range images.Float32s()[from:][:len(pixels)] {
		pixels[k] = float64(pixel)
	}
}
