package robustness

import (
	"errors"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/dataset"
	"genbound/internal/margin"
	"genbound/internal/network"
	"genbound/internal/plan"
)

// maxBatch fills a GPU, and is how many images are attacked between two saves. A device may take fewer.
const maxBatch = 4096

// Network is a model on a device, as a function of a batch of at most Count images with pixels in [0, 1].
// Its first error sticks.
type Network struct {
	plan.Attack
	programs
	engine  plan.Engine
	plan    *plan.Plan
	weights plan.Vector
	err     error
}

// program is a compiled script, with a block to run it on.
type program struct {
	plan.Program
	block *plan.Block
}

// NewNetwork loads weights that fit the model, for so many images in equal batches.
func NewNetwork(device plan.Device, model *network.Network, weights network.Weights, scaling dataset.Normalization,
	images int) (*Network, error) {
	p := model.Plan()
	engine, err := plan.Load(device, p, min(images, maxBatch))
	if err != nil {
		return nil, err
	}
	batches := (images + engine.Chunk() - 1) / engine.Chunk()
	n := &Network{engine: engine, plan: p}
	n.Count, n.Mean, n.Deviation = (images+batches-1)/batches, scaling.Mean, scaling.Deviation
	n.weights, n.err = engine.NewVector(p.Flatten(weights))
	for _, set := range []*plan.Set{&n.Originals, &n.Best, &n.Inputs} {
		shape := p.Buffers[p.Input]
		blank := tensor.New(tensor.WithShape(n.Count, shape.Channels(), shape.Height(), shape.Width()),
			tensor.Of(tensor.Float32))
		n.do(func() (err error) {
			*set, err = engine.Upload(plan.Examples{Images: blank, Labels: make([]int32, n.Count)})
			return err
		})
	}
	n.compile()
	if n.err != nil {
		return nil, errors.Join(n.err, engine.Close())
	}
	return n, nil
}

// Close frees the device's memory.
func (n *Network) Close() error { return n.engine.Close() }

func (n *Network) do(action func() error) {
	if n.err == nil {
		n.err = action()
	}
}

func (n *Network) newProgram(actions ...plan.Action) (p program) {
	script := &plan.Script{Actions: actions, Scalars: 1, MaxSteps: blockSteps}
	p.block = script.NewBlock(blockSteps)
	n.do(func() (err error) { p.Program, err = n.engine.Compile(script); return err })
	return p
}

func (n *Network) run(p program, steps int) {
	p.block.Steps = steps
	n.do(func() error { return p.Run(p.block) })
}

// load makes images the originals, and takes them forward.
func (n *Network) load(images []float32, labels []int32) {
	n.do(func() error { return n.engine.WriteExamples(n.Originals, images, labels) })
	n.run(n.begin, 1)
}

// best returns so many pixels of the nearest misclassified images.
func (n *Network) best(pixels int) []float32 {
	images := make([]float32, pixels)
	n.do(func() error { return n.engine.ReadImages(n.Best, images) })
	return images
}

// Logits takes images forward.
func (n *Network) Logits(images []float32) (logits []margin.Logits, err error) {
	count := len(images) / n.plan.Buffers[n.plan.Input].Size()
	outputs := make([]float32, count*n.plan.Outputs())
	n.load(images, make([]int32, count))
	n.do(func() error { return n.engine.ReadBuffer(n.plan.Logits, outputs) })
	for row := range slices.Chunk(outputs, n.plan.Outputs()) {
		logits = append(logits, margin.NewLogits(row))
	}
	return logits, n.err
}
