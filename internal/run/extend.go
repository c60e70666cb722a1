package run

import (
	"errors"

	"genbound/internal/config"
	"genbound/internal/stored"
)

// Extending lays values over those of the run in their --out, if they are too few to describe a run of their own. Its
// steps to save at are then kept beside theirs.
func Extending(values config.Values) config.Values {
	saved, _ := stored.ReadIfAny(values["out"])
	if saved == nil || saved.Settings.Name() != values.Command() {
		return values
	}
	_, err := config.Parse(values)
	onlyLength := len(values.WithoutPassive().Without(saved.Settings.Unit()+"s", "save-at")) == 0
	if !onlyLength && !errors.As(err, &config.IncompleteError{}) {
		return values
	}
	own := saved.Settings.Values().Without("out", "time-limit")
	extended := own.Override(values)
	if own.Has("save-at") && values.Has("save-at") {
		extended["save-at"] += "," + own["save-at"]
	}
	return extended
}
