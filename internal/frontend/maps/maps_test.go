package maps

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"genbound/internal/expect"
	"genbound/internal/ops"
)

// plain follows each step's definition for one image, in float64.
func plain(p *Program, image []float64) (vector []float64) {
	results := [][]float64{image}
	for _, s := range p.steps[1:] {
		reader := func(of int) func(c, y, x int) float64 {
			in := p.steps[of]
			return func(c, y, x int) float64 {
				c, y, x = min(c, in.Channels()-1), min(max(y, 0), in.Height()-1), min(max(x, 0), in.Width()-1)
				return results[of][(c*in.Height()+y)*in.Width()+x]
			}
		}
		result := make([]float64, s.Size())
		for i := range result {
			result[i] = plainValue(s.op, reader(s.a), reader(s.b), i/s.Positions(), i/s.Width()%s.Height(), i%s.Width())
		}
		results = append(results, result)
	}
	for _, group := range p.groups {
		vector = append(vector, results[group]...)
	}
	return vector
}

func plainValue(op any, a, b func(c, y, x int) float64, c, y, x int) (sum float64) {
	switch op := op.(type) {
	case filter:
		size, filters := op.bank.Size, 2*op.bank.Wavelets
		wave := func(c int) (sum float64) {
			for tap, weight := range op.bank.Weights[c%filters*size*size:][:size*size] {
				sum += float64(weight) * a(c/filters, y*op.stride+tap/size-size/2, x*op.stride+tap%size-size/2)
			}
			return sum
		}
		if op.modulus {
			return math.Hypot(wave(2*c), wave(2*c+1))
		}
		return wave(c)
	case resample:
		for i, down := range op.down.Values[y*op.down.Columns:][:op.down.Columns] {
			for j, across := range op.across.Values[x*op.across.Columns:][:op.across.Columns] {
				sum += float64(down) * float64(across) * a(c, i, j)
			}
		}
		return sum
	case mix:
		for in, weight := range op.Values[c*op.Columns:][:op.Columns] {
			sum += float64(weight) * a(in, y, x)
		}
		return sum
	case affine:
		return float64(op.factor)*a(c, y, x) + float64(op.shift)
	}
	u, v := a(c, y, x), b(c, y, x)
	return map[any]float64{
		arithmetic("Sqrt"): math.Sqrt(u), arithmetic("Relu"): max(u, 0),
		arithmetic("Sub"): u - v, arithmetic("Mul"): u * v, arithmetic("Div"): u / v,
	}[op]
}

func randomBank(source *rand.Rand, wavelets, size int) Bank {
	taps := size * size
	bank := Bank{wavelets, size, make([]float32, 2*wavelets*taps)}
	for filter := range 2 * wavelets {
		weights, sign := bank.Weights[filter*taps:][:taps], float32(1-2*(filter%2))
		for tap := range taps/2 + 1 {
			weight := float32(source.NormFloat64())
			weights[tap] += weight
			weights[taps-1-tap] += sign * weight
		}
	}
	return bank
}

func TestEachKernelAgreesWithItsDefinition(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	sparse := func(int, int) float64 { return max(0, source.NormFloat64()+0.5) }
	for _, shape := range []ops.Shape{ops.Image(1, 9, 9), ops.Image(3, 2, 7), ops.Image(2, 6, 1)} {
		p, image := New(shape)
		waves, moduli := image.Waves(randomBank(source, 8, 5), 2), image.Moduli(randomBank(source, 4, 3), 1)
		onePixel := moduli.Resample(NewMatrix(1, shape.Height(), sparse), NewMatrix(1, shape.Width(), sparse))
		oneChannel := moduli.Mix(1, sparse).Affine(2, 0.5)
		p.Output(waves, moduli, waves.Mix(5, sparse).ReLU(), moduli.Sqrt().Over(oneChannel), moduli.Minus(onePixel),
			waves.Times(waves), moduli.Resample(NewMatrix(3, shape.Height(), sparse),
				NewMatrix(4, shape.Width(), sparse)))
		const count = 19 // whole vectors and a part of one
		images := make([]float64, count*shape.Size())
		for i := range images {
			images[i] = float64(source.Float32())
		}
		for _, lanes := range usableLanes() {
			size := len(plain(p, images[:shape.Size()]))
			vectors, alone := make([]float32, count*size), make([]float32, size)
			runner := p.newRunner(lanes)
			runner.Run(vectors, images)
			for i := range count {
				image, vector := images[i*shape.Size():][:shape.Size()], vectors[i*size:][:size]
				runner.Run(alone, image)
				expect.Equal(t, "an image by itself", alone, vector)
				want := plain(p, image)
				for _, length := range p.Groups() {
					miss := 0.0
					for k := range length {
						miss = math.Hypot(miss, float64(vector[k])-want[k])
					}
					if !(miss <= 1e-5*floats.Norm(want[:length], 2)) {
						t.Fatalf("%v in %d lanes: a group of %d is off by %g", shape, lanes, length, miss)
					}
					vector, want = vector[length:], want[length:]
				}
			}
		}
	}
}
