package config

import (
	"math"

	"genbound/internal/dataset"
)

// ReadingKeys are the settings that say how the files of --data are read.
var ReadingKeys = []string{"test-data", "test-count", "test-share", "label-column", "classes", "repeats", "normalize"}

// AutoNormalize is the default of --normalize, which the data settles.
const AutoNormalize = "auto"

var readingSettings = []Setting{
	{Key: "test-data", Group: "Data", Usage: "`PATH` of the test set, where --data has the training set",
		field: func(r *Run) field { return text(&r.TestData) }},
	{Key: "test-count", Group: "Data", off: "0", Usage: "take the last `N` examples of --data as the test set",
		field: func(r *Run) field { return whole(&r.TestCount, 0, math.MaxInt32) }},
	{Key: "test-share", Group: "Data", Usage: "take a random share `F` of --data as the test set, by the data's seed",
		field: func(r *Run) field { return chance(&r.TestShare) }},
	{Key: "repeats", Group: "Data", Usage: "`WHAT` equal examples are: drop (copies; keep one) or independent (separate draws)",
		field: func(r *Run) field { return choice(&r.Repeats, dataset.DropRepeats, dataset.IndependentRepeats) }},
	{Key: "label-column", Group: "Data", Usage: "a table's `COLUMN` of labels: first, last or its name; first:K or last:K if one-hot",
		field: func(r *Run) field { return text(&r.LabelColumn) }},
	{Key: "classes", Group: "Data", Usage: "keep these `LABELS`, and number them in this order: 7,9 or 1..10 or cat,dog",
		field: func(r *Run) field {
			return bind(&r.Classes, func(text string) (string, error) {
				_, err := dataset.ParseClasses(text)
				return text, err
			})
		}},
}

// Reading is how the run's data is read.
func (c *Common) Reading() dataset.Reading {
	return dataset.Reading{
		TestData: c.TestData, TestCount: c.TestCount, TestShare: c.TestShare, LabelColumn: c.LabelColumn,
		Classes: c.Classes, Repeats: c.Repeats, AsIs: c.Normalize == "none", OrAsIs: !c.NormalizeGiven,
	}
}

// Drawing is how the run's examples are drawn from its data. It needs [Run.Fit] first.
func (r *Run) Drawing() dataset.Options {
	drawing := dataset.Options{
		N: int(r.N), Corrupt: r.Corrupt, Binary: r.Binary, Standard: r.Normalize == "standard", Seed: uint64(r.DataSeed),
	}
	if t := r.Train; t != nil {
		drawing.Holdout, drawing.Twins, drawing.CoinFlips = int(t.Holdout), int(t.Twins), t.HasCertificate()
	}
	return drawing
}

// Reading is how the saved run's data was read.
func (run *Saved) Reading() dataset.Reading {
	reading := run.Settings.Reading()
	reading.Unchecked, reading.Lenient = !run.Summary.Data.LabelsChecked, run.Summary.Edition == 0
	return reading
}

// ParseReading reads the [ReadingKeys] alone.
func ParseReading(values Values) (dataset.Reading, error) {
	run, err := Parse(values.Override(Values{CommandKey: "margin", "out": ".", "epochs": "0"})) // all else has a default
	if err != nil {
		return dataset.Reading{}, err
	}
	return run.Reading(), nil
}
