package network

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"genbound/internal/ops"
)

// Parts are a model as it is run, once some of its tensors are frozen.
type Parts struct {
	// Body is a start of the model that never changes, and so runs once for each example. It may be nil.
	Body *Network
	// Rest takes the body's outputs, or else the examples. Its weights are those that train.
	Rest *Network
	// Fixed are the other tensors of the state_dict: the frozen ones, and the statistics.
	Fixed  Weights
	Frozen int // the number of frozen weights
}

// FreezeAll stands for every tensor but the last layer's.
const FreezeAll = "all"

// mostFeatures is the size up to which a body's output may be larger than the example that it replaces in memory.
const mostFeatures = 8192

// Freeze keeps the tensors that the patterns name at the values that they have among the weights. There is no body
// unless the examples are the same at every step.
func (n *Network) Freeze(patterns string, weights Weights, areExamplesFixed bool) (p Parts, err error) {
	if p = (Parts{Rest: n, Fixed: n.Statistics()}); patterns == "" {
		return p, nil
	}
	names, err := n.named(patterns)
	if err != nil {
		return p, err
	}
	values := map[string][]float32{}
	for _, name := range names {
		values[name], p.Fixed[name] = weights[name].Float32s(), weights[name]
		p.Frozen += len(values[name])
	}
	rest := n.graph.Frozen(values)
	if body, after := rest.Split(max(mostFeatures, rest.Input.Size())); body != nil && areExamplesFixed {
		if p.Body, err = differentiate(body.Folded(), n.list, n.plan.Loss); err != nil {
			return p, err
		}
		rest = after
	}
	p.Rest, err = compile(rest, n.list, n.plan.Loss)
	return p, err
}

// Trained are those of the whole model's weights that train.
func (p Parts) Trained(weights Weights) Weights {
	trained := maps.Clone(weights)
	maps.DeleteFunc(trained, func(name string, _ *Tensor) bool { return p.Fixed[name] != nil })
	return trained
}

// named lists the tensors that some patterns name. Commas part those. Each is a tensor's name or a module's, in which *
// stands for any text.
func (n *Network) named(patterns string) (named []string, err error) {
	var all, ofLastLayer []string
	for _, node := range n.graph.Nodes {
		if node.Params != nil {
			all, ofLastLayer = append(all, node.ParamNames()...), node.ParamNames()
		}
	}
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern = strings.TrimSpace(pattern)
		own := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			if pattern == FreezeAll {
				return slices.Contains(ofLastLayer, name)
			}
			isTensor, _ := path.Match(pattern, name)
			isModule, _ := path.Match(pattern+".*", name)
			return !isTensor && !isModule && name != pattern
		})
		switch {
		case len(own) == 0 && pattern == FreezeAll:
			return nil, errors.New("all leaves the last layer to train, and the model has no other; drop --freeze")
		case len(own) == 0:
			return nil, fmt.Errorf("%.80q freezes nothing; give --freeze all, or patterns for the model's tensors, "+
				"which are %s", pattern, someOf(all))
		}
		named = append(named, own...)
	}
	if named = slices.Compact(slices.Sorted(slices.Values(named))); len(named) == len(all) {
		return nil, fmt.Errorf("%.80q freezes every tensor, so nothing would train; --freeze all leaves the last layer",
			patterns)
	}
	return named, nil
}

func someOf(names []string) string {
	const atEachEnd = 6
	if len(names) <= 3*atEachEnd {
		return fmt.Sprintf("%q", names)
	}
	return fmt.Sprintf("%q, %d others and %q", names[:atEachEnd], len(names)-2*atEachEnd, names[len(names)-atEachEnd:])
}

// WithNewHead is a model whose last layer, which must be dense, has so many outputs.
func WithNewHead(g *ops.Graph, outputs int) (*ops.Graph, error) {
	last := g.Nodes[len(g.Nodes)-1]
	head, isDense := last.Op.(ops.Dense)
	if !isDense {
		return nil, fmt.Errorf("--new-head replaces a dense last layer, and the model ends with %s (%v); "+
			"end it with nn.Linear", last.Name, last.Op)
	}
	head.Units = outputs
	edited := &ops.Graph{Input: g.Input, Nodes: slices.Clone(g.Nodes)}
	edited.Nodes[len(g.Nodes)-1].Op = head
	return edited.On(g.Input)
}

// WithZeroHead replaces the last layer of a state_dict by zeros of this model's size. If none has the name of the
// model's own, the last matrix is taken for it.
func (n *Network) WithZeroHead(tensors Weights) Weights {
	replaced, head := maps.Clone(tensors), n.graph.Nodes[len(n.graph.Nodes)-1].Params
	names := slices.SortedFunc(maps.Keys(tensors), inNumberOrder)
	names = slices.DeleteFunc(names, func(name string) bool { return tensors[name].Dims() != 2 })
	if len(names) == 0 || head == nil {
		return replaced
	}
	name := names[len(names)-1]
	for _, own := range names {
		if wrappers.ReplaceAllString(own, "") == head[0].Name {
			name = own
		}
	}
	replaced[name] = newTensor(make([]float32, head[0].Size()), head[0].Dims...)
	if bias := strings.TrimSuffix(name, "weight") + "bias"; len(head) > 1 {
		replaced[bias] = newTensor(make([]float32, head[1].Size()), head[1].Dims...)
	}
	return replaced
}
