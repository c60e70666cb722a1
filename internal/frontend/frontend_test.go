package frontend

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"genbound/internal/expect"
)

func compute(t *testing.T, name string, pixels []float32, shape ...int) []float32 {
	t.Helper()
	vectors, err := Compute(t.Context(), name, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(pixels)), nil)
	expect.Success(t, err)
	return vectors.Float32s()
}

// smoothAt is a Gaussian mean over the whole plane.
func smoothAt(plane func(y, x int) float64, height, width int, cy, cx, deviation float64) float64 {
	var sum, total float64
	for y := range height {
		for x := range width {
			weight := math.Exp(-math.Pow(math.Hypot(float64(y)-cy, float64(x)-cx)/deviation, 2) / 2)
			sum, total = sum+weight*plane(y, x), total+weight
		}
	}
	return sum / total
}

// plainOrientations follows the definition word for word.
func plainOrientations(image []float32, height, width int) (vector []float64) {
	for pixels := range slices.Chunk(image, height*width) {
		var blurred []float64
		for at := range pixels {
			pixel := func(y, x int) float64 { return float64(pixels[y*width+x]) }
			blurred = append(blurred, smoothAt(pixel, height, width, float64(at/width), float64(at%width), 0.8))
		}
		for cell := range cells(height) * cells(width) {
			cy := float64(4*(cell/cells(width))) + 1.5 - float64(4*cells(height)-height)/2
			cx := float64(4*(cell%cells(width))) + 1.5 - float64(4*cells(width)-width)/2
			var values []float64
			for degrees := 0.0; degrees < 360; degrees += 30 {
				strength := func(y, x int) float64 {
					var gy, gx float64
					if y%(height-1) != 0 {
						gy = blurred[(y+1)*width+x] - blurred[(y-1)*width+x]
					}
					if x%(width-1) != 0 {
						gx = blurred[y*width+x+1] - blurred[y*width+x-1]
					}
					return math.Hypot(gx, gy) * math.Pow(max(0, math.Cos(math.Atan2(gy, gx)-degrees*math.Pi/180)), 6)
				}
				values = append(values, math.Pow(smoothAt(strength, height, width, cy, cx, 1.7), 0.4))
			}
			floats.AddConst(-stat.Mean(values, nil), values)
			vector = append(vector, values...)
		}
	}
	floats.Scale(1/floats.Norm(vector, 2), vector)
	return vector
}

func TestOrientationsFollowTheirDefinition(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 1))
	for _, shape := range [][3]int{{1, 28, 28}, {3, 9, 14}, {2, 2, 5}} {
		size := shape[0] * shape[1] * shape[2]
		bytes, pixels := make([]uint8, 3*size), make([]float32, 3*size)
		for i := range bytes {
			bytes[i] = uint8(source.IntN(256))
			pixels[i] = float32(bytes[i]) / 255
		}
		all, want := compute(t, "orientations", pixels, 3, shape[0], shape[1], shape[2]),
			plainOrientations(pixels[2*size:], shape[1], shape[2])
		expect.Equal(t, "values", len(all), 3*len(want))
		for i, value := range all[2*len(want):] {
			expect.Near(t, "a value", float64(value), want[i], 1e-6)
		}
		fromBytes, err := Compute(t.Context(), "orientations",
			tensor.New(tensor.WithShape(3, shape[0], shape[1], shape[2]), tensor.WithBacking(bytes)), nil)
		expect.Success(t, err)
		expect.Equal(t, "from bytes", fromBytes.Float32s(), all)
	}
}

func TestAPlainImageHasNoFeatures(t *testing.T) {
	for _, name := range []string{Scattering, UprightScattering} { // whose vectors otherwise have a norm of about 3
		vector := compute(t, name, slices.Repeat([]float32{0.3}, 3*784), 1, 3, 28, 28)
		expect.Equal(t, name+" has no more than rounding", slices.Max(vector)-slices.Min(vector) < 0.01, true)
	}
	for _, name := range []string{Orientations, Upright} {
		for _, grey := range []float32{0, 0.3} {
			expect.Equal(t, name, compute(t, name, slices.Repeat([]float32{grey}, 784), 1, 1, 28, 28),
				make([]float32, 588))
		}
	}
}

func TestUprightUndoesAShiftASlantAndASize(t *testing.T) {
	ring := func(shift, slant, size float64) (pixels []float32) {
		for at := range 784 {
			y := (float64(at/28) - 13.5 - shift) / size
			x := (float64(at%28)-13.5+shift)/size - slant*y
			pixels = append(pixels, float32(math.Exp(-math.Pow(math.Hypot(y, 1.5*x)-7, 2)/4)))
		}
		return pixels
	}
	cosine := func(name string) (sum float32) {
		both := compute(t, name, append(ring(0, 0, 1), ring(2, 0.5, 0.8)...), 2, 1, 28, 28)
		for i := range 588 {
			sum += both[i] * both[588+i]
		}
		return sum
	}
	expect.Equal(t, "which see one shape", []bool{cosine("upright") > 0.98, cosine("orientations") > 0.7},
		[]bool{true, false})
}

func TestBadImagesAndAStopAreErrors(t *testing.T) {
	images := func(shape ...int) *tensor.Dense {
		return tensor.New(tensor.WithShape(shape...), tensor.Of(tensor.Float32))
	}
	_, err := Compute(t.Context(), "edges", images(1, 1, 4, 4), nil)
	expect.Error(t, err, "orientations or upright")
	_, err = Compute(t.Context(), "upright", images(4, 4), nil)
	expect.Error(t, err, "four axes")
	_, err = Compute(t.Context(), "upright", images(1, 9, 1, 1), nil)
	expect.Error(t, err, "3 pixels")
	ctx, stop := context.WithCancelCause(t.Context())
	stop(errors.New("enough"))
	_, err = Compute(ctx, "upright", images(1, 1, 4, 4), nil)
	expect.Error(t, err, "enough")
}
