package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	pb "github.com/advancedclimatesystems/gonnx/onnx"

	"genbound/internal/ops"
)

// The exporters rename, merge and drop parameters. This file gets the state_dict's names back.

// The numbers of the field metadata_props.
const (
	nodeMetadata  = 9
	graphMetadata = 16
)

var (
	signatureEntry = regexp.MustCompile(`(PARAMETER|BUFFER) target='([^']*)'`)
	innermostScope = regexp.MustCompile(`'([^']*)', '[^']*'\]$`)
	repeatedCall   = regexp.MustCompile(`_\d+$`)
)

// readSignature takes the list of parameters that the newer exporter gives.
func (r *reader) readSignature(g *pb.GraphProto) {
	r.owned = map[string]bool{}
	signature := metadata(g, graphMetadata, "pkg.torch.export.ExportedProgram.graph_signature")
	for _, entry := range signatureEntry.FindAllStringSubmatch(signature, maxNodes) {
		if layer, isBatchNorm := strings.CutSuffix(entry[2], ".running_mean"); isBatchNorm {
			r.batchNorms = append(r.batchNorms, layer)
		}
		if entry[1] == "PARAMETER" {
			r.owned[entry[2]] = true
		}
	}
}

// checkSignature wants the weights that were found to be exactly the module's parameters, if the file lists those.
func (r *reader) checkSignature(model *Model) error {
	if len(r.owned) == 0 {
		return nil
	}
	explained := map[string]bool{} // the modules whose parameters have gone into other weights
	for _, layer := range r.batchNorms {
		if model.Weights[layer+".running_mean"] == nil {
			explained[layer], r.Folded = true, r.Folded+1
		}
	}
	for _, n := range model.Graph.Nodes {
		for _, param := range n.Params {
			if !r.owned[param.Name] && (param.Role != ops.Bias || r.Folded == 0) {
				explained[strings.TrimSuffix(param.Name, ".weight")], r.Untrainable[param.Name] = true, errNoParameter
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.owned)) {
		module, _, isParametrized := strings.Cut(name, ".parametrizations.")
		if !isParametrized {
			module = name[:max(0, strings.LastIndex(name, "."))]
		}
		if model.Weights[name] == nil && !explained[module] {
			return fmt.Errorf("no layer has the parameter %.80q; remove it if it is unused, or else %s", name,
				keepNames)
		}
	}
	return nil
}

// Why a weight would not train as it does in its module.
var (
	errNoParameter = errors.New("it is no parameter of the module, but a buffer or computed from others, as under " +
		"pruning or weight norm; make it one, as prune.remove does")
	errTied = errors.New("two layers share it, and each layer's part of a gradient's norm is taken by itself; give " +
		"each its own. If they only have equal values, " + keepNames)
)

// noteLosses goes by the names that the older exporter gives to what it has computed, such as onnx::Conv_7, and by the
// newer one's name for a bias that it has made.
func (r *reader) noteLosses(name string, weight, bias *constant) {
	isUnnamed := func(c *constant) bool { return c != nil && strings.HasPrefix(c.name, "onnx::") }
	isTransposed := strings.HasPrefix(weight.name, "onnx::MatMul")
	isFolded := len(weight.dims) == 4 && isUnnamed(weight) && isUnnamed(bias) ||
		bias != nil && strings.HasSuffix(bias.name, "_bias") && len(r.owned) == 0
	switch {
	case len(weight.dims) == 1: // a norm layer's
	case weight.isComputed || isUnnamed(weight) && (isPruned(weight) || !isTransposed && !isFolded):
		r.Untrainable[name] = errNoParameter
	case isFolded:
		r.Folded++
	}
	if source := cmp.Or(weight.copyOf, weight.name); isUnnamed(weight) && len(weight.dims) > 1 && !weight.isUniform() {
		if other := r.users[source]; other != "" {
			r.Untrainable[name], r.Untrainable[other] = errTied, errTied
		}
		r.users[source] = name
	}
}

// isPruned tells weights of which over a hundredth are exactly 0, in rows that also have others.
func isPruned(weight *constant) bool {
	zeros := 0
	for row := range slices.Chunk(weight.values, len(weight.values)/weight.dims[0]) {
		if others := len(slices.DeleteFunc(slices.Clone(row), func(w float32) bool { return w == 0 })); others > 0 {
			zeros += len(row) - others
		}
	}
	return 100*zeros > len(weight.values)
}

// isMadeUp tells the scale of 1 or the shift of 0 that an exporter gives a norm layer which has none.
func (r *reader) isMadeUp(n node, c *constant) bool {
	neutral, parameter := float32(0), ".bias"
	if n.OpType != "Add" {
		neutral, parameter = 1, ".weight"
	}
	if len(r.owned) == 0 {
		return c.isAll(neutral) && len(c.values) == 1 && !r.isOwn(c)
	}
	return c.isAll(neutral) && !r.owned[c.name] && !r.owned[strings.TrimPrefix(r.module(n)+parameter, ".")]
}

// isOwn tells a parameter that still has its name.
func (r *reader) isOwn(c *constant) bool {
	if len(r.owned) > 0 {
		return r.owned[c.name]
	}
	return c.isStored && !strings.Contains(c.name, "::") && strings.Trim(c.name, "0123456789") != ""
}

// module is the path of the module that a node came from, such as layers.0.norm1. The older exporter names that node
// /layers/layers.0/norm1/Mul, and adds a number for a second call of the module.
func (r *reader) module(n node) string {
	if scope := innermostScope.FindStringSubmatch(metadata(n.NodeProto, nodeMetadata,
		"pkg.torch.onnx.name_scopes")); scope != nil {
		return scope[1]
	}
	var path []string
	parts := strings.Split(n.Name, "/")
	for _, part := range parts[min(1, len(parts)-1) : len(parts)-1] {
		if len(path) > 0 && strings.HasPrefix(part, path[len(path)-1]+".") {
			path = path[:len(path)-1]
		}
		path = append(path, part)
	}
	module := strings.Join(path, ".")
	if first := repeatedCall.ReplaceAllString(module, ""); r.modules[first] {
		return first
	}
	return module
}

// setParameters names an item's weight and any bias.
func (r *reader) setParameters(it *item, n node, weight, bias *constant) error {
	if len(weight.values) == 0 {
		return errDamaged
	}
	module := r.module(n)
	r.modules[module] = true
	name := strings.TrimPrefix(module+".weight", ".")
	// The newer exporter merges tensors of equal values, such as the scales of norm layers that were never trained.
	switch wasMerged := weight.isUniform() && r.owned[name]; {
	case r.isOwn(weight) && !wasMerged:
		name = weight.name
	case module == "" && !r.owned[name] && !strings.HasPrefix(n.Name, "/"):
		return fmt.Errorf("the name of its weight is lost; %s", keepNames)
	}
	it.weight, it.weightName = weight, name
	r.noteLosses(name, weight, bias)
	if bias == nil && r.owned[it.standardBiasName()] { // it also drops a bias of zeros
		it.bias = &constant{values: make([]float32, weight.dims[0])}
		it.biasName = it.standardBiasName()
		it.biasIsImplied = true
		return nil
	}
	// Or makes one up.
	if bias == nil || len(r.owned) > 0 && !r.owned[it.standardBiasName()] && !r.isOwn(bias) && bias.isAll(0) {
		return nil
	}
	return r.setBias(it, bias)
}

const keepNames = "export with optimize=False, or with dynamo=False and do_constant_folding=False"

func (it *item) standardBiasName() string {
	return strings.TrimSuffix(it.weightName, "weight") + "bias"
}

func (r *reader) setBias(it *item, bias *constant) error {
	if len(bias.values) != it.weight.dims[0] || slices.Max(append(bias.dims, 1)) != len(bias.values) {
		return fmt.Errorf("its bias has the shape %v, not one value for each unit", bias.dims)
	}
	if strings.HasSuffix(bias.name, "_bias") && !r.owned[bias.name] {
		if other := r.users[bias.name]; other != "" && other != it.weightName {
			return fmt.Errorf("it shares the bias %.80q with another layer. Older versions of onnxscript, such as "+
				"0.5.6, lose one of two biases when they fold BatchNorm, so the file is not your model; update that, "+
				"or %s",
				bias.name, keepNames)
		}
		r.users[bias.name] = it.weightName
	}
	it.bias, it.biasName, it.biasIsImplied = bias, it.standardBiasName(), false
	if r.isOwn(bias) && (!bias.isUniform() || !r.owned[it.biasName]) {
		it.biasName = bias.name
	}
	return nil
}
