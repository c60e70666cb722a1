package runfolder

import (
	"cmp"
	"time"

	"genbound/bounds"
	"genbound/graph"
	"genbound/internal/dataset"
	"genbound/internal/margin"
	"genbound/internal/plan"
)

// FormatVersion is the version of the run folder's layout.
const FormatVersion = 1

// Status says how far a run came.
type Status string

// The statuses.
const (
	Running     Status = "running" // or killed without warning
	Finished    Status = "finished"
	Diverged    Status = "diverged"
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
	Stuck       Status = "stuck" // a margin run that was given up
)

// Summary is the content of summary.json.
type Summary struct {
	FormatVersion int            `json:"format_version"`
	Version       string         `json:"version"`
	Status        Status         `json:"status"`
	Error         string         `json:"error,omitempty"`
	Data          Data           `json:"data"`
	Model         Model          `json:"model"`
	Last          map[string]any `json:"last,omitempty"` // the last row of steps.csv
	Bounds        []Bound        `json:"bounds,omitempty"`
	Margin        *Margin        `json:"margin,omitempty"`
	Notes         []string       `json:"notes,omitempty"` // what the bounds' assumptions do not cover
	Segments      []Segment      `json:"segments"`
}

// LastStep is the step at which the run ended or was stopped. A run that is under way, was killed or
// failed has none, and its log may end anywhere.
func (s *Summary) LastStep() (step int64, ended bool) {
	switch last := cmp.Or(s.Last["step"], s.Last["epoch"]).(type) {
	case float64: // as read
		return int64(last), true
	case int64:
		return last, true
	}
	return 0, false
}

// Spec describes the run's model, but for its loss.
func (s *Summary) Spec() graph.Spec {
	shape := s.Data.Shape
	return graph.Spec{Layers: s.Model.Layers, Channels: shape[0], Height: shape[1], Width: shape[2],
		Classes: s.Data.Classes}
}

// Margin is what only a run of `genbound margin` has.
type Margin struct {
	Order       int         `json:"order"`
	Homogeneous bool        `json:"homogeneous"`
	SVM         *margin.SVM `json:"svm,omitempty"`
}

// SavedFigures are the columns of epochs.csv that its weight files carry as metadata.
var SavedFigures = []string{"epoch", "log10_loss", "margin", "margin_layerwise"}

// Data describes a run's examples.
type Data struct {
	Name          string                `json:"name,omitempty"`
	Fingerprint   string                `json:"fingerprint"`
	Train         int                   `json:"train"`
	Test          int                   `json:"test"`
	Shape         [3]int                `json:"shape"`
	Classes       int                   `json:"classes"`
	Normalization dataset.Normalization `json:"normalization"`
	// NormalizedFromData says that the normalisation was measured on the training file.
	NormalizedFromData bool `json:"normalized_from_data"`
}

// Model describes a run's network.
type Model struct {
	Layers  string `json:"layers"`
	Weights int    `json:"weights"`
}

// Bound is one bound's final value and standing.
type Bound struct {
	Column    string           `json:"column"`
	Name      string           `json:"name"`
	Value     *Number          `json:"value"`   // nil if there is no formula for the run
	Vacuous   bool             `json:"vacuous"` // at least 1, which the gap of a 0/1 loss cannot exceed
	Condition bounds.Condition `json:"condition"`
	Reason    string           `json:"reason,omitempty"`
}

// Segment is the part of a run that one process did.
type Segment struct {
	Device       string            `json:"device"`
	Choices      *plan.Choices     `json:"choices,omitempty"` // of a GPU
	Version      string            `json:"version"`
	FromStep     int64             `json:"from_step"`
	ToStep       int64             `json:"to_step"`
	Started      time.Time         `json:"started"`
	SetupSeconds float64           `json:"setup_seconds"`
	TrainSeconds float64           `json:"train_seconds"` // evaluations included
	Slurm        map[string]string `json:"slurm,omitempty"`
}
