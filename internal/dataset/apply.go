package dataset

import (
	"slices"

	"gorgonia.org/tensor"
)

// Apply returns a copy of some images of a split, normalised exactly as [Source.Prepare] does it.
func (n Normalization) Apply(images *tensor.Dense) []float32 {
	all := allBelow(images.Shape()[0])
	return slices.Clone(Split{Images: images, Labels: make([]int32, len(all))}.normalized(all, n))
}
