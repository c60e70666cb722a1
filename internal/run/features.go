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

// ErrFrontEnd marks data, a model or weights that do not go with --features.
var ErrFrontEnd = errors.New("the front end does not fit")

type frontEndError struct{ error }

func (e frontEndError) Unwrap() []error { return []error{e.error, ErrFrontEnd} }

// behindFrontEnd marks the error of a model whose inputs are features.
func (s *Spec) behindFrontEnd(err error) error {
	if s.FrontEnd == "" {
		return err
	}
	return frontEndError{err}
}

// useFeatures makes the model take the front end's vector in place of an image.
func (r *Resolver) useFeatures(s *Spec) (err error) {
	if s.IsNew() && s.Source.IsVector {
		return frontEndError{fmt.Errorf("--features %s is for pictures, and %s", s.FrontEnd,
			NoPictures(s.Source, "--features none"))}
	}
	if s.Source.AsIs {
		return frontEndError{fmt.Errorf("--features takes pixels, and %s has values outside 0 to 255; give "+
			"--features none", s.Source.Location)}
	}
	shape, images := s.Source.Shape, len(s.Source.Train.Labels)+s.TestCount()
	size, err := features.Size(s.FrontEnd, shape.Channels, shape.Height, shape.Width)
	if err != nil {
		return frontEndError{fmt.Errorf("--features: %w", err)}
	}
	if needed := 4 * int64(images) * int64(size); needed > hostmem.Limit() {
		return fmt.Errorf("%w: the features of %d images need %d MB, and this process may use %d MB; ask for more "+
			"memory",
			plan.ErrMemory, images, needed>>20, hostmem.Limit()>>20)
	}
	s.Input = dataset.Shape{Channels: size, Height: 1, Width: 1}
	s.features, err = once(&r.features, featureKey{s.Source, s.FrontEnd},
		func(featureKey) (*featureSet, error) { return &featureSet{}, nil })
	return err
}

// inputs is the data set as the model sees it.
func (s *Spec) inputs(ctx context.Context, log io.Writer) (_ *dataset.Source, err error) {
	if s.features == nil {
		return s.Source, nil
	}
	s.features.Lock()
	defer s.features.Unlock()
	if s.features.computed != nil {
		return s.features.computed, nil
	}
	images := int64(len(s.Source.Train.Labels) + s.TestCount())
	if err := hostmem.Check(4 * images * int64(s.Input.Channels)); err != nil {
		return nil, fmt.Errorf("%w: the features of %d images need %w; ask for more", plan.ErrMemory, images, err)
	}
	meter, before := progress.New(log, "image", 0, images), 0
	defer meter.Close()
	source := *s.Source
	for _, split := range []*dataset.Split{&source.Train, &source.Test} {
		if split.Images == nil {
			continue
		}
		split.Images, err = features.Compute(ctx, s.FrontEnd, split.Images,
			func(done int) { meter.Update(int64(before+done), "computing features") })
		if before += len(split.Labels); err != nil {
			return nil, err
		}
	}
	source.Shape = s.Input
	s.features.computed = &source
	return &source, nil
}
