package onnx

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"genbound/internal/expect"
)

// copied is a fixture in a folder of its own, with any external data.
type copied struct {
	t       *testing.T
	path    string
	content []byte
}

func copyOf(t *testing.T, name string) copied {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "models")
	expect.Success(t, os.CopyFS(folder, os.DirFS("testdata")))
	path := filepath.Join(folder, name+".onnx")
	content, err := os.ReadFile(path)
	expect.Success(t, err)
	return copied{t, path, content}
}

func (c copied) read(content []byte) (*Model, error) {
	c.t.Helper()
	expect.Success(c.t, os.WriteFile(c.path, content, 0o644))
	return Read(c.path)
}

func (c copied) readEdited(edit func(*pb.GraphProto)) (*Model, error) {
	c.t.Helper()
	model := &pb.ModelProto{}
	expect.Success(c.t, proto.Unmarshal(c.content, model))
	edit(model.Graph)
	content, err := proto.Marshal(model)
	expect.Success(c.t, err)
	return c.read(content)
}

func first(g *pb.GraphProto, opType string) *pb.NodeProto {
	return g.Node[slices.IndexFunc(g.Node, func(n *pb.NodeProto) bool { return n.OpType == opType })]
}

func set(n *pb.NodeProto, attribute *pb.AttributeProto) {
	n.Attribute = append([]*pb.AttributeProto{attribute}, n.Attribute...)
}

func TestWhatTheExportHasLostIsNamed(t *testing.T) {
	read := func(name string) Losses {
		export, err := Read("testdata/" + name + ".onnx")
		expect.Success(t, err)
		return export.Losses
	}
	for _, exporter := range []string{"script", "dynamo"} {
		expect.Equal(t, "folded layers", read("batch_norm-"+exporter).Folded, 1)
		expect.Equal(t, "pruned weights", read("pruned-"+exporter).Untrainable,
			map[string]error{"2.weight": errNoParameter})
		_, err := Read("testdata/shared-" + exporter + ".onnx")
		expect.Error(t, err, "two layers share the weight", `.weight"`)
	}
	expect.Equal(t, "tied weights", read("tied-script").Untrainable,
		map[string]error{"2.weight": errTied, "4.weight": errTied})
	expect.Equal(t, "losses", read("mobile-script-unfolded"),
		Losses{Constants: []string{"mean", "deviation"}, Untrainable: map[string]error{}})
	_, err := copyOf(t, "mobile-script-unfolded").readEdited(func(g *pb.GraphProto) {
		set(first(g, "BatchNormalization"), &pb.AttributeProto{Name: "training_mode", I: 1})
	})
	expect.Error(t, err, "BatchNorm in training mode", "model.eval()")
}

func TestABiasThatAnExporterGaveTwoLayersIsRefused(t *testing.T) {
	_, err := copyOf(t, "residual-dynamo").readEdited(func(g *pb.GraphProto) {
		g.Initializer = append(g.Initializer, &pb.TensorProto{
			Name: "relu_bias", DataType: int32(pb.TensorProto_FLOAT), Dims: []int64{4},
			FloatData: []float32{1, 2, 3, 4},
		})
		for _, n := range g.Node {
			if n.OpType == "Conv" && strings.HasPrefix(n.Input[1], "blocks.0") {
				n.Input = append(n.Input[:2], "relu_bias")
			}
		}
	})
	expect.Error(t, err, "the file is not your model")
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	lenet := copyOf(t, "lenet-script")
	for message, edit := range map[string]func(*pb.GraphProto){
		`"/1/Tanh", of type "Mish": it is not supported`: func(g *pb.GraphProto) {
			first(g, "Tanh").OpType = "Mish"
		},
		"whose slope is 1/6":      func(g *pb.GraphProto) { first(g, "Tanh").OpType = "HardSigmoid" },
		"only ReLU and ReLU6":     func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Clip" },
		"it casts to UNDEFINED":   func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Cast" },
		"only at the model's end": func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Softmax" },
		"no part of a GELU":       func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Erf" },
		"only the exact GELU": func(g *pb.GraphProto) {
			first(g, "Tanh").OpType = "Gelu"
			set(first(g, "Gelu"), &pb.AttributeProto{Name: "approximate", S: []byte("tanh")})
		},
		"opset_version=17": func(g *pb.GraphProto) {
			first(g, "Tanh").OpType = "ReduceMean"
			set(first(g, "ReduceMean"), &pb.AttributeProto{Name: "axes", Ints: []int64{-3, -2, -1}})
		},
		"dilation": func(g *pb.GraphProto) {
			set(first(g, "Conv"), &pb.AttributeProto{Name: "dilations", Ints: []int64{2, 2}})
		},
		"same for every side": func(g *pb.GraphProto) {
			set(first(g, "Conv"), &pb.AttributeProto{Name: "strides", Ints: []int64{1, 2}})
		},
		"only a Linear": func(g *pb.GraphProto) {
			set(first(g, "Gemm"), &pb.AttributeProto{Name: "alpha", F: 2})
		},
		"batch of 2 first": func(g *pb.GraphProto) {
			set(first(g, "Flatten"), &pb.AttributeProto{Name: "axis", I: 2})
		},
		"2 outputs":           func(g *pb.GraphProto) { g.Output = append(g.Output, g.Output[0]) },
		"vector of logits":    func(g *pb.GraphProto) { g.Output[0].Name = first(g, "Conv").Output[0] },
		"no earlier node":     func(g *pb.GraphProto) { slices.Reverse(g.Node) },
		"in float32":          func(g *pb.GraphProto) { g.Initializer[0].DataType = int32(pb.TensorProto_FLOAT16) },
		"the limit of 65536":  func(g *pb.GraphProto) { g.Node = slices.Repeat([]*pb.NodeProto{{}}, maxNodes+1) },
		"more than the limit": func(g *pb.GraphProto) { g.Initializer[0].Dims = []int64{1 << 30, 1 << 30, 1 << 30} },
		"values of its shape": func(g *pb.GraphProto) { g.Initializer[0].Dims[0] = 1 << 20 },
	} {
		_, err := lenet.readEdited(edit)
		expect.Error(t, err, lenet.path, message)
	}
}

func TestNoParameterIsLostOrMadeUp(t *testing.T) {
	lenet := copyOf(t, "lenet-dynamo")
	export, err := lenet.read(bytes.Replace(lenet.content, []byte("PARAMETER target='9.bias'"),
		[]byte("   BUFFER target='9.bias'"), 1))
	expect.Success(t, err)
	expect.Equal(t, "a buffer", export.Untrainable, map[string]error{"9.bias": errNoParameter})
	_, err = lenet.readEdited(func(g *pb.GraphProto) { g.Output[0].Name = first(g, "Gemm").Output[0] })
	expect.Error(t, err, `no layer has the parameter "9.bias"`)
}

func TestHugeFilesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	lenet := copyOf(t, "lenet-script")
	const graphField, emptyNode = 7, "\x0a\x00"
	_, err := lenet.read(protowire.AppendBytes(protowire.AppendTag(nil, graphField, protowire.BytesType),
		bytes.Repeat([]byte(emptyNode), maxFields)))
	expect.Error(t, err, "limit of 1048576 fields")
	expect.Success(t, os.Truncate(lenet.path, maxFileBytes+1))
	_, err = Read(lenet.path)
	expect.Error(t, err, "not a file of at most")
}

func TestExternalDataStaysInItsFolder(t *testing.T) {
	lenet := copyOf(t, "lenet-dynamo")
	folder := filepath.Dir(lenet.path)
	outside := filepath.Join(folder, "..", "outside")
	expect.Success(t, os.Link(lenet.path+".data", outside))
	expect.Success(t, os.Symlink(outside, filepath.Join(folder, "link")))
	with := func(key, value string) error {
		_, err := lenet.readEdited(func(g *pb.GraphProto) {
			for _, tensor := range g.Initializer {
				tensor.ExternalData = append(tensor.ExternalData, &pb.StringStringEntryProto{Key: key, Value: value})
			}
		})
		return err
	}
	expect.Success(t, with("location", "./lenet-dynamo.onnx.data"))
	for _, location := range []string{"../outside", outside, "link", "missing", ""} {
		expect.Error(t, with("location", location), "must lie inside the model's folder")
	}
	for _, entry := range [][2]string{{"offset", "-1"}, {"offset", "9223372036854775807"}, {"length", "4"},
		{"location", "."}} {
		expect.Error(t, with(entry[0], entry[1]), "cut off, or belongs to another export")
	}
}
