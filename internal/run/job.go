// Package run carries out one training run, from its settings to its folder.
package run

import (
	"errors"
	"fmt"
	"strings"

	"genbound/graph"
	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/hostmem"
	"genbound/internal/margin"
	"genbound/internal/onnx"
	"genbound/internal/plan"
	"genbound/internal/store"
)

// ErrData marks a data set that cannot be loaded.
var ErrData = errors.New("--data")

// Inputs loads each data set and builds each model once, however many runs share them.
// The zero value is ready, and serves one goroutine.
type Inputs struct {
	sources  map[sourceKey]*dataset.Source
	models   map[graph.Spec]*graph.Model
	features map[featureKey]*featureSet
	exports  map[string]*onnx.Model
	starts   map[startKey]*start
	formulas map[string]*config.Train // whose schedules have been checked
	elders   map[string]*config.Saved // see [Inputs.Follow]
}

type sourceKey struct {
	location string
	dataset.Reading
}

func (k sourceKey) load() (*dataset.Source, error) { return k.Load(k.location) }

// Job is a run whose settings fit its data and model. It shares its data and model with other jobs.
type Job struct {
	Settings *config.Run
	Spec     graph.Spec
	Model    *graph.Model
	source   *dataset.Source
	features *featureSet // nil without --features
	start    *start      // nil if the initial weights are drawn
	digest   string      // see [store.Model]
	warnings []string

	labelsChecked bool // see [store.Data]
	edition       int  // see [store.Edition]
}

// Check checks all that can be checked without a device or a folder. It resolves settings in place.
func (in *Inputs) Check(settings *config.Run) (job *Job, err error) {
	j := &Job{Settings: settings}
	if err := j.load(in); err != nil {
		return nil, err
	}
	if err := j.checkRules(); err != nil {
		return nil, err
	}
	shape := j.source.Shape
	j.Spec = graph.Spec{Layers: settings.Model, Channels: shape.Channels, Height: shape.Height, Width: shape.Width, OneLogit: settings.Binary}
	if j.Spec.Classes, err = j.source.ClassesFor(settings.Binary); err != nil {
		return nil, err
	}
	if j.featureName() != "" {
		if err := j.useFeatures(in); err != nil {
			return nil, err
		}
	}
	if settings.Train != nil {
		j.Spec.Loss = objectives[settings.Train.Objective]
		j.Spec.OneLogit = j.Spec.OneLogit && j.Spec.Loss != graph.SquaredError
	} else if err := j.specForMargin(); err != nil {
		return nil, err
	}
	if onnx.IsPath(settings.Model) {
		if err := j.useExport(in); err != nil {
			return nil, j.behindFrontEnd(fmt.Errorf("--model: %w", err))
		}
	}
	if j.Model, err = once(&in.models, j.Spec, buildModel); err != nil {
		return nil, j.behindFrontEnd(err)
	}
	if settings.Margin != nil {
		if _, _, err := margin.Order(j.Model); err != nil {
			return nil, err
		}
	}
	if err := settings.Fit(config.Sizes{Train: len(j.source.Train.Labels), Test: j.TestCount(), Weights: j.Model.Plan().Size,
		Shape: [3]int{j.Spec.Channels, j.Spec.Height, j.Spec.Width}}); err != nil {
		return nil, err
	}
	if settings.Margin != nil && settings.Margin.SVM {
		if err := margin.CheckSVM(int(settings.N), j.Spec.Classes, j.Model.Plan().Size); err != nil {
			return nil, err
		}
	}
	if train := settings.Train; train != nil {
		if err := train.CheckNew(); err != nil && j.edition > 0 {
			return nil, err
		}
		key := fmt.Sprint(train.RateFormula, "\n", train.SigmaFormula, "\n", train.Rate, train.RateDecay, train.Steps, train.StandsFor())
		if _, err := once(&in.formulas, key, func(string) (*config.Train, error) {
			return train, train.CheckFormulas()
		}); err != nil {
			return nil, err
		}
	}
	if settings.InitIsFile() {
		err = j.useStart(in)
	}
	if err == nil && settings.Reading().AsIs != j.source.AsIs { // the file's normalisation reads the data in the other way
		return in.Check(settings)
	}
	return j, err
}

var objectives = map[string]graph.Loss{"cross-entropy": graph.CrossEntropy, "bounded": graph.Bounded, "squared": graph.SquaredError}

func (j *Job) specForMargin() error {
	if j.Settings.Margin.Loss == "logistic" && j.Spec.Classes > 2 {
		return fmt.Errorf("--loss logistic is for two classes, and the data has %d; choose two with --classes, add --binary, or use cross-entropy", j.Spec.Classes)
	}
	j.Spec.OneLogit = j.Spec.OneLogit || j.Spec.Classes == 2 && j.Settings.Margin.Loss != "cross-entropy"
	// An output layer that is left to us must not spoil a list that is homogeneous.
	if layers := j.Spec.Layers; strings.Contains(layers, ":") && !strings.Contains(layers, "out") &&
		!strings.HasSuffix(layers, "end") {
		j.Spec.Layers += ",out:bias=false"
	}
	return nil
}

func once[K comparable, V any](made *map[K]*V, key K, build func(K) (*V, error)) (value *V, err error) {
	if *made == nil {
		*made = map[K]*V{}
	}
	if value = (*made)[key]; value == nil {
		value, err = build(key)
		(*made)[key] = value
	}
	return value, err
}

func buildModel(spec graph.Spec) (*graph.Model, error) {
	model, err := graph.New(spec)
	if err != nil {
		return nil, fmt.Errorf("--model: %w", err)
	}
	// Refuse a model that could be trained but not saved.
	if needed := weightCopies * 4 * int64(model.Plan().Size); needed > hostmem.Limit() {
		return nil, fmt.Errorf("%w: %d weights need %d MB of memory, and this process may use %d MB; "+
			"choose a smaller --model or ask for more memory", plan.ErrMemory, model.Plan().Size, needed>>20, hostmem.Limit()>>20)
	}
	return model, nil
}

// TestCount is the number of test examples.
func (j *Job) TestCount() int { return len(j.source.Test.Labels) }

// Loader gives the job's data, which is that of any run that it continues.
func (j *Job) Loader() guarantee.Loader {
	return func(*config.Saved) (*dataset.Source, error) { return j.source, nil }
}

// Identity is the same for two jobs of which one is the start of the other.
func (j *Job) Identity() string { return j.source.Fingerprint + j.Settings.Identity().String() }

// SavedIdentity is [Job.Identity] for the run in a folder.
func SavedIdentity(h *config.Saved) string {
	return h.Summary.Data.Fingerprint + h.Settings.Identity().String()
}

func (j *Job) initialWeights() (graph.Weights, error) {
	switch seed := uint64(j.Settings.InitSeed); j.Settings.Init {
	case "uniform":
		return j.Model.Uniform(seed), nil
	case "he":
		return j.Model.He(seed), nil
	case "zero":
		return j.Model.Zero(), nil
	case "prior":
		weights := j.Model.Normal(seed, 1/(j.Settings.Train.WeightDecay*j.Settings.Train.Beta))
		if err := j.Model.Check(weights); err != nil {
			return nil, fmt.Errorf("--init prior is beyond float32 (%w); raise --beta or --weight-decay", err)
		}
		return weights, nil
	}
	return j.start.weights, nil
}

// Saved returns the run that the job's folder holds, if any. It fails if that run cannot become this one.
func (j *Job) Saved() (*config.Saved, error) {
	saved, err := config.ReadSavedIfAny(j.Settings.Out)
	if err != nil {
		return nil, fmt.Errorf("%w. If that file is this run's and damaged, delete it and the run goes on from its checkpoint; "+
			"else choose another --out", err)
	}
	if saved == nil {
		return nil, nil
	}
	reached, _ := saved.Summary.LastStep()
	if saved.Summary.Status == store.Failed {
		reached = 0 // its checkpoint says how far it came
	}
	return saved, j.checkContinues(saved.Settings, saved.Summary.Data.Fingerprint, saved.Summary.Model.Digest, reached)
}

func (j *Job) checkContinues(saved *config.Run, fingerprint, digest string, reached int64) error {
	const advice = "and a run is never overwritten; give the same settings to resume it, or choose another --out"
	switch changes := j.Settings.Changes(saved, reached); {
	case fingerprint != j.source.Fingerprint:
		return fmt.Errorf("%s holds a run on other data (fingerprint %.12s from %s, not %.12s), %s",
			j.Settings.Out, fingerprint, saved.Data, j.source.Fingerprint, advice)
	case changes != "":
		return fmt.Errorf("%s holds a run with other settings (%s), %s", j.Settings.Out, changes, advice)
	case digest != "" && digest != j.digest:
		return fmt.Errorf("%s holds a run whose --init or ONNX file had other content than it has now, and a run is never "+
			"overwritten; put that file back, or choose another --out", j.Settings.Out)
	case reached > j.Settings.Steps:
		return fmt.Errorf("%s is already at %s %d, and a run cannot be shortened; give --%[2]ss %[3]d or more, or choose another --out",
			j.Settings.Out, j.Settings.Unit(), reached*j.Settings.StandsFor())
	}
	return nil
}
