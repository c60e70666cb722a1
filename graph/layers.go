package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/ops"
	"genbound/internal/plan"
)

var namedModels = map[string]string{
	"mlp":           "fc:512,fc:512,fc:512",
	"alexnet":       "conv:64:5,pool:3,conv:192:5,pool:3,fc:384,fc:192",
	"alexnet-zhang": "conv:64:5:pad=2,pool:3:stride=2:pad=1,conv:192:5:pad=2,pool:3:stride=2:pad=1,fc:384,fc:192",
	"margin-mlp":    "fc:512:bias=false,fc:512:bias=false,fc:512:bias=false,out:bias=false",
	"margin-cnn":    "conv:32:5:pad=2,pool:2,conv:64:3:pad=1:bias=false,pool:2,fc:1024:bias=false,out:bias=false",
	"resnet20":      resnet20(),
}

// resnet20 is He et al.'s network for CIFAR-10, with GroupNorm in place of BatchNorm.
func resnet20() string {
	conv := func(filters, stride int) string {
		return fmt.Sprintf("conv:%d:3:stride=%d:pad=1:bias=false:act=none,norm:4", filters, stride)
	}
	list := conv(16, 1)
	for block, stride := range []int{1, 1, 1, 2, 1, 1, 2, 1, 1} {
		filters := 16 << (block / 3)
		list += fmt.Sprintf(",res(%s,%s:act=none)", conv(filters, stride), conv(filters, 1))
	}
	return list + ",avgpool:all"
}

// Limits that keep every index within 32 bits.
const (
	maxLayers  = 1024
	maxUnits   = 1 << 20
	maxWindow  = 1 << 10 // size, stride and padding
	maxValues  = 1 << 28 // of one example in one layer, counting a convolution's patches
	maxWeights = 1 << 30
)

// layer is one item of a layer list.
type layer struct {
	kind   string // a key of grammar
	units  int    // of a dense layer; filters; groups; or the number of the earlier item that it refers to
	window plan.Window
	act    string  // a key of ops.Functions, or noActivation
	body   []layer // of a residual block

	bias, affine, countsPad bool
	epsilon                 float64
	name                    string // of its parameters, as [layer.parameterNames] reads it
}

const (
	noActivation   = "none"
	defaultEpsilon = 1e-5
)

var grammar = map[string]struct {
	numbers []string // and other fields that go by their place
	options []string
	usage   string
}{
	"conv": {[]string{"filters", "size"}, []string{"stride", "pad", "bias", "act", "name"},
		"conv:FILTERS:SIZE[:stride=S][:pad=P][:bias=false][:act=A]"},
	"pool": {[]string{"size"}, []string{"stride", "pad"}, "pool:SIZE[:stride=S][:pad=P]"},
	"avgpool": {[]string{"size"}, []string{"stride", "pad", "count-pad"},
		"avgpool:SIZE[:stride=S][:pad=P][:count-pad=false], or avgpool:all"},
	"norm": {[]string{"groups"}, []string{"eps", "affine", "bias", "act", "name"},
		"norm:GROUPS[:eps=E][:affine=false][:bias=false][:act=A]"},
	"fc":   {[]string{"units"}, []string{"bias", "act", "name"}, "fc:UNITS[:bias=false][:act=A]"},
	"out":  {nil, []string{"bias", "name"}, "out[:bias=false]"},
	"act":  {[]string{"act"}, nil, "act:A"},
	"from": {[]string{"item"}, nil, "from:ITEM"},
	"add":  {[]string{"item"}, nil, "add:ITEM"},
	"end":  {nil, nil, "end"},
}

// newLayer has a kind's defaults, but for the stride.
func newLayer(kind string) layer {
	l := layer{kind: kind, bias: true, affine: true, countsPad: true, epsilon: defaultEpsilon}
	if slices.Contains(grammar[kind].options, "act") {
		l.act = plan.ReLU
	}
	return l
}

func (l *layer) isLast() bool { return l.kind == "out" || l.kind == "end" }
func (l *layer) isPool() bool { return l.kind == "pool" || l.kind == "avgpool" }

// parseLayers reads a model's name or layer list. The result ends with the output layer.
func parseLayers(text string) ([]layer, error) {
	if list, ok := namedModels[strings.TrimSpace(text)]; ok {
		text = list
	}
	if count := 1 + strings.Count(text, ",") + strings.Count(text, "("); count > maxLayers {
		return nil, fmt.Errorf("%d layers are more than the limit of %d", count, maxLayers)
	}
	layers, err := parseList(text, true)
	if err == nil && !layers[len(layers)-1].isLast() {
		layers = append(layers, newLayer("out"))
	}
	return layers, err
}

// parseList reads layers between the commas that are outside all brackets.
func parseList(text string, isWhole bool) (layers []layer, err error) {
	start, depth := 0, 0
	for i, c := range text + "," {
		if depth += strings.Count(string(c), "(") - strings.Count(string(c), ")"); c != ',' || depth > 0 && i < len(text) {
			continue
		}
		item := strings.TrimSpace(text[start:i])
		parsed, err := parseLayer(item)
		switch refers := parsed.kind == "from" || parsed.kind == "add"; {
		case err != nil:
		case parsed.isLast() && (i < len(text) || !isWhole):
			err = errors.New("the output layer must come last")
		case refers && (!isWhole || parsed.units > len(layers)):
			err = errors.New("it must be outside res(), and give the number of an earlier item, or 0 for the image")
		}
		if err != nil {
			return nil, fmt.Errorf("layer %d, %q: %w", len(layers)+1, item, err)
		}
		layers, start = append(layers, parsed), i+1
	}
	return layers, nil
}

func parseLayer(item string) (layer, error) {
	if inner, isBlock := strings.CutPrefix(item, "res("); isBlock {
		if !strings.HasSuffix(inner, ")") {
			return layer{}, errors.New("write it as res(LAYERS)")
		}
		body, err := parseList(strings.TrimSuffix(inner, ")"), false)
		return layer{kind: "res", body: body}, err
	}
	if item == "avgpool:all" {
		return newLayer("avgpool"), nil
	}
	fields := strings.Split(item, ":")
	rule, known := grammar[fields[0]]
	if !known {
		return layer{}, errors.New("use mlp, alexnet, alexnet-zhang, resnet20, margin-cnn, margin-mlp, a FILE.onnx, or a list " +
			"of conv, pool, avgpool, norm, fc, res and out layers such as conv:32:5:pad=2,pool:2,fc:128")
	}
	if len(fields) <= len(rule.numbers) {
		return layer{}, fmt.Errorf("write it as %s", rule.usage)
	}
	l := newLayer(fields[0])
	var seen []string
	for i, field := range fields[1:] {
		key, value, isOption := strings.Cut(field, "=")
		switch {
		case i < len(rule.numbers) && !isOption:
			key, value = rule.numbers[i], field
		case i < len(rule.numbers) || !isOption || !slices.Contains(rule.options, key):
			return layer{}, fmt.Errorf("%q is out of place; write it as %s", field, rule.usage)
		case slices.Contains(seen, key):
			return layer{}, fmt.Errorf("%s is given twice", key)
		}
		seen = append(seen, key)
		if err := l.set(key, value); err != nil {
			return layer{}, err
		}
	}
	if l.window.Stride == 0 {
		l.window.Stride = l.defaultStride()
	}
	if l.isPool() && 2*l.window.Pad > l.window.Size {
		return layer{}, errors.New("a pool's pad may be at most half its size")
	}
	return l, nil
}

func (l *layer) set(key, value string) error {
	target, least, most := &l.units, 1, maxUnits
	switch key {
	case "act":
		if names := append(slices.Sorted(maps.Keys(ops.Functions)), noActivation); !slices.Contains(names, value) {
			return fmt.Errorf("act must be one of %s, not %q", strings.Join(names, ", "), value)
		}
		l.act = value
		return nil
	case "bias", "affine", "count-pad":
		if value != "true" && value != "false" {
			return fmt.Errorf("%s must be true or false, not %q", key, value)
		}
		*map[string]*bool{"bias": &l.bias, "affine": &l.affine, "count-pad": &l.countsPad}[key] = value == "true"
		return nil
	case "eps":
		if l.epsilon, _ = strconv.ParseFloat(value, 64); !(l.epsilon >= 1e-20 && l.epsilon <= 1) {
			return fmt.Errorf("eps must be a number from 1e-20 to 1, not %q", value)
		}
		return nil
	case "name":
		l.name = value
		_, _, err := l.parameterNames("")
		return err
	case "item":
		least = 0
	case "size":
		target, most = &l.window.Size, maxWindow
	case "stride":
		target, most = &l.window.Stride, maxWindow
	case "pad":
		target, least, most = &l.window.Pad, 0, maxWindow
	}
	number, err := strconv.Atoi(value)
	if err != nil || number < least || number > most {
		return fmt.Errorf("%s must be a whole number from %d to %d, not %q", key, least, most, value)
	}
	*target = number
	return nil
}

// parameterNames are those of the layer's weight and bias. Its name is what comes before ".weight" and ".bias", or else
// both names with a slash between them, escaped as in a URL's query.
func (l *layer) parameterNames(standard string) (weight, bias string, err error) {
	weight, bias, areBoth := strings.Cut(cmp.Or(l.name, standard), "/")
	if !areBoth {
		weight, bias = weight+".weight", weight+".bias"
	}
	if weight, err = url.QueryUnescape(weight); err == nil {
		bias, err = url.QueryUnescape(bias)
	}
	return weight, bias, err
}

func (l *layer) defaultStride() int {
	if l.isPool() {
		return l.window.Size
	}
	return min(1, l.window.Size) // a dense layer has no window
}

// String is the shortest text that parses to l.
func (l *layer) String() string {
	if l.body != nil {
		return "res(" + formatLayers(l.body) + ")"
	}
	switch {
	case l.kind == "act":
		return "act:" + l.act
	case l.kind == "from" || l.kind == "add":
		return l.kind + ":" + strconv.Itoa(l.units)
	case l.kind == "avgpool" && l.window.Size == 0:
		return "avgpool:all"
	}
	text := l.kind
	add := func(isSet bool, key string, value any) {
		if isSet {
			text += fmt.Sprint(":", key, value)
		}
	}
	add(l.units != 0, "", l.units)
	add(l.window.Size != 0, "", l.window.Size)
	add(l.window.Stride != l.defaultStride(), "stride=", l.window.Stride)
	add(l.window.Pad != 0, "pad=", l.window.Pad)
	add(!l.countsPad, "count-pad=", false)
	add(l.epsilon != defaultEpsilon, "eps=", l.epsilon)
	add(!l.affine, "affine=", false)
	add(!l.bias, "bias=", false)
	add(l.act != "" && l.act != plan.ReLU, "act=", l.act)
	add(l.name != "", "name=", l.name)
	return text
}

func formatLayers(layers []layer) string {
	var items []string
	for _, l := range layers {
		items = append(items, l.String())
	}
	return strings.Join(items, ",")
}
