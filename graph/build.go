package graph

import (
	"errors"
	"fmt"
	"strconv"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// builder grows a network layer by layer.
type builder struct {
	*ops.Network
	top     *gorgonia.Node
	shape   plan.Shape // of top
	counts  map[string]int
	weights float64
}

// build makes the forward graph of one example, and has Gorgonia add the backward graph.
func build(spec Spec, layers []layer) (*ops.Network, error) {
	image := plan.Shape{Channels: spec.Channels, Height: spec.Height, Width: spec.Width}
	switch {
	case min(spec.Channels, spec.Height, spec.Width) < 1 || volume(spec.Channels, spec.Height, spec.Width) > maxValues:
		return nil, fmt.Errorf("images of %v are outside the limits of 1 to %d values", image, maxValues)
	case spec.Classes < 2 || spec.Classes > maxUnits:
		return nil, fmt.Errorf("a model needs from 2 to %d classes, not %d", maxUnits, spec.Classes)
	case spec.OneLogit && (spec.Classes != 2 || spec.Loss == SquaredError):
		return nil, errors.New("one logit needs two classes, and another loss than the squared error")
	case spec.Loss < CrossEntropy || spec.Loss > Bounded:
		return nil, fmt.Errorf("there is no loss number %d", spec.Loss)
	}

	b := builder{Network: &ops.Network{Graph: gorgonia.NewGraph()}, shape: image, counts: map[string]int{}}
	b.Image = b.input("image", image.Channels, image.Height, image.Width)
	b.top = b.Image
	outputs := spec.Classes
	if spec.OneLogit {
		outputs = 1
	}
	for i, l := range layers {
		if err := b.add(l, outputs); err != nil {
			return nil, fmt.Errorf("layer %d, %q, does not fit images of %v: %w", i+1, l.String(), image, err)
		}
	}
	b.Logits, b.Target, b.Seed = b.top, b.input("target", spec.Classes), b.input("seed", 1)

	var err error
	if b.Loss, err = ops.ApplyLoss(spec.Loss, b.Logits, b.Target); err != nil {
		return nil, err
	}
	gradients, err := gorgonia.Backpropagate(
		gorgonia.Nodes{b.Loss}, gorgonia.Nodes{b.Seed}, append(gorgonia.Nodes{b.Image}, b.Parameters...))
	if err != nil {
		return nil, fmt.Errorf("differentiating the graph: %w", err)
	}
	b.ImageGradient, b.Gradients = gradients[0], gradients[1:]
	return b.Network, nil
}

func (b *builder) input(name string, dims ...int) *gorgonia.Node {
	return gorgonia.NewTensor(b.Graph, tensor.Float64, len(dims), gorgonia.WithShape(dims...), gorgonia.WithName(name))
}

func (b *builder) nextName(prefix string) string {
	b.counts[prefix]++
	return prefix + strconv.Itoa(b.counts[prefix])
}

func (b *builder) add(l layer, outputs int) error {
	if l.body != nil {
		return b.addResidual(l.body)
	}
	if l.kind == "fc" || l.kind == "out" {
		out := plan.Shape{Channels: l.units, Height: 1, Width: 1}
		if l.kind == "out" {
			out.Channels = outputs
		}
		wiring := ops.Wiring{Name: b.nextName("fc"), Kind: plan.Dense, In: b.shape, Out: out}
		return b.addAffine(l, wiring, out.Channels, b.shape.Size())
	}

	out := l.window.Slide(b.shape, b.shape.Channels)
	switch {
	case b.counts["fc"] > 0:
		return errors.New("it follows an fc layer, which leaves no image; put it before that layer")
	case out.Positions() == 0:
		return fmt.Errorf("its %d×%[1]d window is larger than its %d×%d input; use a smaller size, padding or fewer pools",
			l.window.Size, b.shape.Height, b.shape.Width)
	case l.kind == "pool":
		return b.addPool(ops.Pooling{Name: b.nextName("pool"), In: b.shape, Out: out, Window: l.window})
	}
	out.Channels = l.units
	patch := b.shape.Channels * l.window.Size * l.window.Size
	padded := volume(b.shape.Channels, b.shape.Height+2*l.window.Pad, b.shape.Width+2*l.window.Pad)
	if max(padded, volume(out.Height, out.Width, max(patch, l.units))) > maxValues {
		return fmt.Errorf("it needs more than the limit of %d values for one example; pool earlier or use fewer filters", maxValues)
	}
	wiring := ops.Wiring{Name: b.nextName("conv"), Kind: plan.Conv, In: b.shape, Out: out, Filter: l.window}
	return b.addAffine(l, wiring, l.units, b.shape.Channels, l.window.Size, l.window.Size)
}

func (b *builder) addPool(pooling ops.Pooling) (err error) {
	b.top, err = ops.ApplyMaxPool(pooling, b.top)
	b.shape = pooling.Out
	return err
}

// addAffine adds a weight layer and its activation.
func (b *builder) addAffine(l layer, wiring ops.Wiring, weightDims ...int) (err error) {
	if b.weights += volume(weightDims...) + float64(weightDims[0]); b.weights > maxWeights {
		return fmt.Errorf("it takes the model past the limit of %d weights; use fewer units", maxWeights)
	}
	parameters := gorgonia.Nodes{b.input(wiring.Name+".weight", weightDims...)}
	if l.bias {
		parameters = append(parameters, b.input(wiring.Name+".bias", weightDims[0]))
	}
	b.Parameters = append(b.Parameters, parameters...)
	b.shape = wiring.Out
	if b.top, err = ops.ApplyAffine(wiring, b.top, parameters...); err != nil {
		return err
	}
	return b.activate(l.act)
}

func (b *builder) activate(function string) (err error) {
	if function != "" && function != noActivation {
		b.top, err = ops.ApplyActivation(b.nextName(function), function, b.top)
	}
	return err
}

// addResidual adds relu(x + body(x)). Where the two differ in shape, x first goes through a 1×1 convolution without a
// bias, which for a vector is a dense layer.
func (b *builder) addResidual(body []layer) (err error) {
	x, in, isVector := b.top, b.shape, b.counts["fc"] > 0
	for _, l := range body {
		if err := b.add(l, 0); err != nil {
			return err
		}
	}
	branch, out := b.top, b.shape
	b.top, b.shape = x, in
	shortcut := layer{kind: "conv", units: out.Channels, window: plan.Window{Size: 1, Stride: stride(body)}}
	switch {
	case isVector:
		shortcut.kind = "fc"
	case b.counts["fc"] > 0 || in != out && shortcut.window.Slide(in, out.Channels) != out:
		return fmt.Errorf("its layers turn %v into %v, which no 1×1 convolution can match; pad them, and keep fc layers out", in, out)
	}
	if in != out {
		err = b.add(shortcut, 0)
	}
	if err == nil {
		b.top, err = ops.ApplyAdd(b.nextName("add"), branch, b.top)
	}
	if err != nil {
		return err
	}
	return b.activate(plan.ReLU)
}

// stride is that of layers in a row.
func stride(layers []layer) int {
	product := 1
	for _, l := range layers {
		product = min(product*max(l.window.Stride, stride(l.body)), maxValues)
	}
	return product
}

// volume is the product of dims, in floating point so that it cannot wrap around.
func volume(dims ...int) float64 {
	product := 1.0
	for _, dim := range dims {
		product *= float64(dim)
	}
	return product
}
