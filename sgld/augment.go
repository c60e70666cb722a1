package sgld

import (
	"fmt"
	"slices"

	"genbound/internal/ops"
	"genbound/internal/plan"
	"genbound/internal/random"
)

// Augment changes each image afresh at every step, wherever its gradient is taken; evaluation sees the plain images.
// The draws follow from the seed, the step and the example's place, not from its content, so every bound holds given
// them.
type Augment struct {
	// Crop pads the image by so many pixels on each side, and cuts a window of its own size out at random.
	Crop int
	// Fill is the padding's value in each channel. Nil means 0.
	Fill []float32
	// Flip then mirrors the image left to right, half of the time.
	Flip bool
}

// check returns the padding's values.
func (a *Augment) check(image ops.Shape) ([]float32, error) {
	switch limit := min(max(image.Height(), image.Width())-1, plan.MaxShift); {
	case a.Crop < 0 || a.Crop > limit:
		return nil, fmt.Errorf("a crop of images of %v may pad them by 0 to %d pixels, not %d", image, limit, a.Crop)
	case a.Flip && image.Width() == 1:
		return nil, fmt.Errorf("images of %v have no left and right to flip", image)
	case a.Fill == nil:
		return make([]float32, image.Channels()), nil
	case len(a.Fill) != image.Channels():
		return nil, fmt.Errorf("the padding has %d values, and the images have %d channels", len(a.Fill),
			image.Channels())
	}
	return slices.Clone(a.Fill), nil
}

// drawChanges fills in the views and the masks of step t, which is a block's i-th. An example has the same in all of a
// step's passes, and a twin has its partner's, since it stands in for that one.
func (s *step) drawChanges(block *plan.Block, i int, t int64) {
	for _, p := range s.passes {
		views, masks, indices := random.TrainViews, random.TrainMasks, s.indices(block, i, p)
		if p.Set == s.test {
			views, masks = random.TestViews, random.TestMasks
		}
		own := block.Indices[i*s.Indices()+p.indexOffset:]
		for k := range p.Count {
			example := k
			if indices != nil {
				example = int(indices[k])
			}
			if s.twins != nil && p == s.twins.pass {
				example = s.twins.of[example/2]
			}
			if s.Augment != nil {
				down, right, heads := random.View(s.Settings.Seed, views, t, example, s.Augment.Crop)
				own[p.FirstView()+k] = int32(plan.NewView(down, right, heads && s.Augment.Flip))
			}
			if p.Masked {
				own[p.FirstMask()+k] = int32(random.MaskKey(s.Settings.Seed, masks, t, example))
			}
		}
	}
}
