package ops

import (
	"fmt"
	"math"
)

// Concat puts the channels of one image behind those of another, or one vector behind another.
type Concat struct{}

func (Concat) String() string { return "concatenate" }

func (Concat) Traits() Traits { return Traits{Kind: "concat", Smooth: true} }

func areAlikeImages(a, b Shape) bool {
	return a.IsImage() && b.IsImage() && a.Height() == b.Height() && a.Width() == b.Width()
}

// Places implements [Placer].
func (Concat) Places(inputs []Shape) (Shape, []Place) {
	a, b := inputs[0], inputs[1]
	if !areAlikeImages(a, b) {
		a, b = Image(a.Size(), 1, 1), Image(b.Size(), 1, 1)
	}
	return Image(a.Channels()+b.Channels(), a.Height(), a.Width()),
		[]Place{{Image: a}, {Image: b, Channel: a.Channels()}}
}

func (op Concat) Fit(inputs []Shape) (Shape, []Param, error) {
	a, b := inputs[0], inputs[1]
	switch out, _ := op.Places(inputs); {
	case out.Size() > MaxValues:
		return a, nil, fmt.Errorf("it has more than the limit of %d values for one example", MaxValues)
	case areAlikeImages(a, b):
		return out, nil, nil
	case a.isFlat() && b.isFlat():
		return Vector(out.Size()), nil, nil
	}
	return a, nil, fmt.Errorf("it joins %v and %v, which must be two vectors, or images of one height and width", a, b)
}

func (op Concat) Forward(o Operands, y []float64) { placeForward(op, o, y) }

func (op Concat) Backward(k int, o Operands, delta, gradient []float64) {
	placeBackward(op, k, o, delta, gradient)
}

func (Concat) Order(inputs []int) (int, error) {
	if inputs[0] != inputs[1] {
		return 0, fmt.Errorf("it joins branches of the orders %d and %d", inputs[0], inputs[1])
	}
	return inputs[0], nil
}

func (Concat) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 {
	return math.Hypot(inputs[0], inputs[1])
}
