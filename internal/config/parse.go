package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"genbound/internal/onnx"
)

// Request is what the user asked for, checked as far as it can be without reading a file. Nothing changes it.
type Request struct {
	*Settings
	values Values
}

// IncompleteError marks values that lack a required setting.
type IncompleteError struct{ error }

// Parse reads and checks the values.
func Parse(values Values) (Request, error) {
	s, err := parse(values)
	return Request{s, maps.Clone(values)}, err
}

// Draft is a copy of the request's settings, in which to fill in what depends on files.
func (r Request) Draft() *Settings {
	s, _ := parse(r.values) // as it has been before
	return s
}

// In is the same request for another folder.
func (r Request) In(out string) Request {
	r.values = r.values.Override(Values{"out": out})
	r.Settings = r.Draft()
	return r
}

// newSettings has a place for each setting of a command.
func newSettings(command string) *Settings {
	s := &Settings{Common: &Common{}}
	s.Command = makers[max(0, slices.Index(names, command))](s.Common)
	s.list = s.Command.Settings()
	return s
}

func parse(values Values) (*Settings, error) {
	s := newSettings(values.Command())
	s.Given = withDefaults(values)
	s.batchGiven = values.Has("batch")
	s.NormalizeGiven = values.Has("normalize") && values["normalize"] != AutoNormalize
	for _, key := range s.Given.Without(CommandKey).Keys() {
		if s.list.Find(key) == nil {
			return nil, fmt.Errorf("%s is no setting of %s; drop it", key, s.Name())
		}
	}
	missing, err := s.read(s.list)
	if err != nil {
		return nil, err
	}
	if missing = append(missing, s.Command.Lacks()...); len(missing) > 0 {
		return nil, IncompleteError{fmt.Errorf("%s needs %s. For example:\n  %s", s.Name(), strings.Join(missing, ", "),
			s.Command.About().Example)}
	}
	if !s.Given.Has("data-seed") {
		s.DataSeed = s.Seed
	}
	if !s.Given.Has("init-seed") {
		s.InitSeed = s.Seed
	}
	if err := s.checkTogether(); err != nil {
		return nil, err
	}
	s.speedUp()
	return s, nil
}

// read parses the given value or the default of each setting, and names those that are required and missing.
func (c *Common) read(list List) (missing []string, err error) {
	for _, setting := range list {
		text, isGiven := c.Given[setting.Key]
		switch applies := setting.applies(); {
		case isGiven && !applies:
			return nil, fmt.Errorf("--%s means nothing without %s; add that, or drop it", setting.Key,
				setting.Only.Needs)
		case !isGiven && applies && setting.Required && len(c.Given.Present(setting.Unless)) == 0:
			missing = append(missing, "--"+setting.Key)
			continue
		case !isGiven && (!applies || setting.Default == ""):
			continue
		case !isGiven:
			text = setting.Default
		}
		if err := setting.Field.Parse(text); err != nil {
			return nil, fmt.Errorf("--%s %w, not %.80q", setting.Key, err, text)
		}
	}
	return missing, nil
}

// withDefaults drops the values that switch a setting off, and adds the defaults that depend on other settings.
func withDefaults(v Values) Values {
	v, blank := maps.Clone(v), newSettings(v.Command())
	for _, setting := range slices.Concat(blank.list, AllSettings()) {
		isAnothers := blank.list.Find(setting.Key) == nil
		if (isAnothers || blank.list.Find(setting.Key).Off == setting.Off) && setting.isOff(v[setting.Key]) {
			delete(v, setting.Key)
		}
	}
	if onnx.IsPath(v["model"]) {
		v = Values{"init": v["model"]}.Override(v)
	}
	return blank.Command.Defaults(v).Override(v)
}

func (s *Settings) checkTogether() error {
	switch {
	case len(s.SaveAt) > 0 && slices.Max(s.SaveAt) > s.Steps:
		return fmt.Errorf("--save-at %d is past the last of the %d --%ss; drop it, or run longer", slices.Max(s.SaveAt),
			s.Steps, s.Unit())
	case s.Delta > 0 && s.Delta/float64(max(1, s.Tries)) == 0:
		return errors.New("--delta over --tries is too small for a float64; raise --delta")
	}
	return cmp.Or(s.checkTestSet(), s.Command.Check())
}

// Applicable returns the values without those that mean nothing beside the others, so that a key
// can be given for all the runs of a sweep that have a use for it.
func (v Values) Applicable() Values {
	s := newSettings(v.Command())
	s.Given = maps.Clone(v)
	maps.DeleteFunc(s.Given, func(key, _ string) bool { return key != CommandKey && s.list.Find(key) == nil })
	for _, setting := range s.list {
		if !setting.applies() {
			delete(s.Given, setting.Key)
		} else if text := cmp.Or(v[setting.Key], setting.Default); text != "" {
			_ = setting.Field.Parse(text) // Parse reports it
		}
	}
	return s.Given.Without(s.Command.Idle()...)
}
