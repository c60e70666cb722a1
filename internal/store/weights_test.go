package store

import (
	"encoding/binary"
	"testing"

	"gorgonia.org/tensor"

	"genbound/graph"
	"genbound/internal/expect"
	"genbound/internal/random"
)

func file(header string, data ...byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

func TestRoundTripAndDamage(t *testing.T) {
	values := []float32{1, -2.5, 1e-40, 4, 5, 6}
	content, err := EncodeWeights(graph.Weights{"fc1.weight": tensor.New(tensor.WithShape(2, 3),
		tensor.WithBacking(values))}, map[string]string{"layers": "out"})
	expect.Success(t, err)
	weights, err := decodeWeights(content)
	expect.Success(t, err)
	expect.Equal(t, "values", weights["fc1.weight"].Float32s(), values)
	expect.Equal(t, "shape", weights["fc1.weight"].Shape(), tensor.Shape{2, 3})

	for length := range content {
		_, err := decodeWeights(content[:length:length])
		expect.Error(t, err, "cut off")
	}
	source := random.New(1, random.Synthetic, 0)
	for range 2000 { // damage to the header is refused, or leaves the numbers as they were
		damaged := append([]byte(nil), content...)
		damaged[source.IntN(len(content)-4*len(values))] = byte(source.IntN(256))
		weights, _ := decodeWeights(damaged)
		for _, read := range weights {
			expect.Equal(t, "values", read.Float32s(), values)
		}
	}
}

func TestOtherTensorsAreRefusedByName(t *testing.T) {
	_, err := decodeWeights(file(`{"fc1.bias":{"dtype":"F16","shape":[1],"data_offsets":[0,2]}}`, 0, 0))
	expect.Error(t, err, `"fc1.bias" is F16`)
	_, err = decodeWeights(file(`{"fc1.bias":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}}`))
	expect.Error(t, err, `"fc1.bias"`, "[0]")
}
