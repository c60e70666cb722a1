// Package onnx turns a model that PyTorch exported into a model's nodes, with its weights under the names of the
// module's state_dict.
//
// It runs the file's graph on symbols: each value is a constant, or the output of one of our nodes seen in some shape.
package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"gorgonia.org/tensor"

	"genbound/internal/ops"
)

// Model is what was understood of a file.
type Model struct {
	Graph *ops.Graph
	// Weights also has each BatchNorm's statistics.
	Weights  map[string]*tensor.Dense
	Metadata map[string]string
	Losses
}

// Losses are where the export is no longer the module that it was made from.
type Losses struct {
	// Folded counts the layers into whose weights a BatchNorm was folded.
	Folded int
	// Constants may have been parameters, which the older exporter does not tell from buffers.
	Constants []string
	// Untrainable says, by their names, why some weights would not train as they do in the module.
	Untrainable map[string]error
}

// Outputs is the number of logits.
func (m *Model) Outputs() int { return m.Graph.Shape(m.Graph.Output()).Size() }

// On is the model for a data set's shape. One that takes vectors also takes images of as many values.
func (m *Model) On(data ops.Shape) (*ops.Graph, error) {
	own := m.Graph.Input
	switch {
	case own.AsImage() == data:
		return m.Graph, nil
	case own.Size() == data.Size() && own.Positions() == 1:
		return m.Graph.On(data)
	}
	var flags []string
	if side := own.Height(); side > 1 && own.Width() == side && data.Height() > 1 {
		if data.Height() != side || data.Width() != side {
			flags = append(flags, fmt.Sprint("--resize ", side))
		}
		if own.Channels() == 3 && data.Channels() == 1 {
			flags = append(flags, "--normalize imagenet, which repeats a grey picture")
		} else if own.Channels() != data.Channels() {
			flags = nil
		}
	}
	advice := "export it with an example of that shape"
	if flags != nil {
		advice = fmt.Sprintf("give %s, or %s", strings.Join(flags, " and "), advice)
	}
	return nil, fmt.Errorf("takes inputs of %v, and the data has %v; %s", own, data, advice)
}

// IsPath tells a file's name from a layer list or a model's name.
func IsPath(text string) bool { return strings.EqualFold(filepath.Ext(text), ".onnx") }

// Read reads a file, and any external data beside it.
func Read(path string) (*Model, error) {
	file, err := readFile(path)
	var model *Model
	if err == nil {
		model, err = newReader(filepath.Dir(path)).read(file.GetGraph())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	model.Metadata = map[string]string{}
	for _, entry := range file.MetadataProps {
		model.Metadata[entry.GetKey()] = entry.GetValue()
	}
	return model, nil
}

func newReader(folder string) *reader {
	return &reader{
		folder: folder, values: map[string]value{}, stored: map[string]*pb.TensorProto{}, modules: map[string]bool{},
		joined: map[[2]int]int{}, users: map[string]string{}, Losses: Losses{Untrainable: map[string]error{}},
	}
}

const (
	maxRank  = 8
	maxNodes = 1 << 16
	maxSize  = 1 << 24 // of an axis, up to which a float32 holds every whole number
)

// value is what a node gives.
type value struct {
	constant *constant // or else:
	item     int       // among the reader's
	dims     []int     // the batch comes first
	// A value that is only part of a layer has one of these.
	gelu       *gelu  // a function of the item
	madeBy     string // the node that gave that function
	threshold  bool   // where the item is so large that softplus is the identity
	isExpanded bool   // the item, repeated for a larger shape than the dims
}

func (v value) isWhole() bool {
	return v.constant == nil && v.gelu == nil && !v.threshold && !v.isExpanded
}

type reader struct {
	folder     string
	stored     map[string]*pb.TensorProto // that no node has read yet
	claimed    float64
	held       int // the values that have been read from the file
	values     map[string]value
	items      []item            // the first is the input
	joined     map[[2]int]int    // the items that concatenate two others
	owned      map[string]bool   // the module's parameters, if the file lists them
	batchNorms []string          // its BatchNorm layers, likewise
	modules    map[string]bool   // whose parameters have been read
	users      map[string]string // the weight that each initializer without a name has become
	Losses
}

// node is a node with its inputs. One that is left out has neither a constant nor dims.
type node struct {
	*pb.NodeProto
	inputs []value
}

func (r *reader) read(g *pb.GraphProto) (*Model, error) {
	if len(g.Node) > maxNodes {
		return nil, fmt.Errorf("it has more than the limit of %d nodes", maxNodes)
	}
	for _, t := range g.Initializer {
		r.stored[t.Name] = t
	}
	r.readSignature(g)
	if err := r.readInput(g); err != nil {
		return nil, err
	}
	for _, n := range needed(g) {
		if err := r.run(n, g.Output[0].Name); err != nil {
			return nil, fmt.Errorf("%s: %w", node{NodeProto: n}.label(), err)
		}
	}
	output, known := r.values[g.Output[0].Name]
	if output = r.settled(output); output.gelu != nil {
		return nil, fmt.Errorf("%s: %w", output.madeBy, errArithmetic)
	}
	if !known || !output.isWhole() || len(output.dims) > 2 || r.items[output.item].shape.Positions() != 1 {
		return nil, errors.New("its output must be one vector of logits for each example, from a linear layer or a " +
			"global pool")
	}
	model, err := r.model(output.item)
	if err != nil {
		return nil, err
	}
	err = r.checkSignature(model)
	model.Losses = r.Losses
	return model, err
}

// needed are the nodes that lead to the output.
func needed(g *pb.GraphProto) (nodes []*pb.NodeProto) {
	isRead := map[string]bool{g.Output[0].Name: true}
	for _, n := range slices.Backward(g.Node) {
		if slices.ContainsFunc(n.Output, func(name string) bool { return isRead[name] }) {
			nodes = append(nodes, n)
			for _, name := range n.Input {
				isRead[name] = name != ""
			}
		}
	}
	slices.Reverse(nodes)
	return nodes
}

func (r *reader) readInput(g *pb.GraphProto) error {
	inputs := slices.DeleteFunc(g.Input, func(input *pb.ValueInfoProto) bool { return r.stored[input.Name] != nil })
	if len(inputs) != 1 || len(g.Output) != 1 {
		return fmt.Errorf("it has %d inputs and %d outputs, and must take the images and give the logits", len(inputs),
			len(g.Output))
	}
	var dims []int
	for _, dim := range inputs[0].GetType().GetTensorType().GetShape().GetDim() {
		dims = append(dims, int(dim.GetDimValue()))
	}
	if len(dims) > 0 && dims[0] == 0 {
		dims[0] = 2 // for a batch of any size
	}
	if len(dims) < 2 || len(dims) > 4 || slices.Min(dims) < 1 || slices.Max(dims) > maxSize || !isModest(dims) {
		return fmt.Errorf("its input has the shape %.60s, and must be a batch of images or vectors of a fixed size",
			fmt.Sprint(dims))
	}
	r.items, r.values[inputs[0].Name] = []item{{shape: shapeOf(dims)}}, value{dims: dims}
	return nil
}

// isModest tells a shape whose size cannot overflow.
func isModest(dims []int) bool {
	size := 1.0
	for _, dim := range dims {
		size *= float64(max(1, dim))
	}
	return size < 1<<50
}

// shapeOf is one example's part of a batch of vectors, grey images or images.
func shapeOf(dims []int) ops.Shape {
	switch len(dims) {
	case 3:
		return ops.Image(1, dims[1], dims[2])
	case 4:
		return ops.Image(dims[1], dims[2], dims[3])
	}
	return ops.Vector(product(dims[1:]))
}

func (r *reader) run(proto *pb.NodeProto, output string) (err error) {
	n, isConstant := node{NodeProto: proto}, true
	for _, name := range proto.Input {
		if t := r.stored[name]; t != nil {
			c, err := r.decode(t)
			if err != nil {
				return err
			}
			c.isStored, r.values[name] = true, value{constant: c}
			delete(r.stored, name)
		}
		input, known := r.values[name]
		if !known && name != "" {
			return fmt.Errorf("no earlier node gives its input %.80q, or that is a node's second output", name)
		}
		n.inputs, isConstant = append(n.inputs, input), isConstant && input.dims == nil
	}
	var result value
	switch {
	case len(n.Output) == 0 || n.OpType != "Constant" && n.input(0).constant == nil && n.input(0).dims == nil:
		return errDamaged
	case n.Domain != "" && n.Domain != "ai.onnx":
		return errUnsupported
	case (n.OpType == "Shape" || n.OpType == "Size") && n.inputs[0].isExpanded:
		return errUnsupported
	case isConstant || n.OpType == "Shape" || n.OpType == "Size" || n.OpType == "CastLike" &&
		n.inputs[0].constant != nil:
		result.constant, err = r.fold(n)
	default:
		result, err = r.apply(n, n.Output[0] == output)
	}
	r.values[n.Output[0]] = result
	return err
}

func (n node) label() string {
	return fmt.Sprintf("node %.80q, of type %.40q", cmp.Or(n.Name, append(n.Output, "")[0]), n.OpType)
}

func (n node) input(i int) value {
	if i < len(n.inputs) {
		return n.inputs[i]
	}
	return value{}
}

func (n node) attribute(name string) *pb.AttributeProto {
	if i := slices.IndexFunc(n.Attribute, func(a *pb.AttributeProto) bool { return a.Name == name }); i >= 0 {
		return n.Attribute[i]
	}
	return nil
}

func (n node) text(name string) string { return string(n.attribute(name).GetS()) }

func (n node) whole(name string, absent int) int {
	if a := n.attribute(name); a != nil {
		return int(max(-maxSize, min(a.I, maxSize)))
	}
	return absent
}

func (n node) real(name string, absent float32) float32 {
	if a := n.attribute(name); a != nil {
		return a.F
	}
	return absent
}

// number is an attribute or, in later opsets, the i-th input. It is NaN if that has several.
func (n node) number(name string, i int, absent float32) float32 {
	switch c := n.input(i).constant; {
	case c == nil:
		return n.real(name, absent)
	case len(c.values) == 1:
		return c.values[0]
	}
	return float32(math.NaN())
}

// wholes are an attribute's, or in later opsets those of the i-th input.
func (n node) wholes(name string, i int) (list []int) {
	if c := n.input(i).constant; c != nil {
		return c.wholes()
	}
	for _, number := range n.attribute(name).GetInts() {
		list = append(list, int(max(-maxSize, min(number, maxSize))))
	}
	return list
}

// noInput is for [node.wholes] of what is always an attribute.
const noInput = maxNodes

func product(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}
