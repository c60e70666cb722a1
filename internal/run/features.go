package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"genbound/features"
	"genbound/internal/dataset"
	"genbound/internal/hostmem"
	"genbound/internal/plan"
	"genbound/internal/progress"
)

// featureSet is a data set behind a front end, which the first run that needs it computes for all the others.
type featureSet struct {
	sync.Mutex
	computed *dataset.Source
}

type featureKey struct {
	source *dataset.Source
	name   string
}

func (j *Job) featureName() string {
	if j.Settings.Train == nil {
		return ""
	}
	return j.Settings.Train.Features
}

// ErrFrontEnd marks data, a model or weights that do not go with --features.
var ErrFrontEnd = errors.New("the front end does not fit")

type frontEndError struct{ error }

func (e frontEndError) Unwrap() []error { return []error{e.error, ErrFrontEnd} }

// behindFrontEnd marks the error of a model whose inputs are features.
func (j *Job) behindFrontEnd(err error) error {
	if j.featureName() == "" {
		return err
	}
	return frontEndError{err}
}

// useFeatures makes the model take the front end's vector in place of an image.
func (j *Job) useFeatures(in *Inputs) (err error) {
	if j.source.AsIs {
		return frontEndError{fmt.Errorf("--features takes pixels, and %s has values outside 0 to 255; give --features none",
			j.source.Location)}
	}
	shape, images := j.source.Shape, len(j.source.Train.Labels)+j.TestCount()
	size, err := features.Size(j.featureName(), shape.Channels, shape.Height, shape.Width)
	if err != nil {
		return frontEndError{fmt.Errorf("--features: %w", err)}
	}
	if needed := 4 * int64(images) * int64(size); needed > hostmem.Limit() {
		return fmt.Errorf("%w: the features of %d images need %d MB, and this process may use %d MB; ask for more "+
			"memory",
			plan.ErrMemory, images, needed>>20, hostmem.Limit()>>20)
	}
	j.Spec.Channels, j.Spec.Height, j.Spec.Width = size, 1, 1
	j.features, err = once(&in.features, featureKey{j.source, j.featureName()},
		func(featureKey) (*featureSet, error) { return &featureSet{}, nil })
	return err
}

// inputs is the data set as the model sees it.
func (j *Job) inputs(ctx context.Context, log io.Writer) (_ *dataset.Source, err error) {
	if j.features == nil {
		return j.source, nil
	}
	j.features.Lock()
	defer j.features.Unlock()
	if j.features.computed != nil {
		return j.features.computed, nil
	}
	images := int64(len(j.source.Train.Labels) + j.TestCount())
	if err := hostmem.Check(4 * images * int64(j.Spec.Channels)); err != nil {
		return nil, fmt.Errorf("%w: the features of %d images need %w; ask for more", plan.ErrMemory, images, err)
	}
	meter, before := progress.New(log, "image", 0, images), 0
	defer meter.Close()
	source := *j.source
	for _, split := range []*dataset.Split{&source.Train, &source.Test} {
		split.Images, err = features.Compute(ctx, j.featureName(), split.Images,
			func(done int) { meter.Update(int64(before+done), "computing features") })
		if before += len(split.Labels); err != nil {
			return nil, err
		}
	}
	source.Shape = dataset.Shape{Channels: j.Spec.Channels, Height: 1, Width: 1}
	j.features.computed = &source
	return &source, nil
}
