// Package config holds the settings of `genbound train` and `genbound margin`: their names, how they
// are read from flags and TOML, and how they are checked against each other.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"genbound/internal/onnx"
)

// Example is a complete command, for error messages.
const Example = "genbound train --out runs/first --batch 100 --steps 500 --lr 0.05 --sigma-ratio 0.01"

// Run is one run's settings: those that both commands have, and those of its own. One of Train and Margin is nil.
type Run struct {
	Common
	Train  *Train
	Margin *Margin
}

// Common are the settings that train and margin both have.
type Common struct {
	Out string

	Data                           string
	TestData, LabelColumn, Classes string
	TestCount                      int64
	TestShare                      float64
	Repeats                        string
	N                              int64 // 0 until resolved: all
	Corrupt                        float64
	Binary                         bool
	Normalize                      string
	Model, Init                    string
	// NormalizeGiven is false for a default, which gives way to the data and to what a file of initial weights says.
	NormalizeGiven bool

	Batch, Steps int64 // a step of margin's is an epoch
	FullBatch    bool
	Rate         float64

	EvalEvery, LogEvery      int64
	SaveAt                   []int64
	Seed, DataSeed, InitSeed int64
	Device                   string
	TF32                     bool
	Threads                  int64
	CheckpointEvery          Interval
	TimeLimit                time.Duration // 0 for none

	command    string
	given      Values
	batchGiven bool
	speedup    int64
	original   Values // the settings before the speedup was applied, if there is one
}

// blank has a place for every setting of both commands.
func blank() *Run {
	r := &Run{}
	r.Train, r.Margin = &Train{Common: &r.Common}, &Margin{Common: &r.Common}
	return r
}

// newRun has a place for each setting of the command that the values are for.
func newRun(given Values) *Run {
	r := blank()
	r.given = given
	if given.IsMargin() {
		r.Train = nil
	} else {
		r.Margin = nil
	}
	return r
}

// Values are settings as text, by key.
type Values map[string]string

var noiseKeys = []string{"sigma", "sigma-ratio", "beta", "sigma-formula"}

// testKeys each say where the test set is.
var testKeys = []string{"test-data", "test-count", "test-share"}

// stairKeys give γ where --lr-formula does not.
var stairKeys = []string{"lr", "lr-decay", "lr-every", "lr-min"}

// Override returns v with the given values laid over it. A noise key replaces any other,
// and any but --sigma also drops the decay that belonged to that. --lr and --lr-formula replace each other, and so
// do the ways to give a test set.
func (v Values) Override(with Values) Values {
	merged := Values{}
	maps.Copy(merged, v)
	for _, key := range with.present(noiseKeys) {
		maps.DeleteFunc(merged, func(old, _ string) bool {
			return slices.Contains(noiseKeys, old) || key != "sigma" && strings.HasPrefix(old, "sigma-")
		})
	}
	if len(with.present(testKeys)) > 0 {
		merged = merged.Without(testKeys...)
	}
	if with.has("lr-formula") {
		merged = merged.Without(stairKeys...)
	} else if with.has("lr") {
		delete(merged, "lr-formula")
	}
	maps.Copy(merged, with)
	return merged
}

func (v Values) has(key string) bool {
	_, ok := v[key]
	return ok
}

func (v Values) present(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !v.has(key) })
}

// incomplete marks values that lack a required setting.
type incomplete struct{ error }

// Parse reads and checks everything that can be checked without the data.
func Parse(values Values) (*Run, error) {
	r := newRun(values.withDefaults())
	r.batchGiven, r.NormalizeGiven = values.has("batch"), values.has("normalize") && values["normalize"] != AutoNormalize
	values = r.given
	var missing []string
	for _, setting := range Settings {
		text, given := values[setting.Key]
		switch applies := setting.appliesTo(r); {
		case given && !setting.In(r.Margin != nil):
			return nil, fmt.Errorf("%s is no setting of %s; drop it", setting.Key, r.Command())
		case given && !applies:
			return nil, fmt.Errorf("--%s means nothing without %s; add that, or drop it", setting.Key,
				setting.only.needs)
		case !given && applies && setting.required && (setting.Key != "lr" || !values.has("lr-formula")):
			missing = append(missing, "--"+setting.Key)
			continue
		case !given && (!applies || setting.Default == ""):
			continue
		case !given:
			text = setting.Default
		}
		if err := setting.field(r).parse(text); err != nil {
			return nil, fmt.Errorf("--%s %w, not %.80q", setting.Key, err, text)
		}
	}
	if len(values.present(noiseKeys)) == 0 && r.Train != nil {
		missing = append(missing, "one of --sigma, --sigma-ratio and --beta")
	}
	if len(missing) > 0 {
		example := Example
		if r.Margin != nil {
			example = MarginExample
		}
		return nil, incomplete{fmt.Errorf("%s needs %s. For example:\n  %s", r.Command(), strings.Join(missing, ", "), example)}
	}
	if !values.has("data-seed") {
		r.DataSeed = r.Seed
	}
	if !values.has("init-seed") {
		r.InitSeed = r.Seed
	}
	if err := r.checkTogether(); err != nil {
		return r, err
	}
	return r, r.speedUp()
}

// Applicable returns the values without those that mean nothing beside the others, so that a key
// can be given for all the runs of a sweep that have a use for it.
func (v Values) Applicable() Values {
	r := newRun(maps.Clone(v))
	for _, setting := range Settings {
		if !setting.appliesTo(r) {
			delete(r.given, setting.Key)
		} else if text := cmp.Or(v[setting.Key], setting.Default); text != "" {
			_ = setting.field(r).parse(text) // Parse reports it
		}
	}
	if r.Train == nil {
		return r.given
	}
	if r.Train.Laplace() && r.Train.noiseless() {
		delete(r.given, "noise")
	}
	if r.Train.Relaxed && (r.given["noise"] == "laplace" || r.FullBatch || r.Batch == r.N) {
		delete(r.given, "relaxed")
	}
	return r.given
}

// Command is "train" or "margin".
func (r *Run) Command() string { return cmp.Or(r.command, "train") }

// InitIsFile reports whether Init names a file, not a distribution.
func (c *Common) InitIsFile() bool {
	return !slices.Contains([]string{"uniform", "he", "zero", "prior"}, c.Init)
}

// Unit is what the run counts: "step" or "epoch".
func (r *Run) Unit() string {
	if r.Margin != nil {
		return "epoch"
	}
	return "step"
}

// withDefaults drops the values that switch a setting off, and adds the defaults that depend on other settings.
func (v Values) withDefaults() Values {
	v = maps.Clone(v)
	for _, setting := range Settings {
		if setting.off != "" && spell(Typed(setting.Key, v[setting.Key])) == setting.off {
			delete(v, setting.Key)
		}
	}
	if onnx.IsPath(v["model"]) {
		v = Values{"init": v["model"]}.Override(v)
	}
	if !v.IsMargin() {
		if v.has("nats-per-step") {
			v = Values{"lr": "1"}.Override(v)
		}
		return v
	}
	rate := Values{"lr": "0.1"}
	if v["schedule"] == "constant" {
		rate["lr"] = "0.01"
	}
	return marginDefaults.Override(rate).Override(v)
}
