package run

import (
	"context"
	"errors"
	"fmt"

	"genbound/internal/classifier"
	"genbound/internal/dataset"
	"genbound/internal/featurecache"
	"genbound/internal/progress"
)

// behindBody draws the run's examples, and takes them through the frozen start of its model. Each piece is cached, so a
// run that is stopped here loses little.
func (r *Run) behindBody(ctx context.Context) (_ *dataset.Prepared, err error) {
	r.features.Lock() // the runs of a sweep wait for the first, and then find its features
	defer r.features.Unlock()
	var body *classifier.Body
	var meter *progress.Meter
	defer func() {
		if meter != nil {
			meter.Close()
		}
		if body != nil {
			err = errors.Join(err, body.Close())
		}
	}()
	computed, out := false, r.Model.Plan().InputShape().AsImage()
	cache := featurecache.Open(r.Body.Plan().Fixed,
		fmt.Sprint(r.Body, r.Body.Graph().Output(), r.Body.Plan().InputShape(), r.Device, r.Version))
	compute := func(examples []float32) (_ []float32, err error) {
		if computed && r.isPastDeadline() { // every attempt gains a piece
			return nil, ErrTimeLimit
		}
		if body == nil {
			if body, err = classifier.LoadBody(r.Device, r.Body); err != nil {
				return nil, err
			}
		}
		computed = true
		return body.Features(examples)
	}
	return r.Source.Mapped(r.Command().Drawing(), dataset.Features{
		Shape: dataset.Shape{Channels: out.Channels(), Height: out.Height(), Width: out.Width()},
		Compute: func(examples []float32) ([]float32, error) {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			return cache.Of(examples, compute)
		},
		Progress: func(done, total int) {
			if meter == nil {
				meter = progress.New(r.Log, "example", 0, int64(total))
			}
			meter.Update(int64(done), "running the frozen layers")
		},
	})
}

// examples are the run's, as the part of the model that trains takes them.
func (r *Run) examples(ctx context.Context) (*dataset.Prepared, error) {
	if r.Body != nil {
		return r.behindBody(ctx)
	}
	inputs, err := r.inputs(ctx, r.Log)
	if err != nil {
		return nil, err
	}
	return inputs.Prepare(r.Command().Drawing())
}
