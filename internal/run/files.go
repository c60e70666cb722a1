package run

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"genbound/internal/classifier"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/ops"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// The model and the initial weights, where files give them.

// importModel builds the model of an ONNX file, on the data's own shape.
func (r *Resolver) importModel(outline modelKey) (*model, error) {
	export, err := once(&r.exports, outline.Layers, onnx.Read)
	if err != nil {
		return nil, err
	}
	if max(2, export.Outputs()) != outline.Classes && !outline.hasNewHead {
		return nil, fmt.Errorf("%s has %d outputs, and the data has %d classes; give --new-head, or change its last "+
			"layer", outline.Layers, export.Outputs(), outline.Classes)
	}
	graph, err := export.On(ops.Image(outline.Channels, outline.Height, outline.Width))
	if err != nil {
		return nil, fmt.Errorf("%s %w", outline.Layers, err)
	}
	if outline.hasNewHead {
		outputs := outline.Classes
		if outline.OneLogit {
			outputs = 1
		}
		if graph, err = network.WithNewHead(graph, outputs); err != nil {
			return nil, err
		}
	}
	built, err := network.FromGraph(graph, outline.Loss)
	if err != nil {
		return nil, err
	}
	m := &model{Network: built, losses: export.Losses}
	m.digest, err = digest(built.List().Explicit(), export.Weights)
	return m, err
}

// start is a file's weights, under a model's names.
type start struct {
	model             *network.Network // with the file's statistics
	weights           network.Weights
	trainedOn         []string
	normalize, digest string
}

type startKey struct {
	path       string
	model      *network.Network
	hasNewHead bool
}

// useStart reads the file that --init names.
func (r *Resolver) useStart(s *Spec) (err error) {
	settings := s.Settings
	if settings.Init, err = filepath.Abs(settings.Init); err != nil {
		return err
	}
	if s.start, err = once(&r.starts, startKey{settings.Init, s.whole, settings.NewHead}, r.readStart); err != nil {
		return s.behindFrontEnd(fmt.Errorf("--init: %w", err))
	}
	s.whole, s.digest = s.start.model, s.digest+s.start.digest
	if wanted := s.start.normalize; slices.Contains([]string{"unit", "standard", "none", "imagenet"}, wanted) &&
		wanted != settings.Normalize {
		// A run that began with the default keeps it.
		if saved, _ := stored.ReadIfAny(settings.Out); settings.NormalizeGiven || saved != nil &&
			saved.Settings.Normalize == settings.Normalize {
			s.warnings = append(s.warnings, fmt.Sprintf("the weights in %s are for --normalize %s, and this run has %s",
				settings.Init, wanted, settings.Normalize))
		} else {
			settings.Normalize, settings.NormalizeGiven = wanted, true
		}
	}
	if s.FrontEnd != "" && settings.Normalize != "unit" {
		return frontEndError{fmt.Errorf("the weights in %s are for --normalize %s, and --features takes pixels/255; "+
			"give --features none", settings.Init, settings.Normalize)}
	}
	return nil
}

func (r *Resolver) readStart(key startKey) (_ *start, err error) {
	var weights network.Weights
	var metadata map[string]string
	if onnx.IsPath(key.path) {
		export, err := once(&r.exports, key.path, onnx.Read)
		if err != nil {
			return nil, err
		}
		weights = export.Weights
		metadata = map[string]string{classifier.TrainedOnKey: export.Metadata[classifier.TrainedOnKey]}
	} else if weights, metadata, err = store.ReadWeights(key.path); err != nil {
		return nil, fmt.Errorf("give uniform, he, zero, prior, or a safetensors or ONNX file: %w", err)
	}
	if metadata[classifier.CentringKey] != "" {
		return nil, fmt.Errorf("the weights in %s are for inputs that `genbound certify` has centred, and would be "+
			"wrong for others; use genbound predict or export", key.path)
	}
	from := &start{normalize: metadata["normalize"], trainedOn: marksIn(metadata)}
	if key.hasNewHead {
		weights = key.model.WithZeroHead(weights)
	}
	if from.model, from.weights, err = key.model.Load(weights); err != nil {
		advice := "give weights of the same --model and data"
		if _, _, err := key.model.Load(key.model.WithZeroHead(weights)); err == nil {
			advice = "give --new-head, or weights of the same --model and data"
		}
		return nil, fmt.Errorf("%s does not fit the model: %w; %s", key.path, err, advice)
	}
	whole := from.model.Statistics()
	maps.Copy(whole, from.weights)
	from.digest, err = digest("", whole)
	return from, err
}

// digest is of what a file holds, however it was saved.
func digest(layers string, weights network.Weights) (string, error) {
	content, err := store.EncodeWeights(weights, map[string]string{"layers": layers})
	return fmt.Sprintf("%.16x", sha256.Sum256(content)), err
}
