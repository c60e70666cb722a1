package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Values are settings as text, by key.
type Values map[string]string

// Keys of which a run takes only one.
var (
	// NoiseKeys each give σ.
	NoiseKeys = []string{"sigma", "sigma-ratio", "beta", "sigma-formula"}
	testKeys  = []string{"test-data", "test-count", "test-share"}
)

// StairKeys give γ where --lr-formula does not.
var StairKeys = []string{"lr", "lr-decay", "lr-every", "lr-min"}

// Override returns v with the given values laid over it. A noise key replaces any other,
// and any but --sigma also drops the decay that belonged to that. --lr and --lr-formula replace each other, and so
// do the ways to give a test set.
func (v Values) Override(with Values) Values {
	merged := Values{}
	maps.Copy(merged, v)
	for _, key := range with.Present(NoiseKeys) {
		maps.DeleteFunc(merged, func(old, _ string) bool {
			return slices.Contains(NoiseKeys, old) || key != "sigma" && strings.HasPrefix(old, "sigma-")
		})
	}
	if len(with.Present(testKeys)) > 0 {
		merged = merged.Without(testKeys...)
	}
	if with.Has("lr-formula") {
		merged = merged.Without(StairKeys...)
	} else if with.Has("lr") {
		delete(merged, "lr-formula")
	}
	maps.Copy(merged, with)
	return merged
}

// Has reports whether a key is there.
func (v Values) Has(key string) bool {
	_, ok := v[key]
	return ok
}

// Present are those of the keys that are there.
func (v Values) Present(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !v.Has(key) })
}

// Command is the name of the command that the values are for.
func (v Values) Command() string { return cmp.Or(v[CommandKey], names[0]) }

// Without returns a copy that lacks the keys.
func (v Values) Without(keys ...string) Values {
	rest := maps.Clone(v)
	maps.DeleteFunc(rest, func(key, _ string) bool { return slices.Contains(keys, key) })
	return rest
}

// WithoutPassive returns a copy that lacks the keys which are [Setting.Passive].
func (v Values) WithoutPassive() Values {
	rest := maps.Clone(v)
	for _, setting := range AllSettings() {
		if setting.Passive {
			delete(rest, setting.Key)
		}
	}
	return rest
}

// Keys are in the order of [AllSettings].
func (v Values) Keys() []string { return v.Present(keys) }

// String is equal only for equal values.
func (v Values) String() string { return fmt.Sprintf("%q", map[string]string(v)) }

// Varied lists the keys in which any of the values differ, in the order of [AllSettings].
func Varied(all ...Values) []string {
	return slices.DeleteFunc(Keys(), func(key string) bool {
		return !slices.ContainsFunc(all, func(v Values) bool { return v[key] != all[0][key] })
	})
}

// spell gives a value as a flag takes it.
func spell(value any) string {
	switch list := value.(type) {
	case []int64:
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
	case []any:
		var items []string
		for _, item := range list {
			items = append(items, fmt.Sprint(item))
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(value)
}
