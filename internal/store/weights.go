package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
	"gorgonia.org/tensor"

	"genbound/internal/hostmem"
)

// EncodeWeights returns the content of a file. The same weights and metadata give the same bytes.
func EncodeWeights(weights map[string]*tensor.Dense, metadata map[string]string) ([]byte, error) {
	views := map[string]safetensors.TensorView{}
	for name, values := range weights {
		var shape []uint64
		for _, dim := range values.Shape() {
			shape = append(shape, uint64(dim))
		}
		data, err := binary.Append(nil, binary.LittleEndian, values.Float32s())
		if err != nil {
			return nil, err
		}
		if views[name], err = safetensors.NewTensorView(safetensors.F32, shape, data); err != nil {
			return nil, err
		}
	}
	return safetensors.Serialize(views, metadata)
}

// ReadWeights reads a file of floating-point tensors as float32, and its metadata.
func ReadWeights(path string) (map[string]*tensor.Dense, map[string]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > hostmem.Limit()/2 {
		return nil, nil, fmt.Errorf("%s is not a file that fits in memory", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	weights, err := decodeWeights(content)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	_, header, err := safetensors.ReadMetadata(content)
	return weights, header.Metadata(), err
}

// torchFile matches the start of what torch.save writes: a zip archive, or in its old form a pickle of a magic number.
var torchFile = [][]byte{[]byte("PK\x03\x04"), []byte("\x80\x02\x8a\x0a")}

func decodeWeights(content []byte) (map[string]*tensor.Dense, error) {
	file, err := safetensors.Deserialize(content)
	if err != nil && slices.ContainsFunc(torchFile, func(start []byte) bool {
		return bytes.HasPrefix(content, start)
	}) {
		return nil, errors.New("it looks like a PyTorch .pt file, which only Python can read. Convert it with: " +
			`import torch, safetensors.torch as st; ` +
			`st.save_file(torch.load("FILE.pt", map_location="cpu"), "FILE.safetensors")`)
	}
	if err != nil {
		return nil, fmt.Errorf("it is cut off or not a safetensors file (%.200s)", err.Error())
	}
	weights := map[string]*tensor.Dense{}
	for _, named := range file.Tensors() {
		view := named.TensorView
		if strings.HasSuffix(named.Name, ".num_batches_tracked") { // which only BatchNorm's training mode uses
			continue
		}
		decode := floatDecoders[view.DType()]
		if decode == nil || view.DataLen() == 0 || len(view.Shape()) == 0 {
			return nil, fmt.Errorf("tensor %q is %v of shape %v, not an array of F16, BF16, F32 or F64", named.Name,
				view.DType(), view.Shape())
		}
		var shape []int
		for _, dim := range view.Shape() {
			shape = append(shape, int(dim))
		}
		values := make([]float32, view.DataLen()/view.DType().Size())
		for i := range values {
			values[i] = decode(view.Data()[uint64(i)*view.DType().Size():])
		}
		weights[named.Name] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	}
	return weights, nil
}

var floatDecoders = map[safetensors.DType]func([]byte) float32{
	safetensors.F16: func(b []byte) float32 { return float16.Frombits(binary.LittleEndian.Uint16(b)).Float32() },
	safetensors.BF16: func(b []byte) float32 {
		return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16)
	},
	safetensors.F32: func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) },
	safetensors.F64: func(b []byte) float32 { return float32(math.Float64frombits(binary.LittleEndian.Uint64(b))) },
}
