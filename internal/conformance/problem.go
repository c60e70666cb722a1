package conformance

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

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

	if err := p.fix(source, c.frozen); err != nil {
		return nil, err
	}

	model, weights := p.model, tensors(p.model.Plan(), p.weights)
	var pixels []float32
	for redraws := 0; len(p.results) < count; {
		image, label := c.drawImage(source, len(p.results)), source.IntN(c.Classes)
		result, err := reference.Run(model, weights, ops.Widened(image), label)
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
		p.images = append(p.images, ops.Widened(image))
		p.results = append(p.results, result)
		p.examples.Labels = append(p.examples.Labels, int32(label))
		p.examples.CleanLabels = append(p.examples.CleanLabels, int32(source.IntN(c.Classes)))
	}
	p.examples.Images = tensor.New(tensor.WithShape(count, c.Channels, c.Height, c.Width), tensor.WithBacking(pixels))
	return p, nil
}

// fix draws the statistics of any BatchNorm, and freezes the tensors that the patterns name.
func (p *problem) fix(source *rand.Rand, patterns string) (err error) {
	statistics := p.model.Statistics()
	for _, name := range slices.Sorted(maps.Keys(statistics)) {
		for i := range statistics[name].Float32s() {
			statistics[name].Float32s()[i] += source.Float32() - 0.5
		}
	}
	maps.Copy(p.weights, statistics)
	if p.model, p.weights, err = p.model.Load(p.weights); err != nil {
		return err
	}
	parts, err := p.model.Freeze(patterns, p.weights, false)
	p.model, p.weights = parts.Rest, parts.Trained(p.weights)
	return err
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
