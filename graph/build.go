package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

// value is a node of the forward graph.
type value struct {
	top      *gorgonia.Node
	shape    plan.Shape
	isVector bool // a dense layer has left no image
}

// builder grows a network layer by layer.
type builder struct {
	*ops.Network
	value
	items   []value // the image, and then what each item of the list gave
	unused  map[*gorgonia.Node]int
	counts  map[string]int
	names   map[string]bool // of the inputs, which Gorgonia would merge if two had the same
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

	b := builder{
		Network: &ops.Network{Graph: gorgonia.NewGraph()}, counts: map[string]int{}, unused: map[*gorgonia.Node]int{},
		names: map[string]bool{"image": true, "target": true, "seed": true},
	}
	b.Image = b.input("image", image.Channels, image.Height, image.Width)
	b.value = value{top: b.Image, shape: image}
	outputs := spec.Classes
	if spec.OneLogit {
		outputs = 1
	}
	for i, l := range layers {
		b.items = append(b.items, b.value)
		if err := b.add(l, outputs); err != nil {
			return nil, fmt.Errorf("layer %d, %q, does not fit images of %v: %w", i+1, l.String(), image, err)
		}
		if before := b.items[i].top; l.kind != "from" && b.top != before {
			delete(b.unused, before)
			b.unused[b.top] = i + 1
		}
	}
	if delete(b.unused, b.top); len(b.unused) > 0 {
		return nil, fmt.Errorf("layer %d leads to no output; drop it, or add it to a later one", slices.Min(slices.Collect(maps.Values(b.unused))))
	}
	if len(b.Parameters) == 0 {
		return nil, errors.New("the model has no weights to train")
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
	switch l.kind {
	case "res":
		return b.addResidual(l.body)
	case "fc", "out":
		out := plan.Shape{Channels: cmp.Or(l.units, outputs), Height: 1, Width: 1}
		wiring := ops.Wiring{Name: b.nextName("fc"), Kind: plan.Dense, In: b.shape, Out: out}
		b.isVector = true
		return b.addAffine(l, wiring, out.Channels, b.shape.Size())
	case "norm":
		return b.addNorm(l)
	case "act":
		return b.activate(l.act)
	case "from":
		b.value = b.items[l.units]
		return nil
	case "add":
		return b.addBranch(b.items[l.units])
	case "end":
		if b.shape != (plan.Shape{Channels: outputs, Height: 1, Width: 1}) {
			return fmt.Errorf("the model gives %v values, and the labels need %d outputs", b.shape, outputs)
		}
		return nil
	}
	return b.addSliding(l)
}

// addSliding adds a convolution or a pool.
func (b *builder) addSliding(l layer) error {
	out := plan.Shape{Channels: b.shape.Channels, Height: 1, Width: 1}
	if l.window.Size > 0 {
		out = l.window.Slide(b.shape, b.shape.Channels)
	} else { // one window that covers everything
		side := max(b.shape.Height, b.shape.Width)
		l.window, l.countsPad = plan.Window{Size: side, Stride: side}, false
	}
	switch {
	case b.isVector:
		return errors.New("it follows an fc layer, which leaves no image; put it before that layer")
	case out.Positions() == 0:
		return fmt.Errorf("its %d×%[1]d window is larger than its %d×%d input; use a smaller size, padding or fewer pools",
			l.window.Size, b.shape.Height, b.shape.Width)
	case l.isPool():
		return b.addPool(l, ops.Pooling{Name: b.nextName(l.kind), In: b.shape, Out: out, Window: l.window})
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

func (b *builder) addPool(l layer, pooling ops.Pooling) (err error) {
	switch b.shape = pooling.Out; {
	case l.kind == "pool":
		b.top, err = ops.ApplyMaxPool(pooling, b.top)
	case l.countsPad:
		b.top, err = ops.ApplyMeanPool(ops.Averaging{Pooling: pooling, Divisor: l.window.Size * l.window.Size}, b.top)
	default:
		b.top, err = ops.ApplyMeanPool(ops.Averaging{Pooling: pooling}, b.top)
	}
	return err
}

// addParameters adds a layer's weight and any bias.
func (b *builder) addParameters(l layer, standardName string, weightDims ...int) (parameters gorgonia.Nodes, err error) {
	if b.weights += volume(weightDims...) + float64(weightDims[0]); b.weights > maxWeights {
		return nil, fmt.Errorf("it takes the model past the limit of %d weights; use fewer units", maxWeights)
	}
	weight, bias, err := l.parameterNames(standardName)
	add := func(name string, dims ...int) {
		if b.names[name] || name == "" {
			err = fmt.Errorf("the name %q is taken or empty, and no two layers may share a weight", name)
		}
		b.names[name], parameters = true, append(parameters, b.input(name, dims...))
	}
	if add(weight, weightDims...); l.bias {
		add(bias, weightDims[0])
	}
	b.Parameters = append(b.Parameters, parameters...)
	return parameters, err
}

// addAffine adds a weight layer and its activation.
func (b *builder) addAffine(l layer, wiring ops.Wiring, weightDims ...int) error {
	parameters, err := b.addParameters(l, wiring.Name, weightDims...)
	if err == nil {
		b.top, err = ops.ApplyAffine(wiring, b.top, parameters...)
	}
	if err != nil {
		return err
	}
	b.shape = wiring.Out
	return b.activate(l.act)
}

func (b *builder) addNorm(l layer) (err error) {
	if b.shape.Channels%l.units != 0 || b.shape.Size() == l.units {
		return fmt.Errorf("its input of %v does not divide by channel into %d groups of several values", b.shape, l.units)
	}
	grouping := ops.Grouping{Name: b.nextName("norm"), Shape: b.shape, Groups: l.units, Epsilon: l.epsilon}
	var parameters gorgonia.Nodes
	if l.affine {
		parameters, err = b.addParameters(l, grouping.Name, b.shape.Channels)
	}
	if err == nil {
		b.top, err = ops.ApplyGroupNorm(grouping, b.top, parameters...)
	}
	if err != nil {
		return err
	}
	return b.activate(l.act)
}

func (b *builder) addBranch(other value) (err error) {
	if other.shape != b.shape {
		return fmt.Errorf("it adds %v to %v, and they must have one shape", other.shape, b.shape)
	}
	delete(b.unused, other.top)
	b.top, err = ops.ApplyAdd(b.nextName("add"), b.top, other.top)
	return err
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
	x := b.value
	for _, l := range body {
		if err := b.add(l, 0); err != nil {
			return err
		}
	}
	branch := b.value
	in, out := x.shape, branch.shape
	b.value = x
	shortcut := layer{kind: "conv", units: out.Channels, window: plan.Window{Size: 1, Stride: stride(body)}}
	switch {
	case x.isVector:
		shortcut.kind = "fc"
	case branch.isVector || in != out && shortcut.window.Slide(in, out.Channels) != out:
		return fmt.Errorf("its layers turn %v into %v, which no 1×1 convolution can match; pad them, and keep fc layers out", in, out)
	}
	if in != out {
		err = b.add(shortcut, 0)
	}
	if x, b.value = b.value, branch; err == nil {
		err = b.addBranch(x)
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
