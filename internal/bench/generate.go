package bench

import (
	"gorgonia.org/tensor"

	"genbound/internal/network"
	"genbound/internal/plan"
	"genbound/internal/random"
)

func sizesOf(model *network.Network) network.Spec {
	in := model.Plan().InputShape()
	return network.Spec{Channels: in.Channels(), Height: in.Height(), Width: in.Width(),
		Classes: model.Plan().Classes()}
}

// Generate returns standard normal images with uniform labels.
func Generate(spec network.Spec, count int) plan.Examples {
	source := random.New(uint64(count), random.Synthetic, 0)
	pixels, labels := make([]float32, count*spec.Channels*spec.Height*spec.Width), make([]int32, count)
	for i := range pixels {
		pixels[i] = float32(source.NormFloat64())
	}
	for i := range labels {
		labels[i] = int32(source.IntN(spec.Classes))
	}
	images := tensor.New(tensor.WithShape(count, spec.Channels, spec.Height, spec.Width), tensor.WithBacking(pixels))
	return plan.Examples{Images: images, Labels: labels}
}
