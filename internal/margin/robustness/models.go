package robustness

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/classifier"
	"genbound/internal/dataset"
	"genbound/internal/layerlist"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Request is what the user asks for.
type Request struct {
	Paths []string // of weights, runs or sweeps
	Out   string
	// These replace what the runs and the files say, where they are not empty.
	Data, Layers, Normalize string

	Count, Rounds, Iterations int
}

// subject is a saved model that fits the data.
type subject struct {
	Model
	graph         *network.Network
	weights       network.Weights
	normalization dataset.Normalization
	labels        []int32
	identity      string // of everything that decides its result
}

// Job is a request whose models and data have been checked.
type Job struct {
	Request
	reading  dataset.Reading // the runs'
	seed     uint64          // that drew their test set, if one did
	source   *dataset.Source
	images   []float32 // the first test images, in [0, 1]
	subjects []*subject
}

// Check reads the data and every model.
func Check(request Request) (*Job, error) {
	j := &Job{Request: request}
	files, fingerprint, err := j.findFiles()
	if err != nil {
		return nil, err
	}
	if j.Data == "" {
		return nil, fmt.Errorf("robustness needs --data, since %s is not in a run's folder", files[0])
	}
	if j.source, err = j.reading.Load(j.Data); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	}
	if request.Data == "" && fingerprint != j.source.Fingerprint {
		return nil, fmt.Errorf("%s no longer holds the data that the run had; give --data", j.Data)
	}
	if j.source, err = j.source.Drawn(j.seed); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(j.source.Test.Channels(), func(c dataset.Channel) bool {
		return c.Min < -1e-6 || c.Max > 1+1e-6
	}) {
		return nil, fmt.Errorf("the attack keeps each value from 0 to 1, and %s has others; scale it, and train again",
			j.Data)
	}
	j.Count = min(j.Count, len(j.source.Test.Labels))
	for i, name := range distinctNames(files) {
		s, err := j.load(files[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", files[i], err)
		}
		// A run's last weights may also be those of a threshold.
		if !slices.ContainsFunc(j.subjects, func(other *subject) bool { return other.identity == s.identity }) {
			s.Name, j.subjects = name, append(j.subjects, s)
		}
	}
	slices.SortStableFunc(j.subjects, func(a, b *subject) int {
		return cmp.Or(cmp.Compare(filepath.Dir(a.Path), filepath.Dir(b.Path)),
			cmp.Compare(a.Figures["epoch"], b.Figures["epoch"]))
	})
	return j, nil
}

// findFiles also takes the data from the runs, unless it was given, and returns their fingerprint.
func (j *Job) findFiles() (files []string, fingerprint string, err error) {
	var paths []string
	for _, path := range j.Paths {
		found := []string{path}
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			if found, err = store.Find(found, func(string) {}); err != nil {
				return nil, "", err
			}
		}
		paths = append(paths, found...)
	}
	given := j.Data != ""
	for _, path := range paths {
		own, folder := []string{path}, filepath.Dir(path)
		if store.IsRun(path) {
			if own, folder = store.WeightFiles(path), path; own == nil {
				return nil, "", fmt.Errorf("the run in %s has saved no weights yet", path)
			}
		}
		files = append(files, own...)
		if run, _ := stored.Read(folder); run != nil && given { // the same classes, from other files
			j.reading.Classes, j.reading.AsIs = run.Settings.Classes, run.Reading().AsIs
		} else if run != nil {
			var seed uint64
			if run.Settings.TestShare > 0 {
				seed = uint64(run.Settings.DataSeed)
			}
			if j.Data != "" && (fingerprint != run.Summary.Data.Fingerprint || seed != j.seed) {
				return nil, "", fmt.Errorf("%s was trained on other data than the runs before it; give --data, or "+
					"attack it by itself", path)
			}
			j.Data = run.Settings.Data
			j.reading = run.Reading()
			j.seed = seed
			fingerprint = run.Summary.Data.Fingerprint
		}
	}
	return files, fingerprint, nil
}

// distinctNames keeps as much of the paths' ends as tells them apart.
func distinctNames(files []string) (names []string) {
	for depth := 1; ; depth++ {
		names = nil
		whole, seen := true, map[string]bool{}
		for _, file := range files {
			parts := strings.Split(strings.TrimSuffix(filepath.Clean(file), ".safetensors"), string(filepath.Separator))
			names = append(names, strings.Join(parts[max(0, len(parts)-depth):], "/"))
			whole = whole && depth >= len(parts)
			seen[names[len(names)-1]] = true
		}
		if whole || len(seen) == len(files) {
			return names
		}
	}
}

func (j *Job) load(path string) (*subject, error) {
	weights, metadata, err := store.ReadWeights(path)
	if err != nil {
		return nil, err
	}
	if name := metadata["features"]; name != "" {
		return nil, fmt.Errorf("its model takes the features %q, and the attack needs a gradient in the pixels", name)
	}
	if metadata[classifier.CentringKey] != "" {
		return nil, errors.New("its model takes centred inputs, which the attack does not know of; " +
			"certify with --set-aside 0 to attack it")
	}
	s := &subject{Model: Model{Path: path, Figures: map[string]float64{}}, weights: weights}
	if s.Digest, err = digestOf(path); err != nil {
		return nil, err
	}
	for _, name := range store.SavedFigures {
		if value, err := strconv.ParseFloat(metadata[name], 64); err == nil && value-value == 0 {
			s.Figures[name] = value
		}
	}
	shape := j.source.Shape
	spec := network.Spec{Layers: cmp.Or(j.Layers, metadata["layers"]), Channels: shape.Channels, Height: shape.Height,
		Width: shape.Width}
	if onnx.IsPath(spec.Layers) {
		export, err := onnx.Read(spec.Layers)
		if err != nil {
			return nil, err
		}
		list, err := layerlist.Describe(export.Graph)
		if err != nil {
			return nil, err
		}
		spec.Layers = list.String()
	}
	if spec.Layers == "" {
		return nil, fmt.Errorf("it does not name its layers; give --model")
	}
	// The weights tell whether the model has an output for each class, or one for two groups of them.
	var binary bool
	for _, binary = range []bool{j.source.Classes > 2, false} {
		if spec.Classes, err = j.source.ClassesFor(binary); err != nil {
			continue
		}
		if s.graph, s.weights, err = classifier.Fitting(spec, weights); err == nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("on this data %w", err)
	}

	unit, err := j.source.Prepare(dataset.Options{N: 1, Binary: binary})
	if err != nil {
		return nil, err
	}
	j.images, s.labels = unit.Test.Images.Float32s()[:j.Count*shape.Size()], unit.Test.Labels[:j.Count]
	if s.normalization, err = j.normalizationOf(metadata["normalization"], unit.Normalization); err != nil {
		return nil, err
	}
	content, err := store.EncodeWeights(weights, nil)
	s.identity = fmt.Sprintf("%x",
		sha256.Sum256(fmt.Append(content, s.graph, s.normalization, j.source.Fingerprint, j.Rounds, j.Iterations)))
	return s, err
}

func (j *Job) normalizationOf(saved string, unit dataset.Normalization) (n dataset.Normalization, err error) {
	switch j.Normalize {
	case "unit":
		return unit, nil
	case "standard":
		standard, err := j.source.Prepare(dataset.Options{N: 1, Standard: true})
		if err != nil {
			return n, err
		}
		return standard.Normalization, nil
	}
	channels := j.source.Shape.Channels
	if json.Unmarshal([]byte(saved), &n) != nil || len(n.Mean) != channels || len(n.Deviation) != channels ||
		slices.Min(n.Deviation) <= 0 {
		return n, fmt.Errorf("it does not say how its %d channels were scaled; give --normalize unit or standard",
			channels)
	}
	return n, nil
}
