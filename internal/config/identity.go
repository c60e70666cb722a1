package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// PlaceKeys say where and in what stretches a run is done, which changes no result.
var PlaceKeys = []string{"out", "device", "threads", "checkpoint-every", "time-limit"}

// EndingKeys say when a margin run ends early and what follows its end, which changes no epoch before.
var EndingKeys = []string{"stop-loss", "patience", "svm"}

// Values returns every setting that applies, each spelled in one way.
func (r *Run) Values() Values {
	values := Values{}
	for _, setting := range Settings {
		isSet := r.given.has(setting.Key) || setting.Default != "" && setting.appliesTo(r) || setting.Key == "n" &&
			r.N > 0
		if !isSet || setting.Key == CommandKey && r.Train != nil {
			continue
		}
		if value := setting.field(r).value(); value != false {
			values[setting.Key] = r.asWritten(setting.Key, spell(value))
		}
	}
	return values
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

// Experiment is the same for runs on the same data whose figures may be averaged: all settings but the
// seeds, the length, the weights that are kept and where the run took place. It needs [Run.Fit] first.
func (r *Run) Experiment() Values {
	values := r.Values().Without(PlaceKeys...).Without(EndingKeys...).Without("data", "test-data", "seed", "data-seed", "init-seed",
		"steps", "epochs", "save-at")
	if r.Batch == r.N {
		values["batch"] = "full"
	}
	return values
}

// Identity is the same for runs on the same data of which one is the start of the other.
func (r *Run) Identity() Values {
	values := r.Experiment()
	if len(r.SaveAt) > 0 {
		values["save-at"] = r.asWritten("save-at", spell(r.SaveAt))
	}
	values["seed"], values["data-seed"], values["init-seed"] = spell(r.Seed), spell(r.DataSeed), spell(r.InitSeed)
	return values
}

// Without returns a copy that lacks the keys.
func (v Values) Without(keys ...string) Values {
	rest := maps.Clone(v)
	maps.DeleteFunc(rest, func(key, _ string) bool { return slices.Contains(keys, key) })
	return rest
}

// Keys are in the order of [Settings].
func (v Values) Keys() (keys []string) {
	for _, setting := range Settings {
		if v.has(setting.Key) {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}

// String is equal only for equal values.
func (v Values) String() string { return fmt.Sprintf("%q", map[string]string(v)) }

// Varied lists the keys in which any of the values differ, in the order of [Settings].
func Varied(all ...Values) (keys []string) {
	for _, setting := range Settings {
		if slices.ContainsFunc(all, func(v Values) bool { return v[setting.Key] != all[0][setting.Key] }) {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}

// Changes says how the identity of r differs from that of a saved run, and is empty if it does not. It may
// add steps to save at, past the one that was reached.
func (r *Run) Changes(saved *Run, reached int64) string {
	if r.Command() != saved.Command() {
		return "it was made by genbound " + saved.Command()
	}
	now, before := r.Identity(), saved.Identity()
	if slices.Equal(saved.SaveAt, slices.DeleteFunc(slices.Clone(r.SaveAt), func(step int64) bool {
		return step > reached && !slices.Contains(saved.SaveAt, step)
	})) {
		now["save-at"] = before["save-at"]
	}
	var changes []string
	for _, key := range Varied(now, before) {
		if followsSeed := strings.HasSuffix(key, "-seed") && !r.given.has(key) && !saved.given.has(key); !followsSeed {
			changes = append(changes, fmt.Sprintf("--%s was %s and is now %s", key, cmp.Or(before[key], "not set"), cmp.Or(now[key], "not set")))
		}
	}
	return strings.Join(changes, ", ")
}
