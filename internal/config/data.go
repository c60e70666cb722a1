package config

import (
	"errors"
	"math"

	"genbound/internal/dataset"
)

// ReadingKeys are the settings that say how the files of --data are read.
var ReadingKeys = []string{"test-data", "test-count", "label-column", "classes", "normalize"}

var readingSettings = []Setting{
	{Key: "test-data", Group: "Data", Usage: "`PATH` of the test set, where --data has the training set",
		field: func(r *Run) field { return text(&r.TestData) }},
	{Key: "test-count", Group: "Data", off: "0", Usage: "take the last `N` examples of --data as the test set",
		field: func(r *Run) field { return whole(&r.TestCount, 0, math.MaxInt32) }},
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
		TestData: c.TestData, TestCount: c.TestCount, LabelColumn: c.LabelColumn, Classes: c.Classes, AsIs: c.Normalize == "none",
	}
}

// Reading is how the saved run's data was read.
func (run *Saved) Reading() dataset.Reading {
	reading := run.Settings.Reading()
	reading.Unchecked = !run.Summary.Data.LabelsChecked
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

var errTwoTestSets = errors.New("--test-data and --test-count each give the test set; give only one")
