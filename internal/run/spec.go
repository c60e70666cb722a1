package run

import (
	"fmt"

	"genbound/internal/config"
	"genbound/internal/dataset"
	"genbound/internal/guarantee"
	"genbound/internal/network"
	"genbound/internal/onnx"
	"genbound/internal/store"
	"genbound/internal/stored"
)

// Spec is a run whose defaults, sizes and digests are filled in, and whose settings fit its data and model. Nothing
// changes it once it is resolved. It shares its data and model with other specs.
type Spec struct {
	Settings *config.Settings
	Source   *dataset.Source
	Input    dataset.Shape // of the model: the data's, or that of its features
	Classes  int
	FrontEnd string // empty for none
	// Choices are the spec with each front end that its command may choose, if there are several. It is one of them.
	Choices []*Spec
	// Model is the part of the whole model that trains, which is all of it unless some is frozen.
	Model *network.Network
	network.Parts

	whole       *network.Network
	losses      onnx.Losses
	lostDropout bool        // since the command has none
	features    *featureSet // nil without a front end or a body
	start       *start      // nil if the initial weights are drawn
	digest      string      // see [store.Model]
	warnings    []string

	labelsChecked bool // see [store.Data]
	edition       int  // see [store.Edition]
}

// Command is the one that the run is of.
func (s *Spec) Command() Command { return CommandOf(s.Settings) }

// IsNew is false for a run that goes on under the rules of an earlier edition.
func (s *Spec) IsNew() bool { return s.edition > 0 }

// TestCount is the number of test examples.
func (s *Spec) TestCount() int { return len(s.Source.Test.Labels) }

// Cost is that of the steps from the given one on.
func (s *Spec) Cost(from int64) Cost { return s.Command().Cost(s.Settings.Steps-from, s.TestCount()) }

// Budget is how a run with certificates divides δ, unless its checkpoint has another planned step.
func (s *Spec) Budget() *store.Budget {
	budget := &store.Budget{PlannedStep: s.Settings.Steps, Runs: store.RunsBeside(s.Settings.Out)}
	if saved, _ := stored.ReadIfAny(s.Settings.Out); saved != nil {
		budget.Runs = guarantee.BudgetOf(saved).Runs
	}
	return budget
}

// Loader gives the spec's data, which is that of any run that it continues.
func (s *Spec) Loader() guarantee.Loader {
	return func(*stored.Saved) (*dataset.Source, error) { return s.Source, nil }
}

// Identity is the same for two specs of which one is the start of the other.
func (s *Spec) Identity() string {
	return s.Source.Fingerprint + s.digest + s.Settings.Identity().String()
}

// IdentityByPaths is [Spec.Identity] as a stored run has it that is older than digests.
func (s *Spec) IdentityByPaths() string {
	return s.Source.Fingerprint + stored.Files(s.Settings, "") + s.Settings.Identity().String()
}

// wholeWeights are the initial ones of the whole model. They are drawn, or come from a file.
func (s *Spec) wholeWeights() (network.Weights, error) {
	switch seed := uint64(s.Settings.InitSeed); s.Settings.Init {
	case "uniform":
		return s.whole.Uniform(seed), nil
	case "he":
		return s.whole.He(seed), nil
	case "zero":
		return s.whole.Zero(), nil
	case "prior": // a command that has none has refused it
		weights := s.whole.Normal(seed, s.Command().(interface{ Prior() float64 }).Prior())
		if err := s.whole.Check(weights); err != nil {
			return nil, fmt.Errorf("--init prior is beyond float32 (%w); raise --beta or --weight-decay", err)
		}
		return weights, nil
	}
	return s.start.weights, nil
}

// Saved returns the run that the spec's folder holds, if any. It fails if that run cannot become this one.
func (s *Spec) Saved() (*stored.Saved, error) {
	saved, err := stored.ReadIfAny(s.Settings.Out)
	if err != nil {
		return nil, fmt.Errorf("%w. If that file is this run's and damaged, delete it and the run goes on from its "+
			"checkpoint; else choose another --out", err)
	}
	if saved == nil {
		return nil, nil
	}
	reached, _ := saved.Summary.LastStep()
	if saved.Summary.Status == store.Failed {
		reached = 0 // its checkpoint says how far it came
	}
	return saved, s.checkContinues(saved.Settings, saved.Summary.Data.Fingerprint, saved.Summary.Model.Digest, reached)
}

func (s *Spec) checkContinues(saved *config.Settings, fingerprint, digest string, reached int64) error {
	const advice = "and a run is never overwritten; give the same settings to resume it, or choose another --out"
	switch out, changes := s.Settings.Out, s.Settings.Changes(saved, reached); {
	case fingerprint != s.Source.Fingerprint:
		return fmt.Errorf("%s holds a run on other data (fingerprint %.12s from %s, not %.12s), %s",
			out, fingerprint, saved.Data, s.Source.Fingerprint, advice)
	case changes != "":
		return fmt.Errorf("%s holds a run with other settings (%s), %s", out, changes, advice)
	case digest == "" && stored.Files(saved, "") != stored.Files(s.Settings, ""):
		return fmt.Errorf("%s holds a run that began with --init %s, and is too old to know that file's content, %s",
			out, saved.Init, advice)
	case digest != "" && digest != s.digest:
		return fmt.Errorf("%s holds a run whose --init or ONNX file had other content than it has now, and a run is "+
			"never overwritten; put that file back, or choose another --out", out)
	case reached > s.Settings.Steps:
		return fmt.Errorf("%s is already at %s %d, and a run cannot be shortened; give --%[2]ss %[3]d or more, or "+
			"choose another --out", out, s.Settings.Unit(), reached*s.Settings.StandsFor())
	}
	return nil
}
