package store

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/nlpodyssey/safetensors"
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

// ReadWeights reads a file of float32 tensors, and its metadata.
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

func decodeWeights(content []byte) (map[string]*tensor.Dense, error) {
	file, err := safetensors.Deserialize(content)
	if err != nil {
		return nil, fmt.Errorf("it is cut off or not a safetensors file (%w)", err)
	}
	weights := map[string]*tensor.Dense{}
	for _, named := range file.Tensors() {
		view := named.TensorView
		if view.DType() != safetensors.F32 || view.DataLen() == 0 || len(view.Shape()) == 0 {
			return nil, fmt.Errorf("tensor %q is %v of shape %v, not an array of F32", named.Name, view.DType(), view.Shape())
		}
		var shape []int
		for _, dim := range view.Shape() {
			shape = append(shape, int(dim))
		}
		values := make([]float32, view.DataLen()/4)
		if _, err := binary.Decode(view.Data(), binary.LittleEndian, values); err != nil {
			return nil, err
		}
		weights[named.Name] = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
	}
	return weights, nil
}
