package frontend

import (
	"math"

	"genbound/internal/frontend/maps"
	"genbound/internal/onnx"
	"genbound/internal/ops"
)

// edges is the front end that [orientations] computes.
type edges struct{ ops.Shape }

func (e edges) Groups() []int {
	return []int{e.Channels() * cells(e.Height()) * cells(e.Width()) * directions}
}

func (e edges) newWorker() func([]float32, []float64) {
	o, vector := newOrientations(e.Height(), e.Width()), make([]float64, Size(e))
	return func(vectors []float32, images []float64) {
		for i := range len(images) / e.Size() {
			o.describe(vector, images[i*e.Size():][:e.Size()])
			for k, value := range vector {
				vectors[i*len(vector)+k] = float32(value)
			}
		}
	}
}

// matrixOf has a row for each window.
func matrixOf(windows []window, side int) maps.Matrix {
	return maps.NewMatrix(len(windows), side, func(row, at int) float64 {
		if w := windows[row]; at >= w.first && at < w.first+len(w.weights) {
			return w.weights[at-w.first]
		}
		return 0
	})
}

// differences takes central differences along a side, which are 0 at its ends.
func differences(side int) maps.Matrix {
	return maps.NewMatrix(side, side, func(row, at int) float64 {
		if row == 0 || row == side-1 || at != row-1 && at != row+1 {
			return 0
		}
		return float64(at - row)
	})
}

// Export follows the four steps of [orientations], in float32.
func (e edges) Export(w *onnx.Writer, images onnx.Value) onnx.Value {
	o, height, width := newOrientations(e.Height(), e.Width()), e.Height(), e.Width()
	smooth := func(x onnx.Value, s smoother) onnx.Value {
		return maps.Resampled(w, x, matrixOf(s.down, height), matrixOf(s.across, width))
	}
	same := func(side int) maps.Matrix {
		return maps.NewMatrix(side, side, func(row, at int) float64 { return indicator(row == at) })
	}
	// A plain image then has no edges at all, as it has none in float64. Rounding would leave it some.
	images = w.Op("Sub", images, w.Node("ReduceMin", onnx.Attributes{"axes": []int{2, 3}}, images))
	blurred := w.Reshape(smooth(images, o.blur), e.Channels(), 1, height, width)
	gx := maps.Resampled(w, blurred, same(height), differences(width))
	gy := maps.Resampled(w, blurred, differences(height), same(width))
	size := w.Op("Sqrt", w.Op("Add", w.Op("Mul", gx, gx), w.Op("Mul", gy, gy)))
	byDirection := func(f func(float64) float64) onnx.Value {
		values := maps.NewMatrix(directions, 1, func(d, _ int) float64 {
			return f(2 * math.Pi * float64(d) / directions)
		})
		return w.Floats(values.Values, directions, 1, 1)
	}
	along := w.Op("Add", w.Op("Mul", gx, byDirection(math.Cos)), w.Op("Mul", gy, byDirection(math.Sin)))
	cos := w.Op("Relu", w.Op("Div", along, w.Op("Max", size, w.Scalar(faintest))))
	strength := w.Op("Pow", smooth(w.Op("Mul", size, w.Op("Pow", cos, w.Scalar(6))), o.pool), w.Scalar(0.4))
	contrast := w.Op("Sub", strength, w.Node("ReduceMean", onnx.Attributes{"axes": []int{2}}, strength))
	vector := w.Reshape(w.Node("Transpose", onnx.Attributes{"perm": []int{0, 1, 3, 4, 2}}, contrast), Size(e))
	norm := w.Node("ReduceL2", onnx.Attributes{"axes": []int{1}}, vector)
	return w.Op("Div", vector, w.Op("Max", norm, w.Scalar(faintest)))
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
