package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/xrash/smetrics"
)

// ReadFile reads settings from a TOML file.
func ReadFile(path string) (Values, error) {
	table, err := ReadTable(path)
	if err != nil {
		return nil, err
	}
	return table.Settings()
}

// Settings checks that each key is a setting with a value that it can take.
func (t Table) Settings() (values Values, err error) {
	values = Values{}
	for _, key := range t.Keys() {
		if values[key], err = t.Setting(key, t.Entries[key]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Setting checks one value for a key, and returns it as text.
func (t Table) Setting(key string, value any) (string, error) {
	_, isList := value.([]any)
	_, isTable := value.(map[string]any)
	setting, known := Lookup(key)
	switch {
	case isTable || known && isList && !strings.HasPrefix(key, "save-at") &&
		!slices.Contains([]string{"classes", "drop-column", "freeze"}, key):
		advice := "write each setting as a top-level key = value"
		if t.path != "" {
			advice = "values to sweep over go in one list under [grid]"
		}
		return "", t.Errorf(key, "%q must be one number, string or boolean; %s", key, advice)
	case !known:
		return "", t.Errorf(key, "there is no setting %q; the nearest is %q", key, Nearest(key, Keys()))
	}
	text := spell(value)
	if err := setting.Field.Parse(text); err != nil && !someCommandTakes(key, text) {
		return "", t.Errorf(key, "%s %w, not %.80q", key, err, text)
	}
	return text, nil
}

// someCommandTakes allows for commands that differ in a key's values. [Parse] holds each to its own.
func someCommandTakes(key, text string) bool {
	return slices.ContainsFunc(Commands(), func(command Command) bool {
		setting := List(command.Settings()).Find(key)
		return setting != nil && setting.Field.Parse(text) == nil
	})
}

// Nearest is the option that takes the fewest edits to reach.
func Nearest(word string, options []string) string {
	distance := func(option string) int { return smetrics.WagnerFischer(word, option, 1, 1, 2) }
	return slices.MinFunc(options, func(a, b string) int { return distance(a) - distance(b) })
}

// Typed is a setting's text as the number, boolean, list or string that a TOML file holds.
func Typed(key, text string) any {
	if setting, known := Lookup(key); known {
		if setting.Field.Parse(text) == nil {
			return setting.Field.Value()
		}
	}
	return text
}

// TOML lists the values in the order of [AllSettings].
func (v Values) TOML() ([]byte, error) {
	var file bytes.Buffer
	for _, key := range v.Keys() {
		if !utf8.ValidString(v[key]) { // a path, once it is absolute
			return nil, fmt.Errorf("--%s is %q, which is not UTF-8 and so cannot be saved with the run; rename that "+
				"folder, or give the absolute path of a link to it", key, v[key])
		}
		if err := toml.NewEncoder(&file).Encode(map[string]any{key: Typed(key, v[key])}); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// TOML lists every setting that applies, except out.
func (s *Settings) TOML() ([]byte, error) { return s.Values().Without("out").TOML() }
