package run

import (
	"cmp"
	"fmt"
	"path/filepath"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/store"
)

// A run goes on as it began. It keeps the defaults that it had, and no rule that is newer than it refuses it.

// Follow makes runs that have yet to begin go on as an older run of their sweep did, if they have its data.
func (in *Inputs) Follow(sibling *config.Saved) {
	if sibling.Summary.Edition == store.Edition {
		return
	}
	if in.elders == nil {
		in.elders = map[string]*config.Saved{}
	}
	in.elders[filepath.Base(sibling.Settings.Data)] = sibling
}

// load reads the job's data, and settles how it is normalised.
func (j *Job) load(in *Inputs) (err error) {
	s := j.Settings
	own, _ := config.ReadSavedIfAny(s.Out)
	precedent := cmp.Or(own, in.elders[filepath.Base(s.Data)])
	if own != nil && !s.NormalizeGiven {
		s.Normalize = own.Settings.Normalize
	}
	if j.edition = store.Edition; precedent != nil {
		j.edition = precedent.Summary.Edition
	}
	key := sourceKey{s.Data, s.Reading()}
	key.Unchecked, key.Lenient = own != nil && own.Reading().Unchecked, j.edition == 0
	if j.source, err = once(&in.sources, key, sourceKey.load); err != nil {
		return fmt.Errorf("%w: %w", ErrData, err)
	}
	s.Data, s.TestData, j.labelsChecked = j.source.Location, j.source.TestLocation, !key.Unchecked
	switch {
	case j.source.AsIs:
		s.Normalize = "none"
	case s.Normalize != config.AutoNormalize:
	case j.featureName() == "" && (j.source.IsKnown() || precedent != nil && precedent.Summary.Data.NormalizedFromData):
		s.Normalize = "standard"
	default:
		s.Normalize = "unit"
	}
	return nil
}

// checkRules refuses what earlier editions allowed.
func (j *Job) checkRules() error {
	if j.edition == 0 {
		return nil
	}
	if err := j.source.CheckRepeats(); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	train := j.Settings.Train
	switch {
	case train == nil:
		return nil
	case j.source.IsVector && train.Features != "":
		return frontEndError{fmt.Errorf("--features %s is for pictures, and %s; give --features none%s", train.Features,
			describeVector(j.source), reshaping)}
	case j.source.IsVector && train.Augment != "":
		return fmt.Errorf("--augment moves the pixels of pictures, and %s; give --augment none%s",
			describeVector(j.source), reshaping)
	}
	return nil
}

const reshaping = ". If they are pictures, give an array their rows and columns, or put a line such as " +
	"`shape (28, 28)` at the top of a table"

func describeVector(source *dataset.Source) string {
	return fmt.Sprintf("each example of %s is a row of %d values", source.Location, source.Shape.Size())
}
