package layerlist

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Parse reads a model's name or a layer list. If the list leaves its output layer out, one is added, with a bias or
// without.
func Parse(text string, outputBias bool) (List, error) {
	if list, isNamed := namedModels[strings.TrimSpace(text)]; isNamed {
		text = list
	}
	if err := checkLength(1 + strings.Count(text, ",") + strings.Count(text, "res(")); err != nil {
		return nil, err
	}
	list, err := parseList(text, false)
	if err == nil && !list[len(list)-1].isLast() {
		list = append(list, Item{kind: "out", fields: fieldsOf("bias", outputBias)})
	}
	return list, err
}

func checkLength(items int) error {
	if items > MaxItems {
		return fmt.Errorf("%d layers are more than the limit of %d", items, MaxItems)
	}
	return nil
}

// split cuts text at the commas that are outside all brackets.
func split(text string) (items []string) {
	start, depth := 0, 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth <= 0:
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(text[start:]))
}

func parseList(text string, isBlock bool) (list List, err error) {
	texts := split(text)
	for i, text := range texts {
		it, err := parseItem(text)
		switch {
		case err != nil:
		case it.isLast() && (isBlock || i < len(texts)-1):
			err = errors.New("the output layer must come last")
		case it.refersBack() && (isBlock || it.whole("item") > i):
			err = errors.New("it must be outside res(), and give the number of an earlier item, or 0 for the image")
		}
		if err != nil {
			return nil, fmt.Errorf("layer %d, %q: %w", i+1, text, err)
		}
		list = append(list, it)
	}
	return list, nil
}

var errUnknownKind = errors.New("use mlp, cnn, alexnet, alexnet-zhang, resnet20, margin-cnn, margin-mlp, " +
	"a FILE.onnx, or a list of conv, pool, avgpool, norm, fc, res and out layers such as conv:32:5:pad=2,pool:2,fc:128")

func parseItem(text string) (Item, error) {
	if inner, isBlock := strings.CutPrefix(text, "res("); isBlock {
		if !strings.HasSuffix(inner, ")") {
			return Item{}, errors.New("write it as res(LAYERS)")
		}
		body, err := parseList(strings.TrimSuffix(inner, ")"), true)
		return Item{kind: "res", body: body}, err
	}
	if text == "avgpool:"+wholeImage {
		return Item{kind: "avgpool", fields: fieldsOf("size", wholeImage)}, nil
	}
	parts := strings.Split(text, ":")
	rule, isKnown := spellings[parts[0]]
	if !isKnown {
		return Item{}, errUnknownKind
	}
	if len(parts) <= len(rule.places) {
		return Item{}, fmt.Errorf("write it as %s", rule.usage)
	}
	it := Item{kind: parts[0], fields: fields{}}
	for i, part := range parts[1:] {
		key, value, isOption := strings.Cut(part, "=")
		switch _, isRepeated := it.fields[key]; {
		case i < len(rule.places) && !isOption:
			key, value = rule.places[i], part
		case i < len(rule.places) || !isOption || !slices.Contains(rule.options, key):
			return Item{}, fmt.Errorf("%q is out of place; write it as %s", part, rule.usage)
		case isRepeated:
			return Item{}, fmt.Errorf("%s is given twice", key)
		}
		checked, err := checks[key](value)
		if err != nil {
			return Item{}, fmt.Errorf("%s must be %w, not %q", key, err, value)
		}
		it.fields[key] = checked
	}
	return it, nil
}
