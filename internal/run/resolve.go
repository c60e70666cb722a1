package run

import (
	"cmp"
	"fmt"
	"path/filepath"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/hostmem"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/plan"
	"genbound/internal/stored"
)

// Resolver makes specs. It loads each data set and builds each model once, however many runs share them.
// The zero value is ready, and serves one goroutine.
type Resolver struct {
	sources  map[sourceKey]*dataset.Source
	models   map[modelKey]*model
	parts    map[partsKey]*parts
	features map[featureKey]*featureSet
	exports  map[string]*onnx.Model
	starts   map[startKey]*start
	elders   map[string]*stored.Saved // see [Resolver.Follow]
}

// Resolve checks all that can be checked without a device, and writes nothing.
func (r *Resolver) Resolve(request config.Request) (*Spec, error) {
	settings := request.Draft()
	s, err := r.resolve(settings, settings.Freeze != "" && !settings.VariesExamples() &&
		settings.Normalize != "standard")
	// The normalisation that the initial weights are for may read the data in the other way. And a model that turns out
	// to have no body needs its pictures in full.
	if err == nil && (settings.Reading().AsIs != s.Source.AsIs ||
		s.Source.IsSketched() && (s.Body == nil || settings.Normalize == "standard" && !s.Source.IsKnown())) {
		return r.resolve(settings, false)
	}
	return s, err
}

func (r *Resolver) resolve(settings *config.Settings, sketch bool) (_ *Spec, err error) {
	s := &Spec{Settings: settings}
	if err := r.loadData(s, sketch); err != nil {
		return nil, err
	}
	if s.Classes, err = s.Source.ClassesFor(settings.Binary); err != nil {
		return nil, err
	}
	frontEnds := []string{settings.Features}
	if adapter, adapts := s.Command().(Adapter); adapts {
		if frontEnds, err = adapter.Adapt(s); err != nil {
			return nil, err
		}
	}
	if s, err = r.withFrontEnds(s, frontEnds); err != nil {
		return nil, err
	}
	if err := settings.Fit(config.Sizes{
		Train: len(s.Source.Train.Labels), Test: s.TestCount(), Weights: s.Model.Plan().Size, Shape: s.inputDims(),
	}); err != nil {
		return nil, err
	}
	return s, cmp.Or(s.Command().Accept(s), s.checkWord())
}

// withFrontEnds builds the spec's model behind each front end, and returns the first.
func (r *Resolver) withFrontEnds(s *Spec, frontEnds []string) (*Spec, error) {
	choices := make([]*Spec, len(frontEnds))
	for i, name := range frontEnds {
		choice := new(*s)
		if choices[i], choice.FrontEnd, choice.Input = choice, name, s.Source.FullShape(); len(choices) > 1 {
			choice.Choices = choices
		}
		if s.Settings.Normalize == "imagenet" {
			choice.Input.Channels = 3
		}
		if name != "" {
			if err := r.useFeatures(choice); err != nil {
				return nil, err
			}
		}
		if err := r.buildModel(choice); err != nil {
			return nil, err
		}
	}
	return choices[0], nil
}

func (s *Spec) inputDims() [3]int { return [3]int{s.Input.Channels, s.Input.Height, s.Input.Width} }

// model is a network, with the digest of the file that it came from, if it did.
type model struct {
	*network.Network
	digest      string
	losses      onnx.Losses
	lostDropout bool
}

// modelKey is all that a model is built from.
type modelKey struct {
	network.Spec
	hasNewHead, keepsDropout bool
}

func (r *Resolver) buildModel(s *Spec) (err error) {
	if s.Settings.ModelIsFile() {
		if s.Settings.Model, err = filepath.Abs(s.Settings.Model); err != nil {
			return err
		}
	}
	outline := network.Spec{
		Layers: s.Settings.Model, Channels: s.Input.Channels, Height: s.Input.Height, Width: s.Input.Width,
		Classes: s.Classes, OneLogit: s.Settings.Binary,
	}
	if err := s.Command().Outline(s, &outline); err != nil {
		return err
	}
	_, keepsDropout := s.Command().(Dropping)
	built, err := once(&r.models, modelKey{outline, s.Settings.NewHead, keepsDropout}, r.newModel)
	if err != nil {
		return s.behindFrontEnd(fmt.Errorf("--model: %w", err))
	}
	s.whole, s.digest, s.losses, s.lostDropout = built.Network, built.digest, built.losses, built.lostDropout
	// Refuse a model that could be trained but not saved.
	if weights := s.whole.Plan().Size; weightCopies*4*int64(weights) > hostmem.Limit() {
		return fmt.Errorf("%w: %d weights need %d MB of memory, and this process may use %d MB; choose a smaller "+
			"--model or ask for more memory", plan.ErrMemory, weights, weightCopies*4*weights>>20, hostmem.Limit()>>20)
	}
	if s.Settings.InitIsFile() {
		if err := r.useStart(s); err != nil {
			return err
		}
	}
	return r.freeze(s)
}

func (r *Resolver) newModel(key modelKey) (m *model, err error) {
	if m = (&model{}); onnx.IsPath(key.Layers) {
		m, err = r.importModel(key)
	} else {
		m.Network, err = network.New(key.Spec)
	}
	if err == nil && m.Graph().HasDropout() && !key.keepsDropout {
		m.lostDropout = true
		m.Network, err = network.FromGraph(m.Graph().WithoutDropout(), key.Loss)
	}
	return m, err
}

// once returns what build gave for a key before, if it succeeded then.
func once[K comparable, V any](made *map[K]*V, key K, build func(K) (*V, error)) (value *V, err error) {
	if *made == nil {
		*made = map[K]*V{}
	}
	if value = (*made)[key]; value == nil {
		if value, err = build(key); err == nil {
			(*made)[key] = value
		}
	}
	return value, err
}
