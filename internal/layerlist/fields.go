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

func activation(value string) (string, error) {
	if names := append(slices.Sorted(maps.Keys(ops.Functions)), noActivation); !slices.Contains(names, value) {
		return "", errors.New("one of " + strings.Join(names, ", "))
	}
	return value, nil
}

func escapedName(value string) (string, error) {
	if _, err := url.QueryUnescape(value); err != nil {
		return "", fmt.Errorf("escaped as in a URL (%w)", err)
	}
	return value, nil
}

// paramNames are those of the item's weight and bias, or nil for the standard ones. The field "name" is what comes
// before ".weight" and ".bias", or else both names with a slash between them. It is escaped as in a URL's query.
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
