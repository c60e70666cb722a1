// Package classifier applies what a run has trained to new examples, and writes it as ONNX.
package classifier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"genbound/internal/dataset"
	"genbound/internal/frontend"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/ops"
	"genbound/internal/plan"
)

// Classifier is all that leads from a file's example to its label. Each part comes before the next.
type Classifier struct {
	Schema        dataset.Schema
	Normalization dataset.Normalization
	FrontEnd      string           // empty for none
	Body          *network.Network // nil unless the model has a frozen start
	Centring      *Centring        // nil for none
	Model         *network.Network
	Weights       network.Weights
	Labels        []string // of the classes
	TrainedOn     string   // see [TrainedOnKey]
}

// TrainedOnKey marks, in the metadata of weights and exports, all the data that they have seen.
const TrainedOnKey = "trained_on"

// valuesAtOnce limits the inputs and features that are in memory as floats.
const valuesAtOnce = 1 << 25

// Predict returns each example's class, or [NoClass]. The examples are as [dataset.Schema.Read] gives them.
func (c *Classifier) Predict(ctx context.Context, device plan.Device, examples *tensor.Dense) (classes []int32,
	err error) {
	p := c.Model.Plan()
	engine, err := plan.Load(device, p, Rows)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	weights, err := engine.NewVector(p.Flatten(c.Weights))
	if err != nil {
		return nil, err
	}
	guesser, err := NewGuesser(engine, p, weights)
	if err != nil {
		return nil, err
	}
	var body *Body
	if c.Body != nil {
		if body, err = LoadBody(device, c.Body); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, body.Close()) }()
	}
	count, atOnce := examples.Shape()[0], max(bodyRows, valuesAtOnce/max(c.Schema.Shape.Size(), p.InputShape().Size()))
	for first := 0; first < count; first += atOnce {
		inputs, err := c.inputs(ctx, body, some(examples, first, min(atOnce, count-first)))
		if err != nil {
			return nil, err
		}
		guessed, err := guesser.Guess(inputs)
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		classes = append(classes, guessed...)
	}
	return classes, nil
}

// some are so many examples from the given one on. They share the memory.
func some(examples *tensor.Dense, first, count int) *tensor.Dense {
	shape := examples.Shape().Clone()
	size := shape.TotalSize() / shape[0]
	if shape[0] = count; examples.Dtype() == tensor.Uint8 {
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(examples.Uint8s()[first*size:][:count*size]))
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(examples.Float32s()[first*size:][:count*size]))
}

// inputs are examples as the model takes them.
func (c *Classifier) inputs(ctx context.Context, body *Body, examples *tensor.Dense) (inputs []float32, err error) {
	if c.FrontEnd == "" {
		inputs = c.Normalization.Apply(examples)
	} else if examples, err = frontend.Compute(ctx, c.FrontEnd, examples, nil); err == nil {
		inputs = examples.Float32s()
	}
	if body != nil && err == nil {
		inputs, err = body.Features(inputs)
	}
	c.Centring.Apply(inputs)
	return inputs, err
}

// Export returns the content of an ONNX file that goes from a batch of examples in float32 to their logits.
func (c *Classifier) Export(version string) (_ []byte, err error) {
	if c.Schema.IsEncoded() {
		return nil, errors.New("its table has categories or gaps, and an exported graph takes only numbers; " +
			"use genbound predict, or encode those columns yourself and train again")
	}
	shape := c.Schema.Shape
	image := ops.Image(shape.Channels, shape.Height, shape.Width)
	dims := image.Dims()
	isRow := shape.Channels == 1 && shape.Height == 1
	if isRow {
		dims = dims[2:]
	}
	w, x := onnx.NewWriter(dims...)
	if isRow && !c.Schema.AsIs && c.Schema.White > 1 { // a table's columns come in their own units
		x = w.Op("Div", x, w.Scalar(float64(c.Schema.White)))
	}
	if x = w.Reshape(x, image.Dims()...); c.FrontEnd == "" {
		x = w.Op("Div", w.Op("Sub", x, byChannel(w, c.Normalization.Mean)), byChannel(w, c.Normalization.Deviation))
	} else if front, err := frontend.New(c.FrontEnd, image); err == nil {
		x = front.Export(w, x)
	} else {
		return nil, err
	}
	if c.Body != nil {
		if x, err = w.Network(c.Body.Graph(), nil, x); err != nil {
			return nil, err
		}
	}
	logits, err := w.Network(c.Model.Graph(), c.Weights, c.Centring.export(w, x))
	if err != nil {
		return nil, err
	}
	if c.Model.Plan().Outputs() == 1 { // the first class's logit is 0
		logits = w.Op("Pad", logits, w.Ints(0, 1, 0, 0))
	}
	metadata := map[string]string{TrainedOnKey: c.TrainedOn}
	for key, names := range map[string][]string{"labels": c.Labels, "columns": c.Schema.ColumnNames()} {
		if text, err := json.Marshal(names); err != nil {
			return nil, fmt.Errorf("its %s: %w", key, err)
		} else if names != nil {
			metadata[key] = string(text)
		}
	}
	return w.Finish(logits, len(c.Labels), version, metadata)
}

func byChannel(w *onnx.Writer, values []float64) onnx.Value {
	narrowed := make([]float32, len(values))
	for i, value := range values {
		narrowed[i] = float32(value)
	}
	return w.Floats(narrowed, len(values), 1, 1)
}
