// Package config reads the settings of the commands that train, from flags and TOML, and checks them against each
// other. It reads no data and no run's folder: package run resolves a [Request] against those.
package config

import "slices"

// Command holds one command's own settings. Package run adds what a command does with them.
type Command interface {
	About() About
	// Settings lists all that the command takes, the [Common.Shared] ones too, in the order of config.toml.
	Settings() []Setting
	// Defaults are those that depend on the values that were given.
	Defaults(given Values) Values
	// Lacks names what is required and missing, where several settings could have supplied it.
	Lacks() []string
	// Check refuses settings that contradict each other.
	Check() error
	// Idle are keys that Check would refuse only because they mean nothing here. A sweep leaves them out.
	Idle() []string
	// Fit checks whatever depends on the data or the model. [Common.N] and [Common.Batch] are settled by then.
	Fit(Sizes) error
}

// About describes a command.
type About struct {
	Name    string
	Unit    string // what it counts, such as "step". Its plural is the key of a run's length, and names the log
	Usage   string
	Example string // a complete command line
	// HasFixedLength is for a command whose every step depends on how many there are. A run cannot be extended then.
	HasFixedLength bool
}

// Maker makes a command's own settings, beside the common ones.
type Maker func(*Common) Command

// CommandKey says which command some values are for. Those of the first command may lack it. It is no flag.
const CommandKey = "command"

var (
	makers []Maker
	names  []string // of the commands
	keys   []string // of all their settings
)

// Register makes the commands known. Package commands has their list.
func Register(all ...Maker) {
	makers = all
	for _, command := range Commands() {
		names = append(names, command.About().Name)
	}
	for _, setting := range AllSettings() {
		keys = append(keys, setting.Key)
	}
}

// Commands are all that train, without any settings.
func Commands() (commands []Command) {
	for _, newCommand := range makers {
		commands = append(commands, newCommand(&Common{}))
	}
	return commands
}

// CommandNames are those of the [Commands].
func CommandNames() []string { return slices.Clone(names) }

// AllSettings lists each key once, as the first command that has it describes it.
func AllSettings() []Setting {
	all := []Setting{{Key: CommandKey, Passive: true, Field: Choice(new(string), names...)}}
	isListed := map[string]bool{}
	for _, command := range Commands() {
		for _, setting := range command.Settings() {
			if !isListed[setting.Key] {
				all, isListed[setting.Key] = append(all, setting), true
			}
		}
	}
	return all
}

// Keys names every setting, in the order of [AllSettings].
func Keys() []string { return slices.Clone(keys) }

// Lookup finds a setting by its key.
func Lookup(key string) (Setting, bool) {
	if i := slices.Index(keys, key); i >= 0 {
		return AllSettings()[i], true
	}
	return Setting{}, false
}
