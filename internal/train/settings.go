// Package train is the command `genbound train`: its settings, its log and its summary. Package sgld does the steps.
package train

import (
	"math"
	"slices"
	"strings"

	"genbound/internal/config"
	"genbound/sgld"
)

// Command has the settings of one run. The methods that say what they mean need [config.Settings.Fit] first.
type Command struct {
	*config.Common
	Objective, Augment string

	Method                string
	Momentum, WeightDecay float64
	Entropy               sgld.Entropy
	Adam                  sgld.Adam
	Average               string

	AutoSigma                 bool
	Sigma, SigmaRatio, Beta   float64
	RateDecay, SigmaDecay     Decay
	Noise                     string
	RateFormula, SigmaFormula string

	Clip                          float64
	Relaxed, Examples, LayerNorms bool
	Probe                         string

	Certify, AutoNats bool
	Twins             int64
	NatsPerStep       float64

	rateFormula, sigmaFormula formula
	probe                     sgld.Probe
	augment                   sgld.Augment
	average                   sgld.Schedule
	averageFrom               int64
	averageDecay              float64
	weights                   int   // of the model, once fitted
	spare                     int64 // the examples that could be twins, once fitted
}

// NewCommand is a [config.Maker].
func NewCommand(common *config.Common) config.Command { return &Command{Common: common} }

// About implements [config.Command].
func (*Command) About() config.About {
	return config.About{
		Name: "train", Unit: "step", Usage: "train one model and log its bounds; the same command resumes it",
		Example: "genbound train --out runs/first --batch 100 --steps 500 --lr 0.05 --sigma-ratio 0.01",
	}
}

// Settings implements [config.Command].
func (c *Command) Settings() []config.Setting {
	shared := c.Shared()
	return slices.Concat(c.DataSettings(), c.modelSettings(shared), c.methodSettings(), c.stepSettings(shared),
		c.noiseSettings(), c.boundSettings(), c.RunSettings(), c.certificateSettings(shared))
}

// Defaults implements [config.Command].
func (*Command) Defaults(given config.Values) config.Values {
	if given.Has("nats-per-step") {
		return config.Values{"lr": "1"}
	}
	return nil
}

func (c *Command) modelSettings(shared config.List) config.List {
	return append(config.List{
		*shared.Find("features"),
		{Key: "augment", Group: "Data", Off: "none", Field: c.augmentField(),
			Usage: "`CHANGES` to each image at each step: crop:PAD, flip, or both as in crop:4,flip"},
		*shared.Find("model"),
		*shared.Find("init"),
		{Key: "objective", Group: "Model", Default: "cross-entropy",
			Field: config.Choice(&c.Objective, "cross-entropy", "bounded", "squared"),
			Usage: "`KIND`: cross-entropy, bounded (1 − softmax[y]) or squared (½‖z − onehot(y)‖²)"},
	}, c.PretrainedSettings()...)
}

// Fields of numbers that a float32 can hold.
func fromZero(target *float64) config.Field {
	return config.Number(target, config.FromZero, math.MaxFloat32)
}
func aboveZero(target *float64) config.Field {
	return config.Number(target, config.AboveZero, math.MaxFloat32)
}

func count(target *int64) config.Field { return config.Whole(target, 1, config.MaxCount) }

func (c *Command) withFlag(key string) *config.Restriction {
	return &config.Restriction{Needs: "--" + key, Applies: func() bool { return c.Given.Has(key) }}
}

func (c *Command) withMethod(methods ...string) *config.Restriction {
	return &config.Restriction{
		Needs:   "--method " + strings.Join(methods, " or "),
		Applies: func() bool { return slices.Contains(methods, c.Method) },
	}
}

func (c *Command) methodSettings() config.List {
	const group, almostOne = "Method", 1 - 1e-6
	entropy, adam := c.withMethod("entropy"), c.withMethod("adam")
	return config.List{
		{Key: "method", Group: group, Default: "langevin",
			Field: config.Choice(&c.Method, "langevin", "momentum", "nesterov", "entropy", "adam"),
			Usage: "`METHOD`: langevin, momentum, nesterov, entropy or adam"},
		{Key: "momentum", Group: group, Default: "0.9", Only: c.withMethod("momentum", "nesterov"),
			Field: config.Number(&c.Momentum, config.FromZero, 1), Usage: "momentum coefficient `η`"},
		{Key: "weight-decay", Group: group, Default: "0", Field: fromZero(&c.WeightDecay),
			Usage: "`λ` of the penalty (λ/2)·‖W‖²"},
		{Key: "entropy-scope", Group: group, Required: true, Only: entropy, Field: aboveZero(&c.Entropy.Scope),
			Usage: "Entropy-SGD's `SCOPE`, the pull towards its anchor"},
		{Key: "entropy-inner-steps", Group: group, Required: true, Only: entropy, Field: count(&c.Entropy.InnerSteps),
			Usage: "Entropy-SGD's inner steps `K`"},
		{Key: "entropy-alpha", Group: group, Required: true, Only: entropy,
			Field: config.Number(&c.Entropy.Alpha, config.FromZero, 1), Usage: "Entropy-SGD's averaging weight `α`"},
		{Key: "entropy-lr", Group: group, Required: true, Only: entropy, Field: fromZero(&c.Entropy.OuterRate),
			Usage: "Entropy-SGD's outer step size `η`"},
		{Key: "adam-beta1", Group: group, Default: "0.9", Only: adam,
			Field: config.Number(&c.Adam.Beta1, config.FromZero, almostOne),
			Usage: "Adam's decay `β₁` of the mean gradient"},
		{Key: "adam-beta2", Group: group, Default: "0.999", Only: adam,
			Field: config.Number(&c.Adam.Beta2, config.FromZero, almostOne),
			Usage: "Adam's decay `β₂` of the mean square"},
		{Key: "adam-epsilon", Group: group, Default: "1e-08", Only: adam, Field: aboveZero(&c.Adam.Epsilon),
			Usage: "the `ε` in Adam's denominator"},
		{Key: "average", Group: group, Default: "off", Field: c.averageField(),
			Usage: "evaluate and save an `AVERAGE` of the path: mean, from:STEP or ema:DECAY"},
	}
}

func (c *Command) stepSettings(shared config.List) config.List {
	const group = "Steps"
	decaying := c.withFlag("lr-decay")
	return config.List{
		*shared.Find("batch"),
		*shared.Find("steps"),
		{Key: "speedup", Group: group, Off: "1", Field: config.Whole(&c.Speedup, 1, maxSpeedup),
			Usage: "follow the same diffusion in 1/`K` of the steps, with K·γ and √K·σ; " +
				"all flags still count the original steps"},
		*shared.Find("lr"),
		{Key: "lr-decay", Group: group, Field: config.Number(&c.RateDecay.Factor, config.AboveZero, 1),
			Usage: "multiply γ by `FACTOR` every --lr-every steps"},
		{Key: "lr-every", Group: group, Required: true, Only: decaying, Field: count(&c.RateDecay.Every),
			Usage: "`STEPS` between decays of γ"},
		{Key: "lr-min", Group: group, Only: decaying, Field: fromZero(&c.RateDecay.Floor),
			Usage: "`FLOOR` under the decaying γ"},
		{Key: "lr-formula", Group: group, Field: formulaField(&c.rateFormula, &c.RateFormula, false),
			Usage: "γ as a `FORMULA` in the step t, such as 0.05*(1+cos(pi*t/5000)), in place of --lr"},
	}
}

func (c *Command) noiseSettings() config.List {
	const group = "Noise, of deviation σ/√2 (--sigma, --sigma-ratio, --sigma-formula or --beta is required)"
	withOwnSigma := &config.Restriction{Needs: "a --sigma above 0", Applies: func() bool { return c.Sigma > 0 }}
	decaying := c.withFlag("sigma-decay")
	return config.List{
		{Key: "sigma", Group: group, Field: config.OrWord("auto", &c.AutoSigma, fromZero(&c.Sigma)),
			Usage: "constant σ = `S`; 0 is plain descent, and auto the least that meets the bound's condition"},
		{Key: "sigma-ratio", Group: group, Field: fromZero(&c.SigmaRatio), Usage: "σ = `R`·γ"},
		{Key: "beta", Group: group, Field: aboveZero(&c.Beta), Usage: "inverse temperature `β`: σ = 2√(γ/β)"},
		{Key: "sigma-formula", Group: group, Field: formulaField(&c.sigmaFormula, &c.SigmaFormula, true),
			Usage: "σ as a `FORMULA` in the step t and the step size lr, such as 0.1/(1+t)^0.55"},
		{Key: "sigma-decay", Group: group, Only: withOwnSigma,
			Field: config.Number(&c.SigmaDecay.Factor, config.AboveZero, 1),
			Usage: "multiply σ by `FACTOR` every --sigma-every steps"},
		{Key: "sigma-every", Group: group, Required: true, Only: decaying, Field: count(&c.SigmaDecay.Every),
			Usage: "`STEPS` between decays of σ"},
		{Key: "sigma-min", Group: group, Only: decaying, Field: fromZero(&c.SigmaDecay.Floor),
			Usage: "`FLOOR` under the decaying σ"},
		{Key: "noise", Group: group, Default: "gaussian", Field: config.Choice(&c.Noise, "gaussian", "laplace"),
			Usage: "`DISTRIBUTION`: gaussian or laplace"},
	}
}

func (c *Command) boundSettings() config.List {
	const group = "Bound"
	return config.List{
		{Key: "clip", Group: group, Field: aboveZero(&c.Clip), Usage: "clip each example's gradient to the norm `C_L`"},
		{Key: "relaxed", Group: group, Switch: true, Field: config.Toggle(&c.Relaxed),
			Usage: "Theorem 11 with 84.4 and 2γL/σ ≤ 1, not 8.12 and 0.1"},
		{Key: "probe", Group: group, Default: "batch", Field: c.probeField(),
			Usage: "`EXAMPLES` that give g_e: batch, a count, all, test or test:COUNT"},
		{Key: "examples", Group: group, Switch: true, Field: config.Toggle(&c.Examples),
			Usage: "write examples.csv, with what each training example costs the bound"},
		{Key: "layer-norms", Group: group, Switch: true, Field: config.Toggle(&c.LayerNorms),
			Usage: "add each layer's part of g_e to steps.csv"},
	}
}

func (c *Command) certificateSettings(shared config.List) config.List {
	const group = config.CertificateGroup
	delta, tries := *shared.Find("delta"), *shared.Find("tries")
	delta.Only = &config.Restriction{Needs: "--certify or --holdout", Applies: c.HasCertificate}
	tries.Only = delta.Only
	return config.List{
		{Key: "certify", Group: group, Switch: true, Field: config.Toggle(&c.Certify),
			Usage: "bound this network's true error, from a run on all n examples"},
		{Key: "holdout", Group: group, Off: "0", Field: config.Whole(&c.Holdout, 0, math.MaxInt32),
			Usage: "keep `N` training examples out of training, and certify on them"},
		delta,
		tries,
		{Key: "nats-per-step", Group: group, Off: "0",
			Field: config.OrWord("auto", &c.AutoNats, fromZero(&c.NatsPerStep)),
			Usage: "rescale ḡ so that a·‖ḡ‖² = `C`; auto is √n/100. --lr is then optional"},
		{Key: "twins", Group: group, Off: "0", Field: config.Whole(&c.Twins, 0, math.MaxInt32),
			Usage: "track `COUNT` twins, at least 20, for the twin bound and the CMI bound"},
	}
}
