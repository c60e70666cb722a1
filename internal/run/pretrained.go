package run

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"genbound/internal/classifier"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/ops"
	"genbound/internal/stored"
)

// What a run does with a model that was trained before.

// imageNetClasses is the number of outputs by which a model shows that it was trained on ImageNet.
const imageNetClasses = 1000

// normalizeForImageNet gives such a model its usual inputs, unless it scales them itself or the user has chosen.
func (r *Resolver) normalizeForImageNet(s *Spec) {
	settings := s.Settings
	if !settings.NewHead || !settings.ModelIsFile() || !settings.InitIsFile() || settings.NormalizeGiven ||
		s.Source.AsIs || s.Source.IsVector {
		return
	}
	if saved, _ := stored.ReadIfAny(settings.Out); saved != nil { // it keeps what it began with
		return
	}
	path, _ := filepath.Abs(settings.Model)
	export, err := once(&r.exports, path, onnx.Read) // an error comes again when the model is built
	if err == nil && export.Outputs() == imageNetClasses && export.Graph.Input.Channels() == 3 &&
		!ops.Is[ops.Constant](export.Graph.Nodes[0]) {
		settings.Normalize = "imagenet"
	}
}

type partsKey struct {
	whole            *network.Network
	start            *start
	patterns, init   string
	seed             int64
	areExamplesFixed bool
}

// parts are a model's, with the lock for its body's features.
type parts struct {
	network.Parts
	features featureSet
}

// freeze divides the spec's model, and leaves it the part that trains.
func (r *Resolver) freeze(s *Spec) error {
	settings := s.Settings
	key := partsKey{s.whole, s.start, settings.Freeze, settings.Init, settings.InitSeed, !settings.VariesExamples()}
	if s.start != nil || settings.Freeze == "" {
		key.seed = 0
	}
	divided, err := once(&r.parts, key, func(partsKey) (_ *parts, err error) {
		var weights network.Weights
		if settings.Freeze != "" {
			if weights, err = s.wholeWeights(); err != nil {
				return nil, err
			}
		}
		divided, err := s.whole.Freeze(settings.Freeze, weights, key.areExamplesFixed)
		return &parts{Parts: divided}, err
	})
	if err != nil {
		return fmt.Errorf("--freeze: %w", err)
	}
	if s.Parts, s.Model = divided.Parts, divided.Rest; s.Body != nil {
		s.features = &divided.features
	}
	for _, name := range slices.Sorted(maps.Keys(s.losses.Untrainable)) {
		if s.Fixed[name] == nil {
			return fmt.Errorf("--model: %s: %.80q would not train as it does in PyTorch, since %w. Or keep it as it "+
				"is, with --freeze", settings.Model, name, s.losses.Untrainable[name])
		}
	}
	return nil
}

// dataMarks name the examples of a source: by their fingerprint and, for a known set, by its name.
func (s *Spec) dataMarks() []string {
	if name := strings.TrimSuffix(s.Source.Name, "-sample"); name != "" && s.Settings.Classes == "" {
		return []string{s.Source.Fingerprint, name}
	}
	return []string{s.Source.Fingerprint}
}

// trainedOn marks all the data that the run's weights will have seen.
func (s *Spec) trainedOn() string {
	marks := s.dataMarks()
	if s.start != nil {
		marks = append(marks, s.start.trainedOn...)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(marks))), " ")
}

// checkWord refuses the user's word for weights that are known to have seen the run's examples. The folder that they
// lie in also tells, where they are older than their marks or the data is now read in another way.
func (s *Spec) checkWord() error {
	settings := s.Settings
	if !settings.PretrainedElsewhere || s.start == nil {
		return nil
	}
	marks := append(s.dataMarks(), strings.TrimSuffix(s.Source.Name, "-sample"))
	saw := slices.ContainsFunc(s.start.trainedOn, func(mark string) bool { return slices.Contains(marks, mark) })
	if maker, _ := stored.ReadIfAny(filepath.Dir(settings.Init)); maker != nil && !onnx.IsPath(settings.Init) {
		saw = saw || maker.Summary.Data.Fingerprint == s.Source.Fingerprint ||
			maker.Settings.Data == settings.Data && (maker.Settings.Classes == "" || settings.Classes == "" ||
				maker.Settings.Classes == settings.Classes)
	}
	if saw {
		return errors.New("--pretrained-elsewhere: " + settings.Init + " comes from a run of genbound on this very " +
			"data, so no guarantee can rest on it; drop that flag, or start from other weights")
	}
	return nil
}

// marksIn are those in a file's metadata.
func marksIn(metadata map[string]string) []string {
	return strings.Fields(metadata[classifier.TrainedOnKey])
}
