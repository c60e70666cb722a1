package classifier

import (
	"encoding/json"
	"errors"
	"slices"

	"genbound/internal/onnx"
)

// Centring is the last thing that happens to an example before the model: x ← (x − Centre)·Factor, value by value, kept
// within ±Limit. Without a Factor it only subtracts.
type Centring struct {
	Centre []float32 `json:"centre"`
	Factor []float32 `json:"factor,omitempty"`
	Limit  float32   `json:"limit,omitempty"`
}

// CentringKey has it as JSON, in the metadata of a file of weights.
const CentringKey = "centring"

// parseCentring is nil for no text.
func parseCentring(text string, size int) (*Centring, error) {
	if text == "" {
		return nil, nil
	}
	c := &Centring{}
	if json.Unmarshal([]byte(text), c) != nil || len(c.Centre) != size || c.Factor != nil && len(c.Factor) != size {
		return nil, errors.New("its centring is damaged")
	}
	return c, nil
}

// Apply changes some examples in place. A nil centring leaves them alone.
func (c *Centring) Apply(examples []float32) {
	if c == nil {
		return
	}
	for example := range slices.Chunk(examples, len(c.Centre)) {
		for i, centre := range c.Centre[:len(example)] {
			example[i] -= centre
		}
		for i, factor := range c.Factor {
			example[i] = min(max(example[i]*factor, -c.Limit), c.Limit)
		}
	}
}

func (c *Centring) export(w *onnx.Writer, x onnx.Value) onnx.Value {
	if c == nil {
		return x
	}
	size := len(c.Centre)
	x = w.Op("Sub", w.Reshape(x, size), w.Floats(c.Centre, size))
	if c.Factor == nil {
		return x
	}
	return w.Op("Clip", w.Op("Mul", x, w.Floats(c.Factor, size)), w.Scalar(-float64(c.Limit)),
		w.Scalar(float64(c.Limit)))
}
