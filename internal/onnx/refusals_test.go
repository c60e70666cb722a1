package onnx

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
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

func TestBatchNormAndSharedWeightsAreNamed(t *testing.T) {
	for _, exporter := range []string{"script", "dynamo"} {
		_, err := Read("testdata/batch_norm-" + exporter + ".onnx")
		expect.Error(t, err, "BatchNorm mixes", "GroupNorm")
		_, err = Read("testdata/shared-" + exporter + ".onnx")
		expect.Error(t, err, "two layers share the weight", `.weight"`)
	}
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	lenet := copyOf(t, "lenet-script")
	for message, edit := range map[string]func(*pb.GraphProto){
		`"/1/Tanh", of type "Sigmoid": it is not supported`: func(g *pb.GraphProto) {
			first(g, "Tanh").OpType = "Sigmoid"
		},
		"BatchNorm mixes":          func(g *pb.GraphProto) { first(g, "Tanh").OpType = "BatchNormalization" },
		"must end with its logits": func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Softmax" },
		"no part of a GELU":        func(g *pb.GraphProto) { first(g, "Tanh").OpType = "Erf" },
		"only the exact GELU": func(g *pb.GraphProto) {
			set(first(g, "Tanh"), &pb.AttributeProto{Name: "approximate", S: []byte("tanh")})
		},
		"dilation": func(g *pb.GraphProto) {
			set(first(g, "Conv"), &pb.AttributeProto{Name: "dilations", Ints: []int64{2, 2}})
		},
		"same for every side": func(g *pb.GraphProto) {
			set(first(g, "Conv"), &pb.AttributeProto{Name: "strides", Ints: []int64{1, 2}})
		},
		"with groups": func(g *pb.GraphProto) {
			set(first(g, "Conv"), &pb.AttributeProto{Name: "group", I: 3})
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
	_, err := lenet.read(bytes.Replace(lenet.content, []byte("PARAMETER target='9.bias'"),
		[]byte("   BUFFER target='9.bias'"), 1))
	expect.Error(t, err, `"9.bias" would be trained`)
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

// Whatever is read must be a model that takes its own weights, or be refused by package network.
func TestDamagedFilesNeverPanic(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 1))
	opTypes := strings.Fields("Add Mul Div Sub Erf Greater Where Identity Relu Gelu LogSoftmax Reshape Flatten " +
		"Squeeze Unsqueeze Gemm MatMul InstanceNormalization GroupNormalization Conv MaxPool AveragePool " +
		"GlobalAveragePool ReduceMean Pad Constant Shape Cast CastLike Transpose ConstantOfShape Expand Concat " +
		"Gather Slice Range")
	odd := func() int64 { return []int64{0, 1, -1, 2, -2, 3, 5, 1 << 20, -1 << 40, 1<<63 - 1}[source.IntN(10)] }
	damage := func(g *pb.GraphProto) {
		for range 1 + source.IntN(3) {
			n, other := g.Node[source.IntN(len(g.Node))], g.Node[source.IntN(len(g.Node))]
			stored := g.Initializer[source.IntN(len(g.Initializer))]
			names := slices.Concat(other.Input, other.Output, []string{""})
			switch choice := source.IntN(8); {
			case choice == 0:
				n.Input = n.Input[:source.IntN(1+len(n.Input))]
			case choice == 1 && len(n.Input) > 0:
				n.Input[source.IntN(len(n.Input))] = names[source.IntN(len(names))]
			case choice == 2:
				n.Input = append(n.Input, stored.Name)
			case choice == 3 && len(other.Attribute) > 0:
				name := other.Attribute[source.IntN(len(other.Attribute))].Name
				set(n, &pb.AttributeProto{Name: name, I: odd(), Ints: slices.Repeat([]int64{odd()}, source.IntN(5))})
			case choice == 4:
				stored.Dims = append(stored.Dims, 1)[source.IntN(2):]
				slices.Reverse(stored.Dims)
			case choice == 5:
				*stored = pb.TensorProto{Name: stored.Name, DataType: int32(pb.TensorProto_INT64),
					Dims: []int64{source.Int64N(4)}}
				stored.Int64Data = []int64{odd(), odd(), odd()}[:stored.Dims[0]]
			default:
				n.OpType = opTypes[source.IntN(len(opTypes))]
			}
		}
	}
	accepted := 0
	for _, name := range strings.Fields("lenet-script lenet-dynamo residual-script residual-dynamo " +
		"residual-dynamo-21 convolutional-script") {
		file := copyOf(t, name)
		for round := range 600 {
			content := slices.Clone(file.content)
			content[source.IntN(len(content))] = byte(source.IntN(256))
			var export *Model
			var err error
			switch round % 5 {
			case 0:
				export, err = file.read(content)
			case 1:
				_, err = file.read(content[:source.IntN(len(content))])
			default:
				export, err = file.readEdited(damage)
			}
			if err != nil && len(err.Error()) > 1000 {
				t.Fatalf("a message of %d bytes", len(err.Error()))
			}
			if export == nil {
				continue
			}
			if model, err := network.FromGraph(export.Graph, plan.CrossEntropy); err == nil {
				accepted++
				// A NaN or an infinity.
				if err := model.Check(export.Weights); err != nil && !strings.Contains(err.Error(), " holds ") {
					t.Errorf("%s, round %d: %v", name, round, err)
				}
			}
		}
	}
	expect.Equal(t, "some damage was harmless", accepted > 100, true)
}
