package run

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/onnx"
	"genbound/internal/plan"
	"genbound/internal/store"
)

// The model and the initial weights, where files give them.

// useExport takes the layers from the ONNX file that --model names.
func (j *Job) useExport(in *Inputs) error {
	export, err := once(&in.exports, j.Settings.Model, onnx.Read)
	if err != nil {
		return err
	}
	own := plan.Shape{Channels: j.Spec.Channels, Height: j.Spec.Height, Width: j.Spec.Width}
	if export.Input != own && (export.Input.Size() != own.Size() || export.Input.Positions() > 1) {
		return fmt.Errorf("%s takes inputs of %v, and the data has %v; export it with an example of that shape",
			j.Settings.Model, export.Input, own)
	}
	if max(2, export.Outputs) != j.Spec.Classes {
		return fmt.Errorf("%s has %d outputs, and the data has %d classes; change its last layer", j.Settings.Model,
			export.Outputs, j.Spec.Classes)
	}
	j.Spec.Layers, j.Spec.OneLogit = export.Layers, export.Outputs == 1
	if j.digest, err = digest(export.Layers, export.Weights); err == nil {
		j.Settings.Model, err = filepath.Abs(j.Settings.Model)
	}
	return err
}

// start is a file's weights, under a model's names.
type start struct {
	weights           graph.Weights
	normalize, digest string
}

type startKey struct {
	path  string
	model *graph.Model
}

// useStart reads the file that --init names.
func (j *Job) useStart(in *Inputs) (err error) {
	s := j.Settings
	if j.start, err = once(&in.starts, startKey{s.Init, j.Model}, in.readStart); err != nil {
		return j.behindFrontEnd(fmt.Errorf("--init: %w", err))
	}
	j.digest += j.start.digest
	if wanted := j.start.normalize; slices.Contains([]string{"unit", "standard", "none"}, wanted) && wanted != s.Normalize {
		// A run that began with the default keeps it.
		if saved, _ := config.ReadSavedIfAny(s.Out); s.NormalizeGiven || saved != nil && saved.Settings.Normalize == s.Normalize {
			j.warnings = append(j.warnings, fmt.Sprintf("the weights in %s are for --normalize %s, and this run has %s",
				s.Init, wanted, s.Normalize))
		} else {
			s.Normalize, s.NormalizeGiven = wanted, true
		}
	}
	if s.Train != nil && s.Train.Features != "" && s.Normalize != "unit" {
		return frontEndError{fmt.Errorf("the weights in %s are for --normalize %s, and --features takes pixels/255; "+
			"give --features none", s.Init, s.Normalize)}
	}
	s.Init, err = filepath.Abs(s.Init)
	return err
}

func (in *Inputs) readStart(key startKey) (_ *start, err error) {
	var weights graph.Weights
	var metadata map[string]string
	if onnx.IsPath(key.path) {
		export, err := once(&in.exports, key.path, onnx.Read)
		if err != nil {
			return nil, err
		}
		weights = export.Weights
	} else if weights, metadata, err = store.ReadWeights(key.path); err != nil {
		return nil, fmt.Errorf("give uniform, he, zero, prior, or a safetensors or ONNX file: %w", err)
	}
	s := &start{normalize: metadata["normalize"]}
	if s.weights, err = key.model.Match(weights); err != nil {
		return nil, fmt.Errorf("%s does not fit the model: %w; give weights of the same --model and data", key.path, err)
	}
	s.digest, err = digest("", s.weights)
	return s, err
}

// digest is of what a file holds, however it was saved.
func digest(layers string, weights graph.Weights) (string, error) {
	content, err := store.EncodeWeights(weights, map[string]string{"layers": layers})
	return fmt.Sprintf("%.16x", sha256.Sum256(content)), err
}
