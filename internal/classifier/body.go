package classifier

import (
	"errors"

	"genbound/internal/network"
	"genbound/internal/plan"
)

// Body is the frozen start of a model, loaded on a device.
type Body struct {
	*Guesser
}

// LoadBody claims memory for one chunk of examples, however many there are.
func LoadBody(device plan.Device, body *network.Network) (*Body, error) {
	engine, err := plan.Load(device, body.Plan(), bodyRows)
	if err != nil {
		return nil, err
	}
	none, err := engine.NewVector(nil)
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	guesser, err := NewGuesser(engine, body.Plan(), none)
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return &Body{guesser}, nil
}

// bodyRows is the most examples in a body's chunk.
const bodyRows = 32

// Features are the body's outputs, in PyTorch's order.
func (b *Body) Features(examples []float32) ([]float32, error) {
	stored, err := b.Outputs(examples)
	features := make([]float32, len(stored))
	plan.ChannelsFirst(features, stored, b.plan.Buffers[b.plan.Logits])
	return features, err
}

// Close frees the device's memory.
func (b *Body) Close() error { return b.engine.Close() }
