package config

import "slices"

// Setting is a flag, and the key of the same name in a TOML file.
type Setting struct {
	Key, Group string
	Usage      string // a word in backquotes names the value in the help
	Default    string
	Switch     bool // takes no value as a flag

	Required bool     // wherever it applies
	Unless   []string // keys that may be given in place of a required one
	Off      string   // a value that is the same as leaving it out
	Only     *Restriction
	// Passive is for one that changes no step's result, such as where the run is done or when it ends early. It is no
	// part of a run's identity, and a sweep cannot vary it.
	Passive bool
	Field   Field
}

// Restriction limits a setting to the runs in which it means something.
type Restriction struct {
	Needs   string      // completes "--key means nothing without …"
	Applies func() bool // may look at earlier settings only
}

func (s Setting) applies() bool { return s.Only == nil || s.Only.Applies() }

// isOff reports whether a value switches the setting off, however it is spelled.
func (s Setting) isOff(text string) bool {
	return s.Off != "" && s.Field.Parse(text) == nil && spell(s.Field.Value()) == s.Off
}

// List is some settings in order.
type List []Setting

// Pick returns the settings of the given keys.
func (l List) Pick(keys ...string) (picked List) {
	for _, key := range keys {
		picked = append(picked, *l.Find(key))
	}
	return picked
}

// Find returns the setting of a key, so that a command can describe it in its own way. It is nil if there is none.
func (l List) Find(key string) *Setting {
	if i := slices.IndexFunc(l, func(s Setting) bool { return s.Key == key }); i >= 0 {
		return &l[i]
	}
	return nil
}
