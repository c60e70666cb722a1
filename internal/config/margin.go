package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"genbound/internal/margin"
)

// Margin are the settings of `genbound margin`.
type Margin struct {
	*Common
	Loss, Schedule       string
	StopLoss, SaveAtLoss []Threshold
	Patience             int64
	SVM                  bool
}

// MarginExample is a complete command, for error messages.
const MarginExample = "genbound margin --out runs/margin --n 500 --epochs 100"

// CommandKey tells the settings of `genbound margin` from those of train, which lack it. It is no flag.
const CommandKey = "command"

// marginDefaults are those that differ from train's.
var marginDefaults = Values{"model": "margin-cnn", "normalize": "unit", "init": "he", "batch": "100", "eval-every": "1"}

// sharedKeys are the settings that both commands have.
var sharedKeys = slices.Concat(PlaceKeys, ReadingKeys, []string{
	CommandKey, "data", "n", "corrupt", "binary", "model", "init", "batch", "lr",
	"eval-every", "log-every", "save-at", "seed", "data-seed", "init-seed", "tf32",
})

const marginGroup = "Margin"

var marginSettings = []Setting{
	{Key: "loss", Group: marginGroup, Default: "cross-entropy", Usage: "`LOSS`: cross-entropy, logistic (for two classes) or exponential",
		field: func(r *Run) field { return choice(&r.Margin.Loss, "cross-entropy", "logistic", "exponential") }},
	{Key: "schedule", Group: marginGroup, Default: "loss-based", Usage: "`KIND` of learning rate: loss-based or constant",
		field: func(r *Run) field { return choice(&r.Margin.Schedule, "loss-based", "constant") }},
	{Key: "epochs", Group: marginGroup, required: true, Usage: "most `EPOCHS`, without those that are rolled back (required)",
		field: func(r *Run) field { return whole(&r.Steps, 0, math.MaxInt32) }},
	{Key: "stop-loss", Group: marginGroup, Usage: "end once the mean training loss is down to `LOSS`, such as 1e-200",
		field: func(r *Run) field { return losses(&r.Margin.StopLoss, 1) }},
	{Key: "save-at-loss", Group: marginGroup, Usage: "keep the weights when the loss first passes these `LOSSES`, such as 1e-10,1e-120",
		field: func(r *Run) field { return losses(&r.Margin.SaveAtLoss, 1000) }},
	{Key: "patience", Group: marginGroup, Default: "500", Usage: "give up on data that is not fitted after `EPOCHS` without progress; 0 never does",
		field: func(r *Run) field { return whole(&r.Margin.Patience, 0, math.MaxInt32) }},
	{Key: "svm", Group: marginGroup, Switch: true, Usage: "at the end, compare θ with the SVM of the network's tangent kernel",
		field: func(r *Run) field { return toggle(&r.Margin.SVM) }},
}

// In reports whether margin, or else train, has the setting.
func (s Setting) In(isMargin bool) bool {
	return slices.Contains(sharedKeys, s.Key) || (s.Group == marginGroup) == isMargin
}

// ForMargin is a shared setting as margin describes it.
func (s Setting) ForMargin() Setting {
	usages := map[string]string{
		"batch": "batch size `B`, or full for gradient descent", "lr": "rate `α`: at first 0.1 if loss-based, and else 0.01",
		"eval-every": "`EPOCHS` between test accuracies and KKT residuals", "log-every": "`EPOCHS` between rows of epochs.csv",
		"save-at": "`EPOCHS` whose weights are kept, such as 0,10,100", "checkpoint-every": "least `INTERVAL` between checkpoints: a time, or a number of epochs",
		"model": "`MODEL`: margin-cnn, margin-mlp, or layers such as fc:128:bias=false", "init": "initial `WEIGHTS`: he, uniform, or a safetensors file",
	}
	if usage, differs := usages[s.Key]; differs {
		s.Usage = usage
	}
	if value, differs := marginDefaults[s.Key]; differs {
		s.Default = value
	}
	return s
}

// IsMargin reports whether the values are for `genbound margin`.
func (v Values) IsMargin() bool { return v[CommandKey] == "margin" }

// Threshold is a loss, which may be far below float64's range.
type Threshold struct {
	Text  string
	Log10 float64
}

func parseThreshold(text string) (Threshold, error) {
	digits, power, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text))+"e0", "e")
	mantissa, mantissaErr := strconv.ParseFloat(digits, 64)
	exponent, exponentErr := strconv.Atoi(strings.TrimSuffix(power, "e0"))
	if errors.Join(mantissaErr, exponentErr) != nil || !(mantissa > 0) || math.IsInf(mantissa, 0) || exponent < -1e9 || exponent > 1e9 {
		return Threshold{}, strconv.ErrSyntax
	}
	digits, power, _ = strings.Cut(strconv.FormatFloat(mantissa, 'e', -1, 64), "e")
	mantissa, _ = strconv.ParseFloat(digits, 64)
	shift, _ := strconv.Atoi(power)
	return Threshold{fmt.Sprintf("%se%d", digits, exponent+shift), math.Log10(mantissa) + float64(exponent+shift)}, nil
}

func losses(target *[]Threshold, most int) field {
	return field{
		parse: func(text string) error {
			*target = nil
			for item := range strings.SplitSeq(text, ",") {
				threshold, err := parseThreshold(item)
				if *target = append(*target, threshold); err != nil || len(*target) > most {
					return fmt.Errorf("must be up to %d positive numbers such as 1e-10, in TOML quoted if below 1e-308", most)
				}
			}
			return nil
		},
		value: func() any {
			var texts []string
			for _, threshold := range *target {
				texts = append(texts, threshold.Text)
			}
			return strings.Join(texts, ",")
		},
	}
}

// StopAt is log10 of the loss that ends the run, or −∞.
func (m *Margin) StopAt() float64 {
	if m.StopLoss == nil {
		return math.Inf(-1)
	}
	return m.StopLoss[0].Log10
}

// Training is the run as its trainer sees it.
func (m *Margin) Training() margin.Settings {
	settings := margin.Settings{
		Batch: int(m.Batch), Epochs: m.Steps, Rate: m.Rate, LossBased: m.Schedule == "loss-based", Seed: uint64(m.Seed),
		StopAt: m.StopAt(), Patience: m.Patience, SaveAt: m.SaveAt, EvalEvery: m.EvalEvery, LogEvery: m.LogEvery,
	}
	if m.Loss == "exponential" {
		settings.Loss = margin.Exponential
	}
	for _, threshold := range m.SaveAtLoss {
		settings.Thresholds = append(settings.Thresholds, threshold.Log10)
	}
	return settings
}
