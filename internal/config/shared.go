package config

import (
	"math"
	"strings"

	"genbound/bounds"
	"genbound/features"
)

// MaxCount is the largest number of steps or examples; float64 holds every count up to it.
const MaxCount = 1 << 53

// CertificateGroup heads the settings of certificates in the help.
const CertificateGroup = "Certificates and twins"

// Shared are further settings that a command may pick from.
func (c *Common) Shared() List {
	return List{
		{Key: "features", Group: "Data", Off: "none", Field: Choice(&c.Features, append(features.Names(), "none")...),
			Usage: "a fixed `FRONT` end that makes each image a vector: " + strings.Join(features.Names(), " or ")},
		{Key: "model", Group: "Model", Default: "mlp", Field: Text(&c.Model),
			Usage: "`MODEL`: mlp, cnn, alexnet, alexnet-zhang, resnet20, margin-cnn, a FILE.onnx, " +
				"or layers such as conv:32:5:pad=2,pool:2,fc:128"},
		{Key: "init", Group: "Model", Default: "uniform", Field: Text(&c.Init),
			Usage: "initial `WEIGHTS`: uniform, he, zero, prior, or a safetensors or ONNX file. " +
				"An ONNX --model has its own"},
		{Key: "batch", Group: "Steps", Required: true, Usage: "batch size `B`, or full (required)",
			Field: OrWord("full", &c.FullBatch, Whole(&c.Batch, 1, math.MaxInt32))},
		{Key: "steps", Group: "Steps", Required: true, Field: Whole(&c.Steps, 0, MaxCount),
			Usage: "number of steps `T` (required)"},
		{Key: "lr", Group: "Steps", Required: true, Unless: []string{"lr-formula"},
			Field: Number(&c.Rate, FromZero, math.MaxFloat32),
			Usage: "step size `γ` (required, unless --lr-formula or --nats-per-step is given)"},
		{Key: "delta", Group: CertificateGroup, Default: spell(bounds.DefaultDelta), Field: Chance(&c.Delta),
			Usage: "the chance `δ` that a certificate fails"},
		{Key: "tries", Group: CertificateGroup, Off: "1", Field: Whole(&c.Tries, 1, MaxCount),
			Usage: "pay δ/`COUNT`, for having tried so many settings on this data"},
	}
}

// PretrainedSettings are for a model that was trained before. They follow model and init.
func (c *Common) PretrainedSettings() List {
	const group = "Model"
	return List{
		{Key: "freeze", Group: group, Field: Text(&c.Freeze),
			Only:  &Restriction{"an --init other than zero", func() bool { return c.Init != "zero" }},
			Usage: "keep the tensors of these `NAMES` as they are, such as conv1,layer1.*; all leaves the last layer"},
		{Key: "new-head", Group: group, Switch: true, Field: Toggle(&c.NewHead), Off: "false",
			Only: &Restriction{"a file for --model or --init", func() bool {
				return c.ModelIsFile() || c.InitIsFile()
			}},
			Usage: "replace the last dense layer by a fresh one for this data's classes"},
		{Key: "pretrained-elsewhere", Group: group, Switch: true, Field: Toggle(&c.PretrainedElsewhere), Off: "false",
			Usage: "vouch that the initial weights, or the network that computed the inputs, never saw these examples"},
	}
}

// RunSettings say where and how a run is done, what it logs, and what it draws by.
func (c *Common) RunSettings() List {
	const group = "Run"
	withDrawnInit := &Restriction{"an --init that is drawn, not zero or read from a file",
		func() bool { return !c.InitIsFile() && c.Init != "zero" }}
	return List{
		{Key: "out", Group: group, Required: true, Passive: true, Field: Text(&c.Out),
			Usage: "`FOLDER` for the run's files (required)"},
		{Key: "eval-every", Group: group, Default: "100", Field: Whole(&c.EvalEvery, 1, MaxCount),
			Usage: "`STEPS` between evaluations on the whole sets"},
		{Key: "log-every", Group: group, Default: "1", Field: Whole(&c.LogEvery, 1, MaxCount),
			Usage: "`STEPS` that a row of steps.csv stands for"},
		{Key: "save-at", Group: group, Field: stepList(&c.SaveAt),
			Usage: "`STEPS` whose weights are kept, such as 0,100,1000"},
		{Key: "seed", Group: group, Default: "0", Field: Whole(&c.Seed, 0, math.MaxInt64),
			Usage: "`SEED` of the subset, labels, initial weights, batches and noise"},
		{Key: "data-seed", Group: group, Field: Whole(&c.DataSeed, 0, math.MaxInt64),
			Usage: "`SEED` of the subset and labels, in place of --seed"},
		{Key: "init-seed", Group: group, Only: withDrawnInit, Field: Whole(&c.InitSeed, 0, math.MaxInt64),
			Usage: "`SEED` of the initial weights, in place of --seed"},
		{Key: "device", Group: group, Default: "auto", Passive: true, Field: device(&c.Device),
			Usage: "`DEVICE`: auto, cpu, cuda or cuda:N"},
		{Key: "tf32", Group: group, Switch: true, Field: Toggle(&c.TF32),
			Usage: "let a GPU round the factors of its large products to TF32, which is faster and less exact"},
		{Key: "threads", Group: group, Passive: true, Field: Whole(&c.Threads, 1, 1024),
			Usage: "use `COUNT` CPU threads, not all that the process may"},
		{Key: "checkpoint-every", Group: group, Default: "2m", Passive: true, Field: interval(&c.CheckpointEvery),
			Usage: "least `INTERVAL` between checkpoints: a time, or a number of steps"},
		{Key: "time-limit", Group: group, Passive: true, Field: duration(&c.TimeLimit),
			Usage: "save and exit with 75 after this `TIME`, such as 3h50m or 03:50:00"},
	}
}
