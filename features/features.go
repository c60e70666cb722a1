// Package features has fixed front ends, which make each image a vector. They never saw any data, so a model behind one
// may be certified on all of its examples.
package features

import (
	"context"

	"gorgonia.org/tensor"

	"genbound/internal/frontend"
	"genbound/internal/ops"
)

// Names are the front ends:
//
//	orientations        how much edge of each direction there is in each cell of 4×4 pixels, scaled to norm 1
//	upright             the same, once the image's own moments have centred, unslanted and resized it
//	scattering          the strengths of stripes, edges, lines and hues of several sizes, in such cells
//	upright-scattering  the same, once the image is upright
func Names() []string { return frontend.Names() }

// Size is the length of an image's vector.
func Size(name string, channels, height, width int) (int, error) {
	front, err := frontend.New(name, ops.Image(channels, height, width))
	if err != nil {
		return 0, err
	}
	return frontend.Size(front), nil
}

// Compute takes images of shape [examples, channels, height, width], as bytes or as float32 from 0 to 1, and returns
// float32 of shape [examples, size, 1, 1]. It works on all cores. If progress is not nil, it is told now and then how
// many images are done.
func Compute(ctx context.Context, name string, images *tensor.Dense, progress func(done int)) (*tensor.Dense, error) {
	return frontend.Compute(ctx, name, images, progress)
}
