package store

import (
	"encoding/binary"
	"fmt"
	"testing"

	"gorgonia.org/tensor"

	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/random"
)

func file(header string, data ...byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

func TestRoundTripAndDamage(t *testing.T) {
	values := []float32{1, -2.5, 1e-40, 4, 5, 6}
	content, err := EncodeWeights(network.Weights{"fc1.weight": tensor.New(tensor.WithShape(2, 3),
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

func TestEveryFloatTypeIsRead(t *testing.T) {
	for dtype, bytes := range map[string][]byte{
		"F16": {0, 0xc1}, "BF16": {0x20, 0xc0}, "F32": {0, 0, 0x20, 0xc0}, "F64": {0, 0, 0, 0, 0, 0, 4, 0xc0},
	} {
		weights, err := decodeWeights(file(fmt.Sprintf(`{"b":{"dtype":%q,"shape":[2],"data_offsets":[0,%d]}}`, dtype,
			2*len(bytes)), append(make([]byte, len(bytes)), bytes...)...))
		expect.Success(t, err)
		expect.Equal(t, dtype, weights["b"].Float32s(), []float32{0, -2.5})
	}
}

func TestOtherTensorsAndFilesAreRefusedByName(t *testing.T) {
	for message, content := range map[string][]byte{
		`"fc1.bias" is I16`:              file(`{"fc1.bias":{"dtype":"I16","shape":[1],"data_offsets":[0,2]}}`, 0, 0),
		`"fc1.bias" is F32 of shape [0]`: file(`{"fc1.bias":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}}`),
		"PyTorch .pt file":               []byte("PK\x03\x04 and the rest of an archive"),
		"save_file(torch.load(":          []byte("\x80\x02\x8a\x0a and the rest of a pickle"),
	} {
		_, err := decodeWeights(content)
		expect.Error(t, err, message)
	}
}
