package store

import "genbound/internal/dataset"

// Edition is that of the rules under which a run begins, and by which it goes on. In edition 0, own data was normalised
// by its statistics, repeats and sorted files were not refused, a line or a picture could be passed over in silence,
// tables had only numbers and their labels were guessed, pictures lost their transparency and were not turned upright,
// and under --speedup weights were named by the steps taken.
const Edition = 1

// Data describes a run's examples.
type Data struct {
	Name          string        `json:"name,omitempty"`
	Fingerprint   string        `json:"fingerprint"`
	Train         int           `json:"train"`
	Test          int           `json:"test"`
	HeldOut       int           `json:"held_out,omitempty"`
	SetAside      int           `json:"set_aside,omitempty"` // for constants, and not counted in Train
	Twins         int           `json:"twins,omitempty"`
	Features      string        `json:"features,omitempty"` // Shape is then that of their vector
	Shape         [3]int        `json:"shape"`
	Classes       int           `json:"classes"`
	Normalization Normalization `json:"normalization"`
	// NormalizedFromData says that the normalisation was measured on the training file.
	NormalizedFromData bool `json:"normalized_from_data"`
	// Labels are what the files call the classes, where that is not their numbers.
	Labels []string `json:"labels,omitempty"`
	// LabelsChecked is false for a run that began before labels and scales were checked. It keeps those that it had.
	LabelsChecked bool `json:"labels_checked,omitempty"`
	// Repeats is nil for a run of margin, and for one that is older than their count.
	Repeats        *Repeats `json:"repeats,omitempty"`
	DroppedRepeats int      `json:"dropped_repeats,omitempty"`
	// Unlabelled counts the examples that were left out, since they have no label.
	Unlabelled int `json:"unlabelled,omitempty"`
	// Reading says in words how the files were read.
	Reading string `json:"reading,omitempty"`
	// Schema says how to read new examples. It is nil for a run that is older than schemas.
	Schema *dataset.Schema `json:"schema,omitempty"`
}

// Normalization maps a pixel p of channel c to (p/255 − Mean[c]) / Deviation[c].
type Normalization struct {
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}
