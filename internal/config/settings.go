package config

import (
	"math"
	"slices"
	"strings"

	"genbound/features"
)

// Setting is a flag of `train` or `margin`, and the key of the same name in a TOML file.
type Setting struct {
	Key, Group string
	Usage      string // a word in backquotes names the value in the help
	Default    string
	Switch     bool // takes no value as a flag

	required bool   // wherever it applies
	off      string // a value that is the same as leaving it out
	only     *restriction
	field    func(*Run) field
}

// restriction limits a setting to the runs in which it means something. It may look at earlier settings only.
type restriction struct {
	needs   string
	applies func(*Run) bool
}

func withFlag(key string) *restriction {
	return &restriction{"--" + key, func(r *Run) bool { return r.given.has(key) }}
}

var (
	withMomentum = &restriction{"--method momentum or nesterov",
		func(r *Run) bool { return r.Train.Method == "momentum" || r.Train.Method == "nesterov" }}
	withEntropy   = &restriction{"--method entropy", func(r *Run) bool { return r.Train.Method == "entropy" }}
	withAdam      = &restriction{"--method adam", func(r *Run) bool { return r.Train.Method == "adam" }}
	withOwnSigma  = &restriction{"a --sigma above 0", func(r *Run) bool { return r.Train.Sigma > 0 }}
	withDrawnInit = &restriction{"an --init that is drawn, not zero or read from a file",
		func(r *Run) bool { return !r.InitIsFile() && r.Init != "zero" }}
)

func (s Setting) appliesTo(r *Run) bool {
	return s.In(r.Margin != nil) && (s.only == nil || s.only.applies(r))
}

// maxCount is the largest number of steps or examples; float64 holds every count up to it.
const maxCount = 1 << 53

// Settings lists every setting, in the order of config.toml.
var Settings = slices.Concat(sourceSettings, readingSettings, trainSettings, certificateSettings, marginSettings)

var sourceSettings = []Setting{
	{Key: CommandKey, field: func(r *Run) field { return choice(&r.command, "train", "margin") }},
	{Key: "data", Group: "Data", Default: "sample",
		Usage: "`PATH` of a data set, a fetched set's name (mnist, fashion-mnist, cifar10), or sample",
		field: func(r *Run) field { return text(&r.Data) }},
}

var trainSettings = []Setting{
	{Key: "n", Group: "Data", Usage: "train on a random subset of `N` examples, not all",
		field: func(r *Run) field { return whole(&r.N, 1, math.MaxInt32) }},
	{Key: "corrupt", Group: "Data", Default: "0", Usage: "portion `P` of labels drawn at random",
		field: func(r *Run) field { return number(&r.Corrupt, fromZero, 1) }},
	{Key: "binary", Group: "Data", Switch: true, Usage: "one logit, for two classes or else for classes 0 to 4 against the rest",
		field: func(r *Run) field { return toggle(&r.Binary) }},
	{Key: "normalize", Group: "Data", Default: AutoNormalize,
		Usage: "`KIND`: standard (by channel), unit (pixels/255) or none (values as they are). " +
			"auto is standard for a known set, unit for other pixels, and else none",
		field: func(r *Run) field { return choice(&r.Normalize, "standard", "unit", "none", AutoNormalize) }},

	{Key: "features", Group: "Data", off: "none", Usage: "a fixed `FRONT` end that makes each image a vector: " +
		strings.Join(features.Names(), " or "),
		field: func(r *Run) field { return choice(&r.Train.Features, append(features.Names(), "none")...) }},
	{Key: "augment", Group: "Data", off: "none", field: augment,
		Usage: "`CHANGES` to each image at each step: crop:PAD, flip, or both as in crop:4,flip"},
	{Key: "model", Group: "Model", Default: "mlp",
		Usage: "`MODEL`: mlp, alexnet, alexnet-zhang, resnet20, margin-cnn, a FILE.onnx, or layers such as conv:32:5:pad=2,pool:2,fc:128",
		field: func(r *Run) field { return text(&r.Model) }},
	{Key: "init", Group: "Model", Default: "uniform",
		Usage: "initial `WEIGHTS`: uniform, he, zero, prior, or a safetensors or ONNX file. An ONNX --model has its own",
		field: func(r *Run) field { return text(&r.Init) }},
	{Key: "objective", Group: "Model", Default: "cross-entropy", Usage: "`KIND`: cross-entropy, bounded (1 − softmax[y]) or squared (½‖z − onehot(y)‖²)",
		field: func(r *Run) field { return choice(&r.Train.Objective, "cross-entropy", "bounded", "squared") }},

	{Key: "method", Group: "Method", Default: "langevin", Usage: "`METHOD`: langevin, momentum, nesterov, entropy or adam",
		field: func(r *Run) field {
			return choice(&r.Train.Method, "langevin", "momentum", "nesterov", "entropy", "adam")
		}},
	{Key: "momentum", Group: "Method", Default: "0.9", only: withMomentum, Usage: "momentum coefficient `η`",
		field: func(r *Run) field { return number(&r.Train.Momentum, fromZero, 1) }},
	{Key: "weight-decay", Group: "Method", Default: "0", Usage: "`λ` of the penalty (λ/2)·‖W‖²",
		field: func(r *Run) field { return number(&r.Train.WeightDecay, fromZero, math.MaxFloat32) }},
	{Key: "entropy-scope", Group: "Method", required: true, only: withEntropy, Usage: "Entropy-SGD's `SCOPE`, the pull towards its anchor",
		field: func(r *Run) field { return number(&r.Train.Entropy.Scope, aboveZero, math.MaxFloat32) }},
	{Key: "entropy-inner-steps", Group: "Method", required: true, only: withEntropy, Usage: "Entropy-SGD's inner steps `K`",
		field: func(r *Run) field { return whole(&r.Train.Entropy.InnerSteps, 1, maxCount) }},
	{Key: "entropy-alpha", Group: "Method", required: true, only: withEntropy, Usage: "Entropy-SGD's averaging weight `α`",
		field: func(r *Run) field { return number(&r.Train.Entropy.Alpha, fromZero, 1) }},
	{Key: "entropy-lr", Group: "Method", required: true, only: withEntropy, Usage: "Entropy-SGD's outer step size `η`",
		field: func(r *Run) field { return number(&r.Train.Entropy.OuterRate, fromZero, math.MaxFloat32) }},
	{Key: "adam-beta1", Group: "Method", Default: "0.9", only: withAdam, Usage: "Adam's decay `β₁` of the mean gradient",
		field: func(r *Run) field { return number(&r.Train.Adam.Beta1, fromZero, 1-1e-6) }},
	{Key: "adam-beta2", Group: "Method", Default: "0.999", only: withAdam, Usage: "Adam's decay `β₂` of the mean square",
		field: func(r *Run) field { return number(&r.Train.Adam.Beta2, fromZero, 1-1e-6) }},
	{Key: "adam-epsilon", Group: "Method", Default: "1e-08", only: withAdam, Usage: "the `ε` in Adam's denominator",
		field: func(r *Run) field { return number(&r.Train.Adam.Epsilon, aboveZero, math.MaxFloat32) }},
	{Key: "average", Group: "Method", Default: "off", Usage: "evaluate and save an `AVERAGE` of the path: mean, from:STEP or ema:DECAY", field: average},

	{Key: "batch", Group: "Steps", required: true, Usage: "batch size `B`, or full (required)",
		field: func(r *Run) field { return orWord("full", &r.FullBatch, whole(&r.Batch, 1, math.MaxInt32)) }},
	{Key: "steps", Group: "Steps", required: true, Usage: "number of steps `T` (required)",
		field: func(r *Run) field { return whole(&r.Steps, 0, maxCount) }},
	{Key: "speedup", Group: "Steps", off: "1", Usage: "follow the same diffusion in 1/`K` of the steps, with K·γ and √K·σ; all flags still count the original steps",
		field: func(r *Run) field { return whole(&r.speedup, 1, maxSpeedup) }},
	{Key: "lr", Group: "Steps", required: true,
		Usage: "step size `γ` (required, unless --lr-formula or --nats-per-step is given)",
		field: func(r *Run) field { return number(&r.Rate, fromZero, math.MaxFloat32) }},
	{Key: "lr-decay", Group: "Steps", Usage: "multiply γ by `FACTOR` every --lr-every steps",
		field: func(r *Run) field { return number(&r.Train.RateDecay.Factor, aboveZero, 1) }},
	{Key: "lr-every", Group: "Steps", required: true, only: withFlag("lr-decay"), Usage: "`STEPS` between decays of γ",
		field: func(r *Run) field { return whole(&r.Train.RateDecay.Every, 1, maxCount) }},
	{Key: "lr-min", Group: "Steps", only: withFlag("lr-decay"), Usage: "`FLOOR` under the decaying γ",
		field: func(r *Run) field { return number(&r.Train.RateDecay.Floor, fromZero, math.MaxFloat32) }},

	{Key: "lr-formula", Group: "Steps", Usage: "γ as a `FORMULA` in the step t, such as 0.05*(1+cos(pi*t/5000)), " +
		"in place of --lr",
		field: func(r *Run) field { return formulaField(&r.Train.rateFormula, &r.Train.RateFormula, false) }},

	{Key: "sigma", Group: noiseGroup, Usage: "constant σ = `S`; 0 is plain descent, and auto the least that meets the bound's condition",
		field: func(r *Run) field {
			return orWord("auto", &r.Train.AutoSigma, number(&r.Train.Sigma, fromZero, math.MaxFloat32))
		}},
	{Key: "sigma-ratio", Group: noiseGroup, Usage: "σ = `R`·γ",
		field: func(r *Run) field { return number(&r.Train.SigmaRatio, fromZero, math.MaxFloat32) }},
	{Key: "beta", Group: noiseGroup, Usage: "inverse temperature `β`: σ = 2√(γ/β)",
		field: func(r *Run) field { return number(&r.Train.Beta, aboveZero, math.MaxFloat32) }},
	{Key: "sigma-formula", Group: noiseGroup, Usage: "σ as a `FORMULA` in the step t and the step size lr, such as " +
		"0.1/(1+t)^0.55",
		field: func(r *Run) field { return formulaField(&r.Train.sigmaFormula, &r.Train.SigmaFormula, true) }},
	{Key: "sigma-decay", Group: noiseGroup, only: withOwnSigma, Usage: "multiply σ by `FACTOR` every --sigma-every steps",
		field: func(r *Run) field { return number(&r.Train.SigmaDecay.Factor, aboveZero, 1) }},
	{Key: "sigma-every", Group: noiseGroup, required: true, only: withFlag("sigma-decay"), Usage: "`STEPS` between decays of σ",
		field: func(r *Run) field { return whole(&r.Train.SigmaDecay.Every, 1, maxCount) }},
	{Key: "sigma-min", Group: noiseGroup, only: withFlag("sigma-decay"), Usage: "`FLOOR` under the decaying σ",
		field: func(r *Run) field { return number(&r.Train.SigmaDecay.Floor, fromZero, math.MaxFloat32) }},
	{Key: "noise", Group: noiseGroup, Default: "gaussian", Usage: "`DISTRIBUTION`: gaussian or laplace",
		field: func(r *Run) field { return choice(&r.Train.Noise, "gaussian", "laplace") }},

	{Key: "clip", Group: "Bound", Usage: "clip each example's gradient to the norm `C_L`",
		field: func(r *Run) field { return number(&r.Train.Clip, aboveZero, math.MaxFloat32) }},
	{Key: "relaxed", Group: "Bound", Switch: true, Usage: "Theorem 11 with 84.4 and 2γL/σ ≤ 1, not 8.12 and 0.1",
		field: func(r *Run) field { return toggle(&r.Train.Relaxed) }},
	{Key: "probe", Group: "Bound", Default: "batch", Usage: "`EXAMPLES` that give g_e: batch, a count, all, test or test:COUNT", field: probe},
	{Key: "examples", Group: "Bound", Switch: true, Usage: "write examples.csv, with what each training example costs the bound",
		field: func(r *Run) field { return toggle(&r.Train.Examples) }},
	{Key: "layer-norms", Group: "Bound", Switch: true, Usage: "add each layer's part of g_e to steps.csv",
		field: func(r *Run) field { return toggle(&r.Train.LayerNorms) }},

	{Key: "out", Group: "Run", required: true, Usage: "`FOLDER` for the run's files (required)",
		field: func(r *Run) field { return text(&r.Out) }},
	{Key: "eval-every", Group: "Run", Default: "100", Usage: "`STEPS` between evaluations on the whole sets",
		field: func(r *Run) field { return whole(&r.EvalEvery, 1, maxCount) }},
	{Key: "log-every", Group: "Run", Default: "1", Usage: "`STEPS` that a row of steps.csv stands for",
		field: func(r *Run) field { return whole(&r.LogEvery, 1, maxCount) }},
	{Key: "save-at", Group: "Run", Usage: "`STEPS` whose weights are kept, such as 0,100,1000",
		field: func(r *Run) field { return stepList(&r.SaveAt) }},
	{Key: "seed", Group: "Run", Default: "0", Usage: "`SEED` of the subset, labels, initial weights, batches and noise",
		field: func(r *Run) field { return whole(&r.Seed, 0, math.MaxInt64) }},
	{Key: "data-seed", Group: "Run", Usage: "`SEED` of the subset and labels, in place of --seed",
		field: func(r *Run) field { return whole(&r.DataSeed, 0, math.MaxInt64) }},
	{Key: "init-seed", Group: "Run", only: withDrawnInit, Usage: "`SEED` of the initial weights, in place of --seed",
		field: func(r *Run) field { return whole(&r.InitSeed, 0, math.MaxInt64) }},
	{Key: "device", Group: "Run", Default: "auto", Usage: "`DEVICE`: auto, cpu, cuda or cuda:N",
		field: func(r *Run) field { return device(&r.Device) }},
	{Key: "tf32", Group: "Run", Switch: true, Usage: "let a GPU round the factors of its large products to TF32, which is faster and less exact",
		field: func(r *Run) field { return toggle(&r.TF32) }},
	{Key: "threads", Group: "Run", Usage: "use `COUNT` CPU threads, not all that the process may",
		field: func(r *Run) field { return whole(&r.Threads, 1, 1024) }},
	{Key: "checkpoint-every", Group: "Run", Default: "2m", Usage: "least `INTERVAL` between checkpoints: a time, or a number of steps",
		field: func(r *Run) field { return interval(&r.CheckpointEvery) }},
	{Key: "time-limit", Group: "Run", Usage: "save and exit with 75 after this `TIME`, such as 3h50m or 03:50:00",
		field: func(r *Run) field { return duration(&r.TimeLimit) }},
}

const noiseGroup = "Noise, of deviation σ/√2 (--sigma, --sigma-ratio, --sigma-formula or --beta is required)"

// Lookup finds a setting by its key.
func Lookup(key string) (Setting, bool) {
	i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == key })
	if i < 0 {
		return Setting{}, false
	}
	return Settings[i], true
}
