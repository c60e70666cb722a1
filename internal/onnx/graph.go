package onnx

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"genbound/internal/ops"
)

// item is a model's node in the making. Later nodes of the file may still give it a scale or a bias.
type item struct {
	op     ops.Op
	inputs []int // earlier items
	shape  ops.Shape

	weight, bias         *constant
	weightName, biasName string
	biasIsImplied        bool        // by the list of parameters alone
	statistics           []*constant // a BatchNorm's mean and variance
}

// withParams is implemented by the operations that can have a weight and a bias.
type withParams interface {
	With(weight, bias bool) ops.Op
}

// finished is the item's operation, now that its parameters are known.
func (it item) finished() ops.Op {
	if op, hasParams := it.op.(withParams); hasParams {
		return op.With(it.weight != nil, it.bias != nil)
	}
	return it.op
}

// order lists the items that lead to the output. An activation that is a layer's only reader comes directly after it,
// as it does in a layer list.
func (r *reader) order(output int) (order []int) {
	readers := make([][]int, output+1)
	for i := output; i > 0; i-- {
		for _, input := range r.items[i].inputs {
			if i == output || readers[i] != nil {
				readers[input] = append(readers[input], i)
			}
		}
	}
	isListed := make([]bool, output+1)
	for i := 1; i <= output; i++ {
		if isListed[i] || readers[i] == nil && i != output {
			continue
		}
		order = append(order, i)
		if _, isLayer := r.items[i].op.(withParams); isLayer && len(readers[i]) == 1 {
			next := readers[i][0]
			if _, isActivation := r.items[next].op.(ops.Activation); isActivation {
				order, isListed[next] = append(order, next), true
			}
		}
	}
	return order
}

// model builds the nodes that lead to the output, and gathers their weights.
func (r *reader) model(output int) (*Model, error) {
	builder, err := ops.NewBuilder(r.items[0].shape)
	if err != nil {
		return nil, err
	}
	model := &Model{Graph: &builder.Graph, Weights: map[string]*tensor.Dense{}}
	valueOf := make([]int, output+1)
	for _, i := range r.order(output) {
		it := r.items[i]
		var inputs []int
		for _, input := range it.inputs {
			inputs = append(inputs, valueOf[input])
		}
		if err := model.checkUnshared(it); err != nil {
			return nil, err
		}
		if valueOf[i], err = builder.Add(it.finished(), inputs, it.weightName, it.biasName); err != nil {
			return nil, fmt.Errorf("its layer %d (%v): %w", len(builder.Nodes)+1, it.op, err)
		}
		for k, param := range builder.Nodes[valueOf[i]-1].Params {
			values := []*constant{it.weight, it.bias}[k].values
			if len(values) != param.Size() {
				return nil, fmt.Errorf("%.80q has %d values, and its layer needs %v", param.Name, len(values),
					param.Dims)
			}
			model.Weights[param.Name] = tensor.New(tensor.WithShape(param.Dims...),
				tensor.WithBacking(slices.Clone(values)))
		}
		if op, isBatchNorm := it.op.(ops.BatchNorm); isBatchNorm {
			mean, variance := op.StatisticsNames(builder.Nodes[valueOf[i]-1].Name)
			for k, name := range []string{mean, variance} {
				if model.Weights[name] != nil {
					return nil, fmt.Errorf("two layers share %.80q; give each its own BatchNorm", name)
				}
				values := slices.Clone(it.statistics[k].values)
				model.Weights[name] = tensor.New(tensor.WithShape(len(values)), tensor.WithBacking(values))
			}
		}
	}
	return model, nil
}

func (m *Model) checkUnshared(it item) error {
	for _, name := range []string{it.weightName, it.biasName} {
		if m.Weights[name] != nil {
			return fmt.Errorf("two layers share the weight %.80q, and each layer's part of a gradient's norm is "+
				"taken by itself; give each its own. If they only have equal values, %s", name, keepNames)
		}
	}
	return nil
}
