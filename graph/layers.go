package graph

import (
	"errors"
	"fmt"
	"maps"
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
}

// Limits that keep every index within 32 bits.
const (
	maxLayers  = 256
	maxUnits   = 1 << 20
	maxWindow  = 1 << 10 // size, stride and padding
	maxValues  = 1 << 28 // of one example in one layer, counting a convolution's patches
	maxWeights = 1 << 30
)

// layer is one item of a layer list.
type layer struct {
	kind   string // a key of grammar
	units  int    // of a dense layer, or filters
	window plan.Window
	bias   bool
	act    string  // a key of ops.Functions, or noActivation
	body   []layer // of a residual block
}

const noActivation = "none"

var grammar = map[string]struct {
	numbers []string
	options []string
	usage   string
}{
	"conv": {[]string{"filters", "size"}, []string{"stride", "pad", "bias", "act"},
		"conv:FILTERS:SIZE[:stride=S][:pad=P][:bias=false][:act=A]"},
	"pool": {[]string{"size"}, []string{"stride", "pad"}, "pool:SIZE[:stride=S][:pad=P]"},
	"fc":   {[]string{"units"}, []string{"bias", "act"}, "fc:UNITS[:bias=false][:act=A]"},
	"out":  {nil, []string{"bias"}, "out[:bias=false]"},
}

// parseLayers reads a model's name or layer list. The result ends with the output layer.
func parseLayers(text string) ([]layer, error) {
	if list, ok := namedModels[strings.TrimSpace(text)]; ok {
		text = list
	}
	if count := 1 + strings.Count(text, ",") + strings.Count(text, "("); count > maxLayers {
		return nil, fmt.Errorf("%d layers are more than the limit of %d", count, maxLayers)
	}
	layers, err := parseList(text, true)
	if err == nil && layers[len(layers)-1].kind != "out" {
		layers = append(layers, layer{kind: "out", bias: true})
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
		if err == nil && parsed.kind == "out" && (i < len(text) || !isWhole) {
			err = errors.New("the output layer must come last")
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
	fields := strings.Split(item, ":")
	rule, known := grammar[fields[0]]
	if !known {
		return layer{}, errors.New("use mlp, alexnet, alexnet-zhang, margin-cnn, margin-mlp, or a list of conv, pool, fc, res " +
			"and out layers such as conv:32:5:pad=2,pool:2,fc:128")
	}
	if len(fields) <= len(rule.numbers) {
		return layer{}, fmt.Errorf("write it as %s", rule.usage)
	}
	l := layer{kind: fields[0], bias: true}
	if slices.Contains(rule.options, "act") {
		l.act = plan.ReLU
	}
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
	if l.kind == "pool" && 2*l.window.Pad > l.window.Size {
		return layer{}, errors.New("a pool's pad may be at most half its size")
	}
	return l, nil
}

func (l *layer) set(key, value string) error {
	if key == "act" {
		if names := append(slices.Sorted(maps.Keys(ops.Functions)), noActivation); !slices.Contains(names, value) {
			return fmt.Errorf("act must be one of %s, not %q", strings.Join(names, ", "), value)
		}
		l.act = value
		return nil
	}
	if key == "bias" {
		if value != "true" && value != "false" {
			return fmt.Errorf("bias must be true or false, not %q", value)
		}
		l.bias = value == "true"
		return nil
	}
	target, least, most := &l.units, 1, maxUnits
	switch key {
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

func (l *layer) defaultStride() int {
	if l.kind == "pool" {
		return l.window.Size
	}
	return min(1, l.window.Size) // a dense layer has no window
}

// String is the shortest text that parses to l.
func (l *layer) String() string {
	if l.body != nil {
		return "res(" + formatLayers(l.body) + ")"
	}
	text := l.kind
	for _, number := range []int{l.units, l.window.Size} {
		if number != 0 {
			text += ":" + strconv.Itoa(number)
		}
	}
	if l.window.Stride != l.defaultStride() {
		text += ":stride=" + strconv.Itoa(l.window.Stride)
	}
	if l.window.Pad != 0 {
		text += ":pad=" + strconv.Itoa(l.window.Pad)
	}
	if !l.bias {
		text += ":bias=false"
	}
	if l.act != "" && l.act != plan.ReLU {
		text += ":act=" + l.act
	}
	return text
}

func formatLayers(layers []layer) string {
	var items []string
	for _, l := range layers {
		items = append(items, l.String())
	}
	return strings.Join(items, ",")
}
