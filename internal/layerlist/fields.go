package layerlist

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/ops"
)

const noActivation = "none"

func wholeFrom(least, most int) func(string) (string, error) {
	return func(value string) (string, error) {
		number, err := strconv.Atoi(value)
		if err != nil || number < least || number > most {
			return "", fmt.Errorf("a whole number from %d to %d", least, most)
		}
		return strconv.Itoa(number), nil
	}
}

func truth(value string) (string, error) {
	if value != "true" && value != "false" {
		return "", errors.New("true or false")
	}
	return value, nil
}

func epsilon(value string) (string, error) {
	if number, _ := strconv.ParseFloat(value, 64); number >= ops.MinEpsilon && number <= ops.MaxEpsilon {
		return fmt.Sprint(number), nil
	}
	return "", fmt.Errorf("a number from %g to %d", ops.MinEpsilon, ops.MaxEpsilon)
}

// parseActivation reads a function's name, and then any alpha in brackets.
func parseActivation(text string) (op ops.Activation, isValid bool) {
	name, rest, hasAlpha := strings.Cut(text, "(")
	_, isKnown := ops.Functions[name]
	if op = ops.NewActivation(name); !hasAlpha {
		return op, isKnown
	}
	alpha, err := strconv.ParseFloat(strings.TrimSuffix(rest, ")"), 64)
	return ops.Activation{Function: name, Alpha: alpha},
		err == nil && op.Alpha > 0 && alpha > 0 && alpha <= ops.MaxAlpha && strings.HasSuffix(rest, ")")
}

func activation(value string) (string, error) {
	if op, isValid := parseActivation(value); isValid {
		return op.String(), nil
	} else if value == noActivation {
		return value, nil
	}
	return "", fmt.Errorf("one of %s, none, leakyrelu(SLOPE), elu(ALPHA)",
		strings.Join(slices.Sorted(maps.Keys(ops.Functions)), ", "))
}

func rate(value string) (string, error) {
	if number, _ := strconv.ParseFloat(value, 64); number > 0 && number <= ops.MaxDropout {
		return fmt.Sprint(number), nil
	}
	return "", fmt.Errorf("a number above 0 and at most %g", ops.MaxDropout)
}

func numbers(value string) (string, error) {
	values, err := ops.Numbers(value).Values()
	return string(ops.NewNumbers(values)), err
}

func parseDims(text string) (ops.Shape, error) {
	var dims []int
	for part := range strings.SplitSeq(text, "x") {
		dim, err := strconv.Atoi(part)
		if dims = append(dims, dim); err != nil || dim < 1 || dim > ops.MaxValues || len(dims) > 4 {
			return ops.Shape{}, errors.New("up to four sizes, as in 8 or 8x1x1")
		}
	}
	return ops.NewShape(dims...), nil
}

func spellDims(shape ops.Shape) string { return strings.ReplaceAll(shape.String(), "×", "x") }

func dims(value string) (string, error) {
	shape, err := parseDims(value)
	return spellDims(shape), err
}

func escapedName(value string) (string, error) {
	if _, err := url.QueryUnescape(value); err != nil {
		return "", fmt.Errorf("escaped as in a URL (%w)", err)
	}
	return value, nil
}

// paramNames are those of the item's weight and bias, or nil for the standard ones. The field "name" is what comes
// before ".weight" and ".bias", or else the names in their order, with a slash between them. It is escaped as in a
// URL's query.
func (it Item) paramNames() []string {
	if it.get("name") == "" {
		return nil
	}
	weight, bias, areBoth := strings.Cut(it.get("name"), "/")
	if !areBoth {
		weight, bias = weight+".weight", weight+".bias"
	}
	weight, _ = url.QueryUnescape(weight) // escapedName has checked both
	bias, _ = url.QueryUnescape(bias)
	return []string{weight, bias}
}

// nameField undoes [Item.paramNames].
func nameField(names []string) string {
	weight, bias := names[0], strings.Join(names[1:], "")
	prefix, isRegular := strings.CutSuffix(weight, ".weight")
	if isRegular && prefix != "" && (bias == "" || bias == prefix+".bias") {
		return url.QueryEscape(prefix)
	}
	return url.QueryEscape(weight) + "/" + url.QueryEscape(bias)
}
