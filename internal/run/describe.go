package run

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/dataset"
	"genbound/internal/store"
)

// What the summary and the first lines of output say of a run.

func (r *Run) describe(data *dataset.Prepared) {
	if r.FrontEnd != "" { // it is of the images, not of the vector
		data.Mean, data.Deviation = data.Mean[:r.Source.Shape.Channels], data.Deviation[:r.Source.Shape.Channels]
	}
	r.Summary = store.Summary{
		FormatVersion: store.FormatVersion, Version: r.Version, Edition: r.edition, Status: store.Running,
		Notes: slices.Concat(r.Source.Notes, r.warnings),
		Model: store.Model{
			Layers: r.Model.String(), Weights: r.Model.Plan().Size, Frozen: r.Frozen, Digest: r.digest,
			HasBody: r.Body != nil, HasConstants: r.Settings.ModelIsFile() && r.whole.Graph().HasListsOfConstants(),
		},
		Data: store.Data{
			Name: r.Source.Name, Fingerprint: r.Source.Fingerprint, Train: len(data.Train.Labels),
			Test:    len(data.Test.Labels),
			HeldOut: len(data.Holdout.Labels), Twins: len(data.Twins.Labels), Features: r.FrontEnd,
			Shape:   r.inputDims(),
			Classes: r.Classes, Normalization: store.Normalization(data.Normalization),
			NormalizedFromData: data.FromData, LabelsChecked: r.labelsChecked, DroppedRepeats: r.Source.Repeats.Dropped,
			Schema: new(r.Source.Schema()), Reading: r.Source.Account(), Unlabelled: r.Source.Unlabelled,
		},
	}
	if training := r.training(); !strings.HasSuffix(training, " weights") {
		r.Summary.Model.Training = training
	}
	for class, label := range r.Source.Labels {
		if label != strconv.Itoa(class) {
			r.Summary.Data.Labels = r.Source.Labels
		}
	}
}

// Announce describes the run.
func (r *Run) Announce(log io.Writer) {
	data, name := r.Summary.Data, r.Settings.Data
	if data.Name != "" {
		name += " (" + data.Name + ")"
	}
	_, _ = fmt.Fprintf(log, "data:   %s, %d training and %d test %s, %d classes, from %s\n",
		name, data.Train, data.Test, r.Source.Examples(), data.Classes, r.Source.Format)
	_, _ = fmt.Fprintf(log, "read:   %s\n", r.Source.Account())
	if data.Features != "" {
		_, _ = fmt.Fprintf(log, "inputs: %d features, from %s\n", data.Shape[0], data.Features)
	}
	_, _ = fmt.Fprintf(log, "model:  %s, %s\n", abridged(r.Summary.Model.Layers), r.training())
	if r.Settings.Normalize == "imagenet" {
		_, _ = fmt.Fprintln(log, "inputs: normalised as ImageNet's pictures are")
	}
	if r.From() > 0 {
		_, _ = fmt.Fprintf(log, "resuming at %s %d of %d\n", r.Settings.Unit(), r.From(), r.Settings.Steps)
	}
}
