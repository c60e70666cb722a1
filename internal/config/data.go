package config

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"genbound/internal/dataset"
)

// Files say where the data is, and how it is read.
type Files struct {
	Data                           string
	TestData, LabelColumn, Classes string
	DropColumn, DecimalMark        string
	TestCount, Resize              int64
	TestShare                      float64
	Repeats                        string
	// TestOptional accepts data without a test set. No flag sets it.
	TestOptional bool
}

// ReadingKeys are the settings that say how the files of --data are read.
var ReadingKeys = []string{
	"test-data", "test-count", "test-share", "label-column", "drop-column", "decimal-mark", "resize", "classes",
	"repeats", "normalize",
}

// AutoNormalize is the default of --normalize, which the data settles.
const AutoNormalize = "auto"

// DataSettings are those that each command starts with.
func (c *Common) DataSettings() List {
	const group = "Data"
	return List{
		{Key: "data", Group: group, Default: "sample", Field: Text(&c.Data),
			Usage: "`PATH` of a data set, a fetched set's name (mnist, fashion-mnist, cifar10), or sample"},
		{Key: "test-data", Group: group, Field: Text(&c.TestData),
			Usage: "`PATH` of the test set, where --data has the training set"},
		{Key: "test-count", Group: group, Off: "0", Field: Whole(&c.TestCount, 0, math.MaxInt32),
			Usage: "take the last `N` examples of --data as the test set"},
		{Key: "test-share", Group: group, Field: Chance(&c.TestShare),
			Usage: "take a random share `F` of --data as the test set, by the data's seed"},
		{Key: "repeats", Group: group, Field: Choice(&c.Repeats, dataset.DropRepeats, dataset.IndependentRepeats),
			Usage: "`WHAT` equal examples are: drop (copies; keep one) or independent (separate draws)"},
		{Key: "label-column", Group: group, Field: Text(&c.LabelColumn),
			Usage: "a table's `COLUMN` of labels: first, last or its name; first:K or last:K if one-hot"},
		{Key: "drop-column", Group: group, Field: Text(&c.DropColumn),
			Usage: "leave out a table's columns of these `NAMES`, with commas between them"},
		{Key: "decimal-mark", Group: group, Field: Choice(&c.DecimalMark, dataset.DecimalPoint, dataset.DecimalComma),
			Usage: "a table's `MARK` for decimals, point or comma, where its numbers do not show it"},
		{Key: "resize", Group: group, Off: "0", Field: Whole(&c.Resize, 0, dataset.MaxResize),
			Usage: "scale each picture's shorter side to `N`, and keep the middle square"},
		{Key: "classes", Group: group, Field: classList(&c.Classes),
			Usage: "keep these `LABELS`, and number them in this order: 7,9 or 1..10 or cat,dog"},
		{Key: "n", Group: group, Field: Whole(&c.N, 1, math.MaxInt32),
			Usage: "train on a random subset of `N` examples, not all"},
		{Key: "corrupt", Group: group, Default: "0", Field: Number(&c.Corrupt, FromZero, 1),
			Usage: "portion `P` of labels drawn at random"},
		{Key: "binary", Group: group, Switch: true, Field: Toggle(&c.Binary),
			Usage: "one logit, for two classes or else for classes 0 to 4 against the rest"},
		{Key: "normalize", Group: group, Default: AutoNormalize,
			Field: Choice(&c.Normalize, "standard", "unit", "none", "imagenet", AutoNormalize),
			Usage: "`KIND`: standard (by channel), unit (pixels/255), imagenet (for models trained on it) " +
				"or none (values as they are). " +
				"auto is standard for a known set, unit for other pixels, and else none"},
	}
}

func classList(target *string) Field {
	return Bind(target, func(text string) (string, error) {
		_, err := dataset.ParseClasses(text)
		return text, err
	})
}

func (c *Common) checkTestSet() error {
	if given := c.Given.Present(testKeys); len(given) > 1 && (c.TestData != "" || c.TestCount > 0 && c.TestShare > 0) {
		return fmt.Errorf("--%s each give the test set; give only one", strings.Join(given, " and --"))
	}
	return nil
}

// Reading is how the run's data is read.
func (c *Common) Reading() dataset.Reading {
	return dataset.Reading{
		TestData: c.TestData, TestCount: c.TestCount, TestShare: c.TestShare, LabelColumn: c.LabelColumn,
		Classes: c.Classes, Repeats: c.Repeats, AsIs: c.Normalize == "none", OrAsIs: !c.NormalizeGiven,
		DropColumn: c.DropColumn, DecimalMark: c.DecimalMark, Resize: c.Resize, TestOptional: c.TestOptional,
	}
}

// Drawing is how the run's examples are drawn from its data. It needs [Settings.Fit] first.
func (c *Common) Drawing() dataset.Options {
	return dataset.Options{
		N: int(c.N), Holdout: int(c.Holdout), Corrupt: c.Corrupt, Binary: c.Binary, Standard: c.Normalize == "standard",
		ImageNet: c.Normalize == "imagenet", Seed: uint64(c.DataSeed),
	}
}

// ParseReading reads the [ReadingKeys] alone.
func ParseReading(values Values) (dataset.Reading, error) {
	c := &Common{Given: values, NormalizeGiven: values.Has("normalize") && values["normalize"] != AutoNormalize}
	_, err := c.read(c.DataSettings().Pick(ReadingKeys...))
	return c.Reading(), cmp.Or(err, c.checkTestSet())
}
