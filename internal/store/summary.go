package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"genbound/bounds"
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
	Command       string         `json:"command,omitempty"` // but for train and margin
	Edition       int            `json:"edition"`
	Status        Status         `json:"status"`
	Error         string         `json:"error,omitempty"`
	Data          Data           `json:"data"`
	Model         Model          `json:"model"`
	Last          map[string]any `json:"last,omitempty"` // the last row of steps.csv
	Bounds        []Bound        `json:"bounds,omitempty"`
	Certificate   *Certificate   `json:"certificate,omitempty"`
	Budget        *Budget        `json:"budget,omitempty"`
	Payments      []Payment      `json:"payments,omitempty"` // that a command makes of its own
	Scales        []float64      `json:"scales,omitempty"`   // that a planned path has learned
	Margin        *Margin        `json:"margin,omitempty"`
	Notes         []string       `json:"notes,omitempty"` // what the bounds' assumptions do not cover
	Segments      []Segment      `json:"segments"`
}

// CommandName is that of the command that made the run.
func (s *Summary) CommandName() string {
	if s.Margin != nil {
		return "margin"
	}
	return cmp.Or(s.Command, "train")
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

// Margin is what only a run of `genbound margin` has.
type Margin struct {
	Order       int  `json:"order"`
	Homogeneous bool `json:"homogeneous"`
	SVM         *SVM `json:"svm,omitempty"`
}

// SVM compares θ with the solution w of the hard-margin SVM whose kernel is the network's tangent kernel at θ:
//
//	min ½‖w‖²  subject to  ⟨w, ∇(z_y − z_c)(x_i)⟩ ≥ 1  for each example i and each class c ≠ y
type SVM struct {
	Cosine         float64 `json:"cosine"` // between w and θ; the corollary says that it goes to 1
	Constraints    int     `json:"constraints"`
	SupportVectors int     `json:"support_vectors"`
	Residual       float64 `json:"residual"`          // the most by which w misses an optimality condition
	Skipped        string  `json:"skipped,omitempty"` // why there are no figures
}

// SavedFigures are the columns of epochs.csv that its weight files carry as metadata.
var SavedFigures = []string{"epoch", "log10_loss", "margin", "margin_layerwise"}

// Model describes a run's network.
type Model struct {
	Layers  string `json:"layers"`
	Weights int    `json:"weights"` // that train
	Frozen  int    `json:"frozen,omitempty"`
	// Training says in words what trains, for a model that is more than plain layers.
	Training string `json:"training,omitempty"`
	// HasBody says that the frozen start ran once, and HasConstants that a file gave it lists of numbers.
	HasBody      bool `json:"body,omitempty"`
	HasConstants bool `json:"constants,omitempty"`
	// Digest is of the layers and weights that came from files, if any did. Older runs have none.
	Digest string `json:"digest,omitempty"`
}

// Bound is one bound's final value and standing.
type Bound struct {
	Column string  `json:"column"`
	Name   string  `json:"name"`
	Value  *Number `json:"value"`                    // nil if there is no formula for the run
	Error  *Number `json:"standard_error,omitempty"` // of one that is estimated from twins
	// At least 1, which the gap of a 0/1 loss cannot exceed.
	Vacuous   bool             `json:"vacuous"`
	Condition bounds.Condition `json:"condition"`
	Reason    string           `json:"reason,omitempty"`
}

// Short is a bound's value for people, with any standard error.
func (b Bound) Short() string {
	if b.Error == nil {
		return b.Value.Short()
	}
	return fmt.Sprintf("%s ± %.2g", b.Value.Short(), float64(*b.Error))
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

// ReadSummary reads the summary of the run in a folder.
func ReadSummary(path string) (s Summary, err error) {
	content, err := os.ReadFile(filepath.Join(path, SummaryFile))
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &s)
	}
	if err == nil && s.FormatVersion != FormatVersion {
		err = fmt.Errorf("it has format version %d, and this genbound reads version %d", s.FormatVersion, FormatVersion)
	}
	if err != nil {
		return s, fmt.Errorf("%s in %s: %w", SummaryFile, path, err)
	}
	return s, nil
}
