package classifier

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"genbound/internal/dataset"
	"genbound/internal/network"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Load reads the classifier of a run's folder, of a sweep's that has one run, or of a file of weights in a run's
// folder.
func Load(path string) (*Classifier, *stored.Saved, error) {
	file, err := findWeights(path)
	if err != nil {
		return nil, nil, err
	}
	run, err := stored.Read(filepath.Dir(file))
	if err != nil {
		return nil, nil, fmt.Errorf("%s must lie in its run's folder, which has the labels: %w", file, err)
	}
	if file != path && !run.HasWeights(store.WeightsFile) {
		return nil, nil, fmt.Errorf("the run in %s has no %s yet, as its status is %s; repeat its command to finish it",
			run.Path, store.WeightsFile, run.Summary.Status)
	}
	c, err := load(run, file)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	return c, run, nil
}

func findWeights(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return path, nil
	}
	runs, err := store.Find([]string{path}, func(string) {})
	switch {
	case err != nil:
		return "", err
	case len(runs) != 1:
		return "", fmt.Errorf("%s has %d runs; name the folder of one, such as that of the certificate you quote",
			path, len(runs))
	}
	return filepath.Join(runs[0], store.WeightsFile), nil
}

func load(run *stored.Saved, file string) (*Classifier, error) {
	weights, metadata, err := store.ReadWeights(file)
	if err != nil {
		return nil, err
	}
	data, spec := run.Summary.Data, run.Spec()
	c := &Classifier{Normalization: dataset.Normalization(data.Normalization), FrontEnd: data.Features,
		Labels: labels(data), TrainedOn: cmp.Or(metadata[TrainedOnKey], data.Fingerprint)}
	if c.Model, c.Weights, err = Fitting(spec, weights); err != nil {
		return nil, err
	}
	parts, err := c.Model.Freeze(run.Settings.Freeze, c.Weights, run.Summary.Model.HasBody)
	if err != nil {
		return nil, err
	}
	c.Body, c.Model, c.Weights = parts.Body, parts.Rest, parts.Trained(c.Weights)
	if c.Centring, err = parseCentring(metadata[CentringKey], c.Model.Plan().InputShape().Size()); err != nil {
		return nil, err
	}
	if text := metadata[CentredHeadKey]; text != "" {
		if err := c.unfold(text); err != nil {
			return nil, err
		}
	}
	if c.Schema, err = schemaOf(run); err != nil {
		return nil, err
	}
	channels := c.Schema.Shape.Channels
	if run.Settings.Normalize == "imagenet" {
		channels = 3
	}
	if len(c.Normalization.Mean) != channels ||
		len(c.Normalization.Deviation) != channels || !(slices.Min(c.Normalization.Deviation) > 0) {
		return nil, fmt.Errorf("the normalisation in its %s is damaged", store.SummaryFile)
	}
	return c, nil
}

// Fitting builds the model that some weights are for. They tell whether two classes have one logit or two.
func Fitting(spec network.Spec, weights network.Weights) (model *network.Network, matched network.Weights, err error) {
	for _, spec.OneLogit = range []bool{true, false} {
		if model, err = network.New(spec); err != nil {
			continue
		}
		if model, matched, err = model.Load(weights); err == nil {
			return model, matched, nil
		}
	}
	return nil, nil, fmt.Errorf("it does not fit the model %s: %w", spec.Layers, err)
}

// labels are the classes' own, unless --binary has put several into each of two.
func labels(data store.Data) (names []string) {
	if len(data.Labels) == data.Classes {
		return data.Labels
	}
	for class := range data.Classes {
		names = append(names, strconv.Itoa(class))
	}
	return names
}

// schemaOf takes that of a run which is older than schemas from its data, or else from its model's input.
func schemaOf(run *stored.Saved) (dataset.Schema, error) {
	data := run.Summary.Data
	if data.Schema != nil {
		return *data.Schema, nil
	}
	if source, err := run.Reading().Load(run.Settings.Data); err == nil && source.Fingerprint == data.Fingerprint {
		return source.Schema(), nil
	}
	if data.Features != "" {
		return dataset.Schema{}, fmt.Errorf("its run does not say what shape its images had, and they are no longer "+
			"in %s; run `genbound train` with its --out, more --steps and the --data where they are now",
			run.Settings.Data)
	}
	shape := dataset.Shape{Channels: data.Shape[0], Height: data.Shape[1], Width: data.Shape[2]}
	return dataset.Schema{
		Shape: shape, AsIs: run.Settings.Normalize == "none", LabelColumn: run.Settings.LabelColumn,
		Lenient: run.Summary.Edition == 0,
	}, nil
}
