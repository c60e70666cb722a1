package network

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// wrappers are what DataParallel, Opacus and torch.compile put before a module's names.
	wrappers = regexp.MustCompile(`^((module|_module|_orig_mod)\.)+`)
	digits   = regexp.MustCompile(`\d+`)
)

// Match returns a PyTorch state_dict under the model's own names, once [Network.Check] accepts it.
//
// Wrappers' prefixes are dropped. If the names then differ, each layer takes the tensors of its shape. Where several
// have that shape, their names must differ only in their numbers, as those of an nn.Sequential do, and go in that
// order.
func (n *Network) Match(weights Weights) (Weights, error) {
	if n.hasNames(weights) {
		return weights, n.Check(weights)
	}
	bare := Weights{}
	for name, values := range weights {
		bare[wrappers.ReplaceAllString(name, "")] = values
	}
	if len(bare) < len(weights) {
		return nil, n.Check(weights)
	}
	if n.hasNames(bare) {
		return bare, n.Check(bare)
	}

	names, matched := slices.SortedFunc(maps.Keys(bare), inNumberOrder), Weights{}
	var module string // of the last weight
	for _, p := range n.plan.Parameters {
		name := module + "bias"
		if !p.IsAdded() {
			fitting := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				return !strings.HasSuffix(name, "weight") || !slices.Equal(bare[name].Shape(), p.Dims)
			})
			if len(fitting) == 0 {
				return nil, fmt.Errorf("tensor %s is missing, and none of the rest has its shape %v; they are %.300s",
					p.Name, p.Dims, fmt.Sprintf("%q", names))
			}
			name = fitting[0]
			if i := slices.IndexFunc(fitting, func(other string) bool {
				return family(other) != family(name)
			}); i >= 0 {
				return nil, fmt.Errorf("%q and %q could both be %s; rename them, or export the model as ONNX", name,
					fitting[i], p.Name)
			}
			if family(name) == family(module+"weight") && module != "" && inNumberOrder(name, module) < 0 {
				return nil, fmt.Errorf("%q has the shape of %s, but comes before %q", name, p.Name, module+"weight")
			}
			module = strings.TrimSuffix(name, "weight")
		}
		if bare[name] == nil {
			return nil, fmt.Errorf("tensor %q is missing, for the model's %s", name, p.Name)
		}
		matched[p.Name], names = bare[name], slices.DeleteFunc(names, func(other string) bool { return other == name })
	}
	if len(names) > 0 {
		return nil, fmt.Errorf("tensor %q is not part of the model", names[0])
	}
	return matched, n.Check(matched)
}

// hasNames reports whether the tensors go by the model's names: each has one of them, or each of them is there.
func (n *Network) hasNames(weights Weights) bool {
	known := 0
	for _, p := range n.plan.Parameters {
		if weights[p.Name] != nil {
			known++
		}
	}
	return known == len(weights) || known == len(n.plan.Parameters)
}

// family is a name without its numbers.
func family(name string) string {
	return strings.ReplaceAll(digits.ReplaceAllString(name, ""), ".", "")
}

// inNumberOrder puts 2.weight before 10.weight.
func inNumberOrder(a, b string) int {
	widened := func(name string) string {
		return digits.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return strings.Compare(widened(a), widened(b))
}
