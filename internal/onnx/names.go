package onnx

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	pb "github.com/advancedclimatesystems/gonnx/onnx"
	"gorgonia.org/tensor"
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
func (r *reader) readSignature(g *pb.GraphProto) error {
	r.owned = map[string]bool{}
	signature := metadata(g, graphMetadata, "pkg.torch.export.ExportedProgram.graph_signature")
	for _, entry := range signatureEntry.FindAllStringSubmatch(signature, maxNodes) {
		if layer, isBatchNorm := strings.CutSuffix(entry[2], ".running_mean"); isBatchNorm {
			return fmt.Errorf("layer %.80q: %w", layer, errBatchNorm)
		}
		if entry[1] == "PARAMETER" {
			r.owned[entry[2]] = true
		}
	}
	return nil
}

// checkSignature wants the weights that were found to be exactly the module's parameters, if the file lists those.
func (r *reader) checkSignature(found map[string]*tensor.Dense) error {
	if len(r.owned) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.owned)) {
		if found[name] == nil {
			return fmt.Errorf("no layer has the parameter %.80q; remove it if it is unused, or else %s", name,
				keepNames)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !r.owned[name] {
			return fmt.Errorf("%.80q would be trained, but is no parameter of the module; make it one, or %s", name,
				keepNames)
		}
	}
	return nil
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

func isFolded(weight *constant) bool { return strings.HasPrefix(weight.name, "onnx::Conv_") }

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
	it.bias, it.biasName, it.biasIsImplied = bias, it.standardBiasName(), false
	if r.isOwn(bias) && (!bias.isUniform() || !r.owned[it.biasName]) {
		it.biasName = bias.name
	}
	return nil
}
