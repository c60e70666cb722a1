package ops

import "fmt"

// Pad puts a border of zeros around an image.
type Pad struct{ Left, Right, Top, Bottom int }

func (op Pad) String() string {
	return fmt.Sprintf("pad left %d, right %d, top %d, bottom %d", op.Left, op.Right, op.Top, op.Bottom)
}

func (Pad) Traits() Traits { return Traits{Kind: "pad", Smooth: true} }

// Places implements [Placer].
func (op Pad) Places(inputs []Shape) (Shape, []Place) {
	in := inputs[0]
	return Image(in.Channels(), op.Top+in.Height()+op.Bottom, op.Left+in.Width()+op.Right),
		[]Place{{Image: in, Top: op.Top, Left: op.Left}}
}

func (op Pad) Fit(inputs []Shape) (Shape, []Param, error) {
	switch out, _ := op.Places(inputs); {
	case !inputs[0].IsImage():
		return out, nil, errNoImage
	case min(op.Left, op.Right, op.Top, op.Bottom) < 0 || max(op.Left, op.Right, op.Top, op.Bottom) > MaxWindow ||
		volume(out.Dims()...) > MaxValues:
		return out, nil, fmt.Errorf("its border must be from 0 to %d pixels wide, and leave at most %d values",
			MaxWindow, MaxValues)
	default:
		return out, nil, nil
	}
}

func (op Pad) Forward(o Operands, y []float64) { placeForward(op, o, y) }

func (op Pad) Backward(k int, o Operands, delta, gradient []float64) {
	placeBackward(op, k, o, delta, gradient)
}

func (Pad) Order(inputs []int) (int, error) { return inputs[0], nil }

func (Pad) Lipschitz(inputs []float64, _, _ Shape, _ []float32) float64 { return inputs[0] }
