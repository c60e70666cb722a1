package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Values returns every setting that applies, each spelled in one way.
func (s *Settings) Values() Values {
	values := Values{}
	if s.Name() != names[0] {
		values[CommandKey] = s.Name()
	}
	for _, setting := range s.list {
		isSet := s.Given.Has(setting.Key) || setting.Default != "" && setting.applies() || setting.Key == "n" && s.N > 0
		if value := setting.Field.Value(); isSet && value != false {
			values[setting.Key] = s.asWritten(setting.Key, spell(value))
		}
	}
	return values
}

// anyFile stands for a path in a run's identity. What tells files apart is their content: the data's fingerprint, and
// the digest of the model and its initial weights.
const anyFile = "a file"

// Experiment is the same for runs on the same files whose figures may be averaged: all settings but the
// seeds, the length, the weights that are kept and where the run took place. It needs [Settings.Fit] first.
func (s *Settings) Experiment() Values {
	values := s.Values().Without("data", "test-data", "seed", "data-seed", "init-seed", "save-at")
	if !s.Command.About().HasFixedLength {
		delete(values, s.Unit()+"s")
	}
	for _, setting := range s.list {
		if setting.Passive {
			delete(values, setting.Key)
		}
	}
	if values.Has("batch") && s.Batch == s.N {
		values["batch"] = "full"
	}
	for key := range s.Paths() {
		values[key] = anyFile
	}
	return values
}

// Paths are those of the model and its initial weights, where they are files.
func (c *Common) Paths() Values {
	paths := Values{}
	if c.ModelIsFile() {
		paths["model"] = c.Model
	}
	if c.InitIsFile() {
		paths["init"] = c.Init
	}
	return paths
}

// Identity is the same for runs on the same files of which one is the start of the other.
func (s *Settings) Identity() Values {
	values := s.Experiment()
	if len(s.SaveAt) > 0 {
		values["save-at"] = s.asWritten("save-at", spell(s.SaveAt))
	}
	values["seed"], values["data-seed"], values["init-seed"] = spell(s.Seed), spell(s.DataSeed), spell(s.InitSeed)
	return values
}

// Changes says how the identity differs from that of a saved run, and is empty if it does not. A run may
// add steps to save at, past the one that was reached.
func (s *Settings) Changes(saved *Settings, reached int64) string {
	if s.Name() != saved.Name() {
		return "it was made by genbound " + saved.Name()
	}
	now, before := s.Identity(), saved.Identity()
	if slices.Equal(saved.SaveAt, slices.DeleteFunc(slices.Clone(s.SaveAt), func(step int64) bool {
		return step > reached && !slices.Contains(saved.SaveAt, step)
	})) {
		now["save-at"] = before["save-at"]
	}
	var changes []string
	for _, key := range Varied(now, before) {
		if followsSeed := strings.HasSuffix(key, "-seed") && !s.Given.Has(key) && !saved.Given.Has(key); !followsSeed {
			changes = append(changes, fmt.Sprintf("--%s was %s and is now %s", key,
				cmp.Or(saved.Paths()[key], before[key], "not set"), cmp.Or(s.Paths()[key], now[key], "not set")))
		}
	}
	return strings.Join(changes, ", ")
}
