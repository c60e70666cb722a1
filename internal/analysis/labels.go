package analysis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/config"
)

// label names and orders the experiments by the settings in which they differ.
func (r *Report) label() {
	fingerprints, lengths := map[string]string{}, map[string]bool{}
	var byData, byLength bool
	for _, e := range r.experiments {
		name, fingerprint := e.values["data"], e.runs[0].Summary.Data.Fingerprint
		byData = byData || cmp.Or(fingerprints[name], fingerprint) != fingerprint
		byLength = byLength || lengths[fingerprint+e.values.String()]
		fingerprints[name], lengths[fingerprint+e.values.String()] = fingerprint, true
	}
	var all []config.Values
	for _, e := range r.experiments {
		all = append(all, e.values)
		if byData {
			e.values["data"] += fmt.Sprintf(" (%.8s)", e.runs[0].Summary.Data.Fingerprint)
		}
		if byLength {
			e.values[r.unit()+"s"] = strconv.FormatInt(e.runs[0].Settings.Steps*e.runs[0].Settings.StandsFor(), 10)
		}
	}
	r.varied = config.Varied(all...)
	slices.SortStableFunc(r.experiments, func(a, b *experiment) (order int) {
		for _, key := range r.varied {
			order = cmp.Or(order, compareValues(a.values[key], b.values[key]))
		}
		return order
	})
	for _, e := range r.experiments {
		e.Label = cmp.Or(describe(e.values, r.varied), describe(e.values, []string{"data", "model", "corrupt"}))
	}
}

// compareValues puts numbers first, in their order, and fc:64 before fc:128.
func compareValues(a, b string) int {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	switch {
	case xErr == nil && yErr == nil:
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	case xErr == nil:
		return -1
	case yErr == nil:
		return 1
	}
	widened := func(text string) string {
		return digits.ReplaceAllStringFunc(text, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return cmp.Or(cmp.Compare(widened(a), widened(b)), cmp.Compare(a, b))
}

var digits = regexp.MustCompile(`\d+`)

// symbols are the paper's names for settings.
var symbols = map[string]string{
	"corrupt": "p", "batch": "b", "lr": "γ", "sigma": "σ", "sigma-ratio": "σ/γ", "beta": "β", "weight-decay": "λ",
	"momentum": "η",
}

func describe(values config.Values, keys []string) string {
	var parts []string
	for _, key := range keys {
		symbol := cmp.Or(reporters[values.Command()].symbols[key], symbols[key], key)
		if value := values[key]; value != "" {
			parts = append(parts, symbol+" = "+value)
		}
	}
	if parts == nil && len(keys) > 0 {
		return "without " + strings.Join(keys, " or ")
	}
	return strings.Join(parts, ", ")
}
