package onnx

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"genbound/graph"
	"genbound/internal/plan"
)

// item is one of a layer list, in the making.
type item struct {
	kind, text   string // text is what follows the kind, but for the options that [item.String] adds
	input, other int    // other is the second branch of a sum
	shape        plan.Shape
	act          string

	weight, bias         *constant
	weightName, biasName string
	biasIsImplied        bool // by the list of parameters alone
}

func (it *item) takesActivation() bool {
	return it.kind == "conv" || it.kind == "fc" || it.kind == "norm"
}

func (it *item) String() string {
	text := it.kind + it.text
	if it.takesActivation() {
		text += ":act=" + cmp.Or(it.act, "none")
	}
	switch prefix, isRegular := strings.CutSuffix(it.weightName, ".weight"); {
	case it.weight == nil && it.kind == "norm":
		return text + ":affine=false"
	case it.weight == nil:
		return text
	case isRegular && prefix != "" && (it.bias == nil || it.biasName == prefix+".bias"):
		text += ":name=" + url.QueryEscape(prefix)
	default:
		text += ":name=" + url.QueryEscape(it.weightName) + "/" + url.QueryEscape(it.biasName)
	}
	if it.bias == nil {
		text += ":bias=false"
	}
	return text
}

// list writes out the items that lead to the output.
func (r *reader) list(output int) (*Model, error) {
	readers := make([]int, output+1)
	readers[output] = 1
	for i := output; i > 0; i-- {
		if readers[i] > 0 {
			readers[r.items[i].input]++
			readers[r.items[i].other]++ // the image, if it is no sum
		}
	}
	model := &Model{Input: r.items[0].shape, Outputs: r.items[output].shape.Channels, Weights: graph.Weights{}}
	var list []item
	places := make([]int, output+1) // in the list, from 1
	for i, it := range r.items[:output+1] {
		switch from := places[it.input]; {
		case i == 0 || readers[i] == 0:
			continue
		case it.kind == "act" && from > 0 && readers[it.input] == 1 && r.items[it.input].takesActivation():
			list[from-1].act, places[i] = it.text[1:], from
			continue
		case it.kind == "add" && places[it.other] == len(list):
			it.text = fmt.Sprint(":", from)
		case from != len(list):
			list = append(list, item{kind: "from", text: fmt.Sprint(":", from)})
			fallthrough
		default:
			if it.kind == "add" {
				it.text = fmt.Sprint(":", places[it.other])
			}
		}
		list = append(list, it)
		places[i] = len(list)
		if err := model.keep(it); err != nil {
			return nil, err
		}
	}
	if last := len(list) - 1; last >= 0 && list[last].kind == "fc" && list[last].act == "" {
		list[last].kind, list[last].text = "out", ""
	} else {
		list = append(list, item{kind: "end"})
	}
	var texts []string
	for _, it := range list {
		texts = append(texts, it.String())
	}
	model.Layers = strings.Join(texts, ",")
	return model, nil
}

func (m *Model) keep(it item) error {
	for i, c := range []*constant{it.weight, it.bias} {
		if c == nil {
			continue
		}
		name, dims := it.weightName, c.dims
		if i == 1 {
			name, dims = it.biasName, []int{len(c.values)}
		}
		if m.Weights[name] != nil {
			return fmt.Errorf("two layers share the weight %.80q, and each layer's part of a gradient's norm is taken by "+
				"itself; give each its own. If they only have equal values, %s", name, keepNames)
		}
		m.Weights[name] = tensor.New(tensor.WithShape(dims...), tensor.WithBacking(slices.Clone(c.values)))
	}
	return nil
}
