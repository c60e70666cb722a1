package onnx

import (
	"fmt"
	"maps"
	"os"
	"slices"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"google.golang.org/protobuf/proto"
)

// The versions that files are written in.
const (
	irVersion = 8
	opset     = 17
)

const producer = "genbound"

// IsOurs reports whether a file is one that a [Writer] gave.
func IsOurs(path string) bool {
	model := &pb.ModelProto{}
	content, err := os.ReadFile(path)
	return err == nil && proto.Unmarshal(content, model) == nil && model.ProducerName == producer
}

// Writer builds an ONNX file node by node. Its values have the batch first, of any size.
type Writer struct {
	graph pb.GraphProto
	names int
}

// Value names a tensor of a [Writer].
type Value string

// Attributes are a node's, by name: each an int, a []int, a float64 or a string.
type Attributes map[string]any

// NewWriter starts a graph whose input has examples of the given shape.
func NewWriter(dims ...int) (*Writer, Value) {
	w := &Writer{graph: pb.GraphProto{Name: "genbound"}}
	w.graph.Input = append(w.graph.Input, batchOf("inputs", dims...))
	return w, "inputs"
}

func batchOf(name string, dims ...int) *pb.ValueInfoProto {
	shape := []*pb.TensorShapeProto_Dimension{{Value: &pb.TensorShapeProto_Dimension_DimParam{DimParam: "batch"}}}
	for _, dim := range wide(dims) {
		shape = append(shape,
			&pb.TensorShapeProto_Dimension{Value: &pb.TensorShapeProto_Dimension_DimValue{DimValue: dim}})
	}
	kind := &pb.TypeProto_Tensor{ElemType: int32(pb.TensorProto_FLOAT), Shape: &pb.TensorShapeProto{Dim: shape}}
	return &pb.ValueInfoProto{Name: name, Type: &pb.TypeProto{Value: &pb.TypeProto_TensorType{TensorType: kind}}}
}

func wide(numbers []int) []int64 {
	widened := make([]int64, len(numbers))
	for i, number := range numbers {
		widened[i] = int64(number)
	}
	return widened
}

func (w *Writer) newName(kind string) string {
	w.names++
	return fmt.Sprint("/", kind, w.names)
}

// Op adds a node without attributes.
func (w *Writer) Op(kind string, inputs ...Value) Value { return w.Node(kind, nil, inputs...) }

// Node adds a node.
func (w *Writer) Node(kind string, attributes Attributes, inputs ...Value) Value {
	name := w.newName(kind)
	node := &pb.NodeProto{Name: name, OpType: kind, Output: []string{name}}
	for _, input := range inputs {
		node.Input = append(node.Input, string(input))
	}
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		a := &pb.AttributeProto{Name: key}
		switch value := attributes[key].(type) {
		case int:
			a.Type, a.I = pb.AttributeProto_INT, int64(value)
		case []int:
			a.Type, a.Ints = pb.AttributeProto_INTS, wide(value)
		case float64:
			a.Type, a.F = pb.AttributeProto_FLOAT, float32(value)
		case string:
			a.Type, a.S = pb.AttributeProto_STRING, []byte(value)
		}
		node.Attribute = append(node.Attribute, a)
	}
	w.graph.Node = append(w.graph.Node, node)
	return Value(name)
}

// Named adds a constant under a name of its own.
func (w *Writer) Named(name string, values []float32, dims ...int) Value {
	w.graph.Initializer = append(w.graph.Initializer,
		&pb.TensorProto{Name: name, DataType: int32(pb.TensorProto_FLOAT), Dims: wide(dims), FloatData: values})
	return Value(name)
}

// Floats adds a constant.
func (w *Writer) Floats(values []float32, dims ...int) Value {
	return w.Named(w.newName("floats"), values, dims...)
}

// Scalar adds a constant number.
func (w *Writer) Scalar(value float64) Value { return w.Floats([]float32{float32(value)}) }

// Ints adds a constant list.
func (w *Writer) Ints(values ...int) Value {
	name := w.newName("ints")
	w.graph.Initializer = append(w.graph.Initializer, &pb.TensorProto{
		Name: name, DataType: int32(pb.TensorProto_INT64), Dims: []int64{int64(len(values))}, Int64Data: wide(values),
	})
	return Value(name)
}

// Reshape gives each example another shape.
func (w *Writer) Reshape(x Value, dims ...int) Value {
	return w.Op("Reshape", x, w.Ints(append([]int{-1}, dims...)...))
}

// Sum adds up along some axes, which it keeps.
func (w *Writer) Sum(x Value, axes ...int) Value { return w.Op("ReduceSum", x, w.Ints(axes...)) }

// Finish returns the content of a file whose output is so many logits.
func (w *Writer) Finish(logits Value, classes int, version string, metadata map[string]string) ([]byte, error) {
	w.Op("Identity", logits)
	w.graph.Node[len(w.graph.Node)-1].Output[0] = "logits"
	w.graph.Output = append(w.graph.Output, batchOf("logits", classes))
	model := &pb.ModelProto{
		IrVersion: irVersion, OpsetImport: []*pb.OperatorSetIdProto{{Version: opset}}, Graph: &w.graph,
		ProducerName: producer, ProducerVersion: version,
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		model.MetadataProps = append(model.MetadataProps, &pb.StringStringEntryProto{Key: key, Value: metadata[key]})
	}
	return proto.Marshal(model)
}
