package network

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"genbound/internal/ops"
)

// A state_dict has each BatchNorm's statistics beside the weights. They never train, and so are a part of the model.

func isStatistic(name string) bool {
	return strings.HasSuffix(name, ".running_mean") || strings.HasSuffix(name, ".running_var")
}

func (n *Network) hasBatchNorm() bool {
	return slices.ContainsFunc(n.graph.Nodes, ops.Is[ops.BatchNorm])
}

// Load is the model with a state_dict's statistics, and the rest of that under the model's own names.
func (n *Network) Load(tensors Weights) (*Network, Weights, error) {
	if !n.hasBatchNorm() {
		weights, err := n.Match(tensors)
		return n, weights, err
	}
	weights, statistics := Weights{}, Weights{}
	for name, values := range tensors {
		if isStatistic(name) {
			statistics[name], statistics[wrappers.ReplaceAllString(name, "")] = values, values
		} else {
			weights[name] = values
		}
	}
	weights, err := n.Match(weights)
	if err != nil {
		return nil, nil, err
	}
	graph := n.graph.Edited(func(node ops.Node) []ops.Node {
		if op, isBatchNorm := node.Op.(ops.BatchNorm); isBatchNorm && err == nil {
			op.Statistics, err = statisticsOf(op, node, statistics)
			node.Op = op
		}
		return []ops.Node{node}
	})
	if err != nil {
		return nil, nil, err
	}
	loaded, err := compile(graph, n.list, n.plan.Loss)
	return loaded, weights, err
}

func statisticsOf(op ops.BatchNorm, node ops.Node, tensors Weights) (*ops.Statistics, error) {
	mean, variance := op.StatisticsNames(node.Name)
	for name, least := range map[string]float64{mean: -math.MaxFloat32, variance: 0} {
		if tensors[name] == nil || !slices.Equal(tensors[name].Shape(), []int{op.Channels(node.Out)}) {
			return nil, fmt.Errorf("%s needs the tensors %q and %q, with %d values each; the statistics given are "+
				"%.200s", node.Name, mean, variance, op.Channels(node.Out),
				fmt.Sprintf("%q", slices.Sorted(maps.Keys(tensors))))
		}
		for _, value := range tensors[name].Float32s() {
			if !(float64(value) >= least && value <= math.MaxFloat32) {
				return nil, fmt.Errorf("tensor %s holds %v", name, value)
			}
		}
	}
	return &ops.Statistics{Mean: tensors[mean].Float32s(), Variance: tensors[variance].Float32s()}, nil
}

// Statistics are those of all BatchNorm layers, as a state_dict has them.
func (n *Network) Statistics() Weights {
	tensors := Weights{}
	for _, node := range n.graph.Nodes {
		if op, isBatchNorm := node.Op.(ops.BatchNorm); isBatchNorm {
			channels, own := op.Channels(node.Out), op.Statistics
			if own == nil {
				own = &ops.Statistics{Mean: make([]float32, channels), Variance: slices.Repeat([]float32{1}, channels)}
			}
			mean, variance := op.StatisticsNames(node.Name)
			tensors[mean], tensors[variance] = newTensor(own.Mean, channels), newTensor(own.Variance, channels)
		}
	}
	return tensors
}
