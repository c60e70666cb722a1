package run

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// A run goes on as it began. It keeps the defaults that it had, and no rule that is newer than it refuses it.

// Follow makes runs that have yet to begin go on as an older run of their sweep did, if they have its data.
func (r *Resolver) Follow(sibling *stored.Saved) {
	if sibling.Summary.Edition == store.Edition {
		return
	}
	if r.elders == nil {
		r.elders = map[string]*stored.Saved{}
	}
	r.elders[filepath.Base(sibling.Settings.Data)] = sibling
}

// ErrData marks a data set that cannot be loaded.
var ErrData = errors.New("--data")

type sourceKey struct {
	location string
	dataset.Reading
}

// load gives a table's categories and gaps an encoding that depends on no example, as every bound allows. The command
// that needs no test set has examples set aside for a better one, and makes that itself.
func (k sourceKey) load() (*dataset.Source, error) {
	source, err := k.Load(k.location)
	if err != nil || k.TestOptional {
		return source, err
	}
	return source.Encoded(dataset.Options{})
}

// loadData reads the spec's data, and settles how it is normalised.
func (r *Resolver) loadData(s *Spec, sketch bool) (err error) {
	settings := s.Settings
	own, _ := stored.ReadIfAny(settings.Out)
	precedent := cmp.Or(own, r.elders[filepath.Base(settings.Data)])
	if own != nil && !settings.NormalizeGiven {
		settings.Normalize = own.Settings.Normalize
	}
	if s.edition = store.Edition; precedent != nil {
		s.edition = precedent.Summary.Edition
	}
	key := sourceKey{settings.Data, settings.Reading()}
	key.Unchecked, key.Lenient = own != nil && own.Reading().Unchecked, s.edition == 0
	key.Sketch = sketch
	if s.Source, err = once(&r.sources, key, sourceKey.load); err != nil {
		return fmt.Errorf("%w: %w", ErrData, err)
	}
	settings.Data, settings.TestData, s.labelsChecked = s.Source.Location, s.Source.TestLocation, !key.Unchecked
	switch {
	case s.Source.AsIs:
		settings.Normalize = "none"
	case settings.Normalize != config.AutoNormalize:
	case s.Settings.Features == "" &&
		(s.Source.IsKnown() || precedent != nil && precedent.Summary.Data.NormalizedFromData):
		settings.Normalize = "standard"
	default:
		settings.Normalize = "unit"
	}
	r.normalizeForImageNet(s)
	if channels := s.Source.Shape.Channels; settings.Normalize == "imagenet" &&
		(s.Source.IsVector || channels != 1 && channels != 3) {
		return fmt.Errorf("--normalize imagenet is for pictures in grey or in colour, and %s has %s; drop it",
			s.Source.Location, s.Source.Examples())
	}
	if note := s.Source.ImageFolderNote(); note != "" && (settings.ModelIsFile() || settings.InitIsFile()) {
		s.warnings = append(s.warnings, note)
	}
	if err := s.Source.CheckRepeats(); err != nil && s.IsNew() {
		return fmt.Errorf("--data: %w", err)
	}
	return nil
}

// NoPictures says that a set's examples are rows of values, and what to do about a flag that needs pictures.
func NoPictures(source *dataset.Source, remedy string) string {
	return fmt.Sprintf("each example of %s is a row of %d values; give %s. If they are pictures, give an array their "+
		"rows and columns, or put a line such as `shape (28, 28)` at the top of a table",
		source.Location, source.Shape.Size(), remedy)
}
