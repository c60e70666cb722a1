package onnx

import (
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	pb "github.com/advancedclimatesystems/gonnx/onnx"

	"genbound/internal/expect"
	"genbound/internal/network"
	"genbound/internal/plan"
)

var fuzzed = strings.Fields("lenet-script lenet-dynamo residual-script residual-dynamo residual-dynamo-21 " +
	"convolutional-script mobile-script-unfolded mobile-dynamo-unoptimized dense-script dense-dynamo pruned-dynamo")

var opTypes = strings.Fields("Add Mul Div Sub Erf Greater Where Identity Relu Gelu LogSoftmax Reshape Flatten " +
	"Squeeze Unsqueeze Gemm MatMul InstanceNormalization GroupNormalization Conv MaxPool AveragePool " +
	"GlobalAveragePool ReduceMean Pad Constant Shape Cast CastLike Transpose ConstantOfShape Expand Concat " +
	"Gather Slice Range BatchNormalization LayerNormalization Dropout Clip Sigmoid LeakyRelu ReduceProd Size Mod Equal")

// damage makes a few changes that leave the file well-formed.
func damage(source *rand.Rand, g *pb.GraphProto) {
	odd := func() int64 { return []int64{0, 1, -1, 2, -2, 3, 5, 1 << 20, -1 << 40, 1<<63 - 1}[source.IntN(10)] }
	for range 1 + source.IntN(3) {
		if len(g.Node) == 0 || len(g.Initializer) == 0 {
			return
		}
		n, other := g.Node[source.IntN(len(g.Node))], g.Node[source.IntN(len(g.Node))]
		stored := g.Initializer[source.IntN(len(g.Initializer))]
		names := slices.Concat(other.Input, other.Output, []string{""})
		switch choice := source.IntN(9); {
		case choice == 0:
			n.Input = n.Input[:source.IntN(1+len(n.Input))]
		case choice == 1 && len(n.Input) > 0:
			n.Input[source.IntN(len(n.Input))] = names[source.IntN(len(names))]
		case choice == 2:
			n.Input = append(n.Input, stored.Name)
		case choice == 3 && len(other.Attribute) > 0:
			name := other.Attribute[source.IntN(len(other.Attribute))].Name
			set(n, &pb.AttributeProto{Name: name, I: odd(), F: float32(odd()),
				Ints: slices.Repeat([]int64{odd()}, source.IntN(5))})
		case choice == 4:
			stored.Dims = append(stored.Dims, 1)[source.IntN(2):]
			slices.Reverse(stored.Dims)
		case choice == 5 || choice == 6:
			if value := (node{NodeProto: n}).attribute("value").GetT(); value != nil {
				stored = value
			}
			*stored = pb.TensorProto{Name: stored.Name, DataType: int32(pb.TensorProto_INT64),
				Dims: []int64{source.Int64N(4)}}
			stored.Int64Data = []int64{odd(), odd(), odd()}[:stored.Dims[0]]
		default:
			n.OpType = opTypes[source.IntN(len(opTypes))]
		}
	}
}

// checkDamaged wants whatever is read to be a model that takes its own weights, or to be refused by package network. A
// file of kilobytes may not take hundreds of megabytes.
func checkDamaged(t *testing.T, content []byte, seed uint64) (isAccepted bool) {
	t.Helper()
	file, err := parse(content)
	if err != nil {
		return false
	}
	if seed > 0 {
		damage(rand.New(rand.NewPCG(seed, 1)), file.Graph)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	export, err := newReader("testdata").read(file.Graph)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 256<<20 {
		t.Errorf("seed %d: it took %d MB", seed, (after.TotalAlloc-before.TotalAlloc)>>20)
	}
	if err != nil {
		expect.Equal(t, "the message is short", len(err.Error()) < 1000, true)
		return false
	}
	model, err := network.FromGraph(export.Graph, plan.CrossEntropy)
	if err != nil {
		return false
	}
	if _, _, err := model.Load(export.Weights); err != nil && !strings.Contains(err.Error(), " holds ") { // a NaN
		t.Errorf("seed %d: %v", seed, err)
	}
	return true
}

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	content, err := os.ReadFile("testdata/" + name + ".onnx")
	expect.Success(tb, err)
	return content
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	source, accepted := rand.New(rand.NewPCG(1, 1)), 0
	for _, name := range fuzzed {
		for round := range uint64(300) {
			content, seed := fixture(t, name), source.Uint64()
			switch round % 5 {
			case 0:
				content[source.IntN(len(content))], seed = byte(source.IntN(256)), 0
			case 1:
				content, seed = content[:source.IntN(len(content))], 0
			}
			if checkDamaged(t, content, seed) {
				accepted++
			}
		}
	}
	expect.Equal(t, "some damage was harmless", accepted > 100, true)
}

// The fuzzer picks a fixture, the seed of its damage, and one byte to change.
func FuzzRead(f *testing.F) {
	for file := range uint8(len(fuzzed)) {
		f.Add(file, uint64(file), uint16(0), byte(0))
	}
	f.Fuzz(func(t *testing.T, file uint8, seed uint64, at uint16, change byte) {
		content := fixture(t, fuzzed[int(file)%len(fuzzed)])
		content[int(at)%len(content)] ^= change
		checkDamaged(t, content, seed)
	})
}
