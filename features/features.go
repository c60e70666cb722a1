// Package features has fixed front ends, which make each image a vector of norm 1. They never saw any data, so a model
// behind one may be certified on all of its examples.
package features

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
)

// Names are the front ends:
//
//	orientations  how much edge of each direction there is in each cell of 4×4 pixels
//	upright       the same, once the image's own moments have centred, unslanted and resized it
func Names() []string { return []string{"orientations", "upright"} }

// Size is the length of an image's vector.
func Size(name string, channels, height, width int) (int, error) {
	switch {
	case !slices.Contains(Names(), name):
		return 0, fmt.Errorf("the front end must be %s, not %q", strings.Join(Names(), " or "), name)
	case channels < 1 || max(height, width) < 3 || min(height, width) < 1:
		return 0, fmt.Errorf("an edge takes 3 pixels in a line, and the images are %d×%d×%d", channels, height, width)
	}
	return channels * cells(height) * cells(width) * directions, nil
}

// Compute takes images of shape [examples, channels, height, width], as bytes or as float32 from 0 to 1, and returns
// float32 of shape [examples, size, 1, 1]. It works on all cores. If progress is not nil, it is told now and then how
// many images are done.
func Compute(ctx context.Context, name string, images *tensor.Dense, progress func(done int)) (*tensor.Dense, error) {
	if images == nil || images.Dims() != 4 || images.IsMaterializable() || images.Dtype() != tensor.Uint8 &&
		images.Dtype() != tensor.Float32 {
		return nil, errors.New("the images must be uint8 or float32 with four axes, and not a view or a transpose")
	}
	dims := images.Shape()
	size, err := Size(name, dims[1], dims[2], dims[3])
	if err != nil {
		return nil, err
	}
	vectors := make([]float32, dims[0]*size)
	var taken, done atomic.Int64
	var workers sync.WaitGroup
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			front, image := newOrientations(dims[2], dims[3]), make([]float64, dims[1:].TotalSize())
			straight, vector := make([]float64, len(image)), make([]float64, size)
			for i := int(taken.Add(1) - 1); i < dims[0] && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
				read(image, images, i)
				if name == "upright" {
					straighten(straight, image, dims[2], dims[3])
					image, straight = straight, image
				}
				front.describe(vector, image)
				for k, value := range vector {
					vectors[i*size+k] = float32(value)
				}
				if count := done.Add(1); worker == 0 && progress != nil {
					progress(int(count))
				}
			}
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return tensor.New(tensor.WithShape(dims[0], size, 1, 1), tensor.WithBacking(vectors)), nil
}

// read gives the i-th image with white as 1.
func read(image []float64, images *tensor.Dense, i int) {
	if images.Dtype() == tensor.Uint8 {
		for k, pixel := range images.Uint8s()[i*len(image):][:len(image)] {
			image[k] = float64(float32(pixel) / 255) // as the same pixel would be as a float32
		}
		return
	}
	for k, pixel := range images.Float32s()[i*len(image):][:len(image)] {
		image[k] = float64(pixel)
	}
}
