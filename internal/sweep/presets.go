package sweep

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"genbound/internal/config"
	"genbound/internal/onnx"
)

// Each preset's first line is a comment that says what it is.
//
//go:embed presets/*.toml
var presetFiles embed.FS

// Presets names the built-in sweeps.
func Presets() (names []string) {
	entries, _ := presetFiles.ReadDir("presets")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	slices.Sort(names)
	return names
}

// Preset is a built-in sweep's file, or nil if there is none of that name.
func Preset(name string) []byte {
	if !slices.Contains(Presets(), name) {
		return nil
	}
	content, _ := presetFiles.ReadFile("presets/" + name + ".toml")
	return content
}

// Load reads a preset or, for any other name, a file.
func Load(name string) (*File, error) {
	var table config.Table
	var err error
	if preset := Preset(name); preset != nil {
		table, err = config.DecodeTable(name, bytes.NewReader(preset))
	} else if table, err = config.ReadTable(name); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%q is neither a file nor a preset; the nearest preset is %q, and `genbound sweep --list` "+
			"has them all", name, config.Nearest(name, Presets()))
	}
	if err != nil {
		return nil, err
	}
	file, err := parse(table)
	if err == nil && Preset(name) != nil {
		file.preset = maps.Clone(file.Train)
	}
	return file, err
}

// giveWayTo drops the settings of a preset that would undo or contradict the user's.
func (f *File) giveWayTo(given config.Values) {
	if onnx.IsPath(given["model"]) && !f.beganWith("init") {
		f.giveWay("init")
	}
	if given["normalize"] == "standard" || given["normalize"] == "none" || cmp.Or(given["augment"], "none") != "none" {
		f.giveWay("features")
	}
	if cmp.Or(given["holdout"], "0") != "0" {
		f.giveWay("certify")
	}
}

// giveWay drops a setting if it is a preset's, and says if it did.
func (f *File) giveWay(key string) bool {
	_, isPresets := f.preset[key]
	if isPresets {
		delete(f.preset, key)
		delete(f.Train, key)
	}
	return isPresets
}

// beganWith reports whether the sweep in the file's folder has a setting as the file has it, and so must keep it.
func (f *File) beganWith(key string) bool {
	began, err := Load(filepath.Join(f.Train["out"], ResolvedFile))
	return err == nil && began.Train[key] == f.Train[key]
}
