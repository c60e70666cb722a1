package conformance

import (
	"errors"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"genbound/internal/conformance/reference"
	"genbound/internal/network"
	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// nearTie is the margin below which float32 may rightly take another branch than the reference.
const nearTie = 3e-6

const maxRedraws = 200

var errNearTies = errors.New("every draw of the inputs had a near-tie")

// problem is a case with its weights and examples drawn, and the reference's results for them.
type problem struct {
	model    *network.Network
	weights  network.Weights
	examples plan.Examples
	images   [][]float64
	results  []reference.Result
}

// draw makes count examples, redrawing any that is near a tie.
func (c testCase) draw(count int, attempt uint64) (*problem, error) {
	model, err := network.New(c.Spec)
	if err != nil {
		return nil, err
	}
	source := random.New(c.seed, random.Synthetic, 1+attempt)
	p := &problem{model: model, weights: model.He(source.Uint64())}
	for _, parameter := range model.Plan().Parameters {
		values := p.weights[parameter.Name].Float32s()
		for i := range values {
			switch {
			case c.inputs == exactInputs:
				values[i] = float32(source.IntN(3)-1) / 4
			case parameter.Role == ops.Scale:
				values[i] = float32(1 + source.NormFloat64()/4)
			case parameter.IsAdded():
				values[i] = float32(source.NormFloat64() / 4)
			default:
				values[i] /= 2 // keeps the softmax away from saturation, where the loss is all rounding
			}
		}
	}

	weights := tensors(model.Plan(), p.weights)
	var pixels []float32
	for redraws := 0; len(p.results) < count; {
		image, label := c.drawImage(source, len(p.results)), source.IntN(c.Classes)
		result, err := reference.Run(model, weights, widen(image), label)
		if err != nil {
			return nil, err
		}
		if result.Margin < nearTie && c.inputs != brightInputs { // among so many positions, one flip is lost
			if redraws++; redraws > maxRedraws {
				return nil, errNearTies
			}
			continue
		}
		pixels = append(pixels, image...)
		p.images = append(p.images, widen(image))
		p.results = append(p.results, result)
		p.examples.Labels = append(p.examples.Labels, int32(label))
		p.examples.CleanLabels = append(p.examples.CleanLabels, int32(source.IntN(c.Classes)))
	}
	p.examples.Images = tensor.New(tensor.WithShape(count, c.Channels, c.Height, c.Width), tensor.WithBacking(pixels))
	return p, nil
}

func (c testCase) drawImage(source *rand.Rand, index int) []float32 {
	image := make([]float32, c.Channels*c.Height*c.Width)
	for i := range image {
		switch {
		case c.inputs == exactInputs:
			image[i] = float32(source.IntN(3) - 1)
		case c.inputs == brightInputs && index%2 == 1 && i > 0:
			image[i] = image[0]
		case c.inputs == brightInputs:
			image[i] = 0.5 + source.Float32()/2
		case c.inputs == randomInputs || index%2 == 1:
			image[i] = float32(source.NormFloat64())
		}
	}
	return image
}
