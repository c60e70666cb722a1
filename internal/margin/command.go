package margin

import (
	"fmt"
	"math"
	"slices"

	"genbound/internal/config"
	"genbound/internal/network"
	"genbound/internal/run"
	"genbound/internal/stored"
)

// Command has the settings of one run of `genbound margin`.
type Command struct {
	*config.Common
	Loss, Schedule       string
	StopLoss, SaveAtLoss []Threshold
	Patience             int64
	SVM                  bool
}

var _ run.Command = (*Command)(nil)

// NewCommand is a [config.Maker].
func NewCommand(common *config.Common) config.Command { return &Command{Common: common} }

// About implements [config.Command].
func (*Command) About() config.About {
	return config.About{
		Name: "margin", Unit: "epoch", Example: "genbound margin --out runs/margin --n 500 --epochs 100",
		Usage: "train without noise far past zero error, and log the normalised margin; the same command resumes it",
	}
}

// Settings implements [config.Command].
func (c *Command) Settings() []config.Setting {
	list := slices.Concat(c.DataSettings(), c.Shared().Pick("model", "init", "batch", "lr"), c.RunSettings())
	for key, value := range (config.Values{
		"model": "margin-cnn", "normalize": "unit", "init": "he", "batch": "100", "eval-every": "1",
	}) {
		list.Find(key).Default, list.Find(key).Required = value, false
	}
	for key, usage := range map[string]string{
		"model":            "`MODEL`: margin-cnn, margin-mlp, or layers such as fc:128:bias=false",
		"init":             "initial `WEIGHTS`: he, uniform, or a safetensors file",
		"batch":            "batch size `B`, or full for gradient descent",
		"lr":               "rate `α`: at first 0.1 if loss-based, and else 0.01",
		"eval-every":       "`EPOCHS` between test accuracies and KKT residuals",
		"log-every":        "`EPOCHS` between rows of epochs.csv",
		"save-at":          "`EPOCHS` whose weights are kept, such as 0,10,100",
		"checkpoint-every": "least `INTERVAL` between checkpoints: a time, or a number of epochs",
	} {
		list.Find(key).Usage = usage
	}
	return append(list, c.ownSettings()...)
}

func (c *Command) ownSettings() config.List {
	const group = "Margin"
	return config.List{
		{Key: "loss", Group: group, Default: "cross-entropy",
			Field: config.Choice(&c.Loss, "cross-entropy", "logistic", "exponential"),
			Usage: "`LOSS`: cross-entropy, logistic (for two classes) or exponential"},
		{Key: "schedule", Group: group, Default: "loss-based", Field: config.Choice(&c.Schedule, "loss-based",
			"constant"), Usage: "`KIND` of learning rate: loss-based or constant"},
		{Key: "epochs", Group: group, Required: true, Field: config.Whole(&c.Steps, 0, math.MaxInt32),
			Usage: "most `EPOCHS`, without those that are rolled back (required)"},
		{Key: "stop-loss", Group: group, Passive: true, Field: losses(&c.StopLoss, 1),
			Usage: "end once the mean training loss is down to `LOSS`, such as 1e-200"},
		{Key: "save-at-loss", Group: group, Field: losses(&c.SaveAtLoss, 1000),
			Usage: "keep the weights when the loss first passes these `LOSSES`, such as 1e-10,1e-120"},
		{Key: "patience", Group: group, Default: "500", Passive: true,
			Field: config.Whole(&c.Patience, 0, math.MaxInt32),
			Usage: "give up on data that is not fitted after `EPOCHS` without progress; 0 never does"},
		{Key: "svm", Group: group, Switch: true, Passive: true, Field: config.Toggle(&c.SVM),
			Usage: "at the end, compare θ with the SVM of the network's tangent kernel"},
	}
}

// Defaults implements [config.Command].
func (*Command) Defaults(given config.Values) config.Values {
	if given["schedule"] == "constant" {
		return config.Values{"lr": "0.01"}
	}
	return config.Values{"lr": "0.1"}
}

// Lacks implements [config.Command].
func (*Command) Lacks() []string { return nil }

// Idle implements [config.Command].
func (*Command) Idle() []string { return nil }

// Fit implements [config.Command].
func (*Command) Fit(config.Sizes) error { return nil }

// Check implements [config.Command].
func (c *Command) Check() error {
	if c.Init == "prior" || c.Init == "zero" {
		return fmt.Errorf("--init %s is for train; give he, uniform or a file", c.Init)
	}
	return nil
}

// Outline implements [run.Command].
func (c *Command) Outline(_ *run.Spec, model *network.Spec) error {
	if c.Loss == "logistic" && model.Classes > 2 {
		return fmt.Errorf("--loss logistic is for two classes, and the data has %d; choose two with --classes, "+
			"add --binary, or use cross-entropy", model.Classes)
	}
	model.OneLogit = model.OneLogit || model.Classes == 2 && c.Loss != "cross-entropy"
	model.UnbiasedOutput = true // an output layer that is left to us must not spoil a list that is homogeneous
	return nil
}

// Accept implements [run.Command].
func (c *Command) Accept(s *run.Spec) error {
	if _, _, err := Order(s.Model); err != nil || !c.SVM {
		return err
	}
	return CheckSVM(int(c.N), s.Classes, s.Model.Plan().Size)
}

// Cost implements [run.Command]. Each try at an epoch is evaluated, and the KKT residuals take one more gradient.
func (c *Command) Cost(epochs int64, _ int) run.Cost {
	tries, examples := 1.0, float64(epochs)*float64(c.N)
	if c.Schedule == "loss-based" {
		tries = 3 // it settles at two rollbacks to an epoch
	}
	return run.Cost{Vectors: 1, Batch: int(c.Batch), Gradients: (tries + 1) * examples, Evaluations: tries * examples}
}

// HasEnded implements [run.Command].
func (c *Command) HasEnded(saved *stored.Saved) bool {
	loss, hasLoss := saved.Summary.Last["log10_loss"].(float64)
	lacksSVM := c.SVM && (saved.Summary.Margin == nil || saved.Summary.Margin.SVM == nil)
	return (saved.Reached() == c.Steps || hasLoss && loss <= c.StopAt()) && !lacksSVM
}

// StopAt is log10 of the loss that ends the run, or −∞.
func (c *Command) StopAt() float64 {
	if c.StopLoss == nil {
		return math.Inf(-1)
	}
	return c.StopLoss[0].Log10
}

// Training is the run as its trainer sees it.
func (c *Command) Training() Settings {
	settings := Settings{
		Batch: int(c.Batch), Epochs: c.Steps, Rate: c.Rate, LossBased: c.Schedule == "loss-based", Seed: uint64(c.Seed),
		StopAt: c.StopAt(), Patience: c.Patience, SaveAt: c.SaveAt, EvalEvery: c.EvalEvery, LogEvery: c.LogEvery,
	}
	if c.Loss == "exponential" {
		settings.Loss = Exponential
	}
	for _, threshold := range c.SaveAtLoss {
		settings.Thresholds = append(settings.Thresholds, threshold.Log10)
	}
	return settings
}
