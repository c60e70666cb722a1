// Package sweep turns a TOML file of settings, a grid and cases into runs, and carries them out.
package sweep

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"genbound/internal/config"
)

// MaxRuns limits a sweep, seeds included.
const MaxRuns = 10000

// File is a sweep as it is written down.
type File struct {
	Seeds int
	Train config.Values
	Grid  map[string][]string
	Cases []config.Values

	preset config.Values // those of Train that a preset gave, and not the user
}

func parse(table config.Table) (*File, error) {
	sections := append([]string{"seeds", "grid", "case"}, config.CommandNames()...)
	for _, key := range table.Keys() {
		_, isSwitch := table.Entries[key].(bool) // certify is both a command and a switch of train
		if _, isSetting := config.Lookup(key); isSetting && key != "seed" &&
			(isSwitch || !slices.Contains(sections, key)) {
			return nil, table.Errorf(key,
				"%s is a setting of a run; put it under [train], or under [grid] with a list of values", key)
		}
		if !slices.Contains(sections, key) {
			return nil, table.Errorf(key, "a sweep has no key %q; the nearest is %q", key,
				config.Nearest(key, sections))
		}
	}
	f := &File{Seeds: 1, Grid: map[string][]string{}}
	if given, isGiven := table.Entries["seeds"]; isGiven {
		count, _ := given.(int64)
		if count < 1 || count > MaxRuns {
			return nil, table.Errorf("seeds", "seeds must be a count from 1 to %d, not %#v", MaxRuns, given)
		}
		f.Seeds = int(count)
	}
	command := f.Train.Command()
	given := slices.DeleteFunc(config.CommandNames(), func(name string) bool { return table.Entries[name] == nil })
	if len(given) > 1 {
		return nil, table.Errorf(given[1], "a sweep has [%s] or [%s], not both", given[0], given[1])
	} else if len(given) == 1 {
		command = given[0]
	}
	train, err := table.Inner(command)
	if err != nil {
		return nil, err
	}
	if f.Train, err = settingsIn(train); err != nil {
		return nil, err
	}
	if command != (config.Values{}).Command() {
		f.Train[config.CommandKey] = command
	}
	if err := f.parseGrid(table); err != nil {
		return nil, err
	}
	return f, f.parseCases(table)
}

func settingsIn(table config.Table) (config.Values, error) {
	if _, misplaced := table.Entries["seeds"]; misplaced {
		return nil, table.Errorf("seeds", "seeds belongs at the top of the file, before any table")
	}
	return table.Settings()
}

func (f *File) parseGrid(table config.Table) error {
	grid, err := table.Inner("grid")
	if err != nil {
		return err
	}
	for _, key := range grid.Keys() {
		values, isList := grid.Entries[key].([]any)
		if !isList {
			values = []any{grid.Entries[key]}
		}
		if len(values) == 0 {
			return grid.Errorf(key, "%s has no values, so the sweep would have no runs", key)
		}
		for _, value := range values {
			text, err := grid.Setting(key, value)
			if err != nil {
				return err
			}
			f.Grid[key] = append(f.Grid[key], text)
		}
		if err := checkVariable(grid, key); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) parseCases(table config.Table) error {
	cases, err := table.Several("case")
	if err != nil {
		return err
	}
	for _, one := range cases {
		values, err := settingsIn(one)
		if err != nil {
			return err
		}
		for _, key := range one.Keys() {
			if f.Grid[key] != nil {
				return one.Errorf(key, "%s is also in [grid]; keep it in one place", key)
			}
			if err := checkVariable(one, key); err != nil {
				return err
			}
		}
		f.Cases = append(f.Cases, values)
	}
	return nil
}

func checkVariable(table config.Table, key string) error {
	if setting, _ := config.Lookup(key); setting.Passive {
		return table.Errorf(key, "a sweep cannot vary %s; put it under [%s]", key,
			strings.Join(config.CommandNames(), "] or ["))
	}
	return nil
}

// Override lays values over the file. Whatever they replace leaves the grid and the cases too.
func (f *File) Override(with config.Values) {
	replaced := func(key string) bool {
		_, isGiven := with[key]
		_, survives := config.Values{key: ""}.Override(with)[key]
		return isGiven || !survives
	}
	maps.DeleteFunc(f.Grid, func(key string, _ []string) bool { return replaced(key) })
	for _, values := range f.Cases {
		maps.DeleteFunc(values, func(key, _ string) bool { return replaced(key) })
	}
	f.Train, f.preset = f.Train.Override(with), f.preset.Without(with.Keys()...)
	f.giveWayTo(with)
}

func (f *File) axes() []string {
	return slices.DeleteFunc(config.Keys(), func(key string) bool { return f.Grid[key] == nil })
}

// TOML is the file again, without its comments and without out.
func (f *File) TOML() ([]byte, error) {
	train, err := f.Train.Without("out", config.CommandKey).TOML()
	if err != nil {
		return nil, err
	}
	file := bytes.NewBuffer(fmt.Appendf(nil, "seeds = %d\n\n[%s]\n%s", f.Seeds, f.Train.Command(), train))
	for i, key := range f.axes() {
		if i == 0 {
			file.WriteString("\n[grid]\n")
		}
		var values []any
		for _, text := range f.Grid[key] {
			values = append(values, config.Typed(key, text))
		}
		if err := toml.NewEncoder(file).Encode(map[string]any{key: values}); err != nil {
			return nil, err
		}
	}
	for _, values := range f.Cases {
		text, err := values.TOML()
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(file, "\n[[case]]\n%s", text)
	}
	return file.Bytes(), nil
}
