package certify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/frontend"
)

// Command has the settings of one run.
type Command struct {
	*config.Common
}

// NewCommand is a [config.Maker].
func NewCommand(common *config.Common) config.Command {
	common.TestOptional = true
	return &Command{common}
}

// About implements [config.Command].
func (*Command) About() config.About {
	return config.About{
		Name: "certify", Unit: "step", HasFixedLength: true, Example: "genbound certify --data mnist --out runs/mnist",
		Usage: "train a classifier, and certify its true error with nothing held out; the same command resumes it",
	}
}

// The values of --features that name no front end.
const (
	autoFeatures = "auto"
	noFeatures   = "none"
)

// linear is the default model.
const linear = "out"

// Settings implements [config.Command].
func (c *Command) Settings() []config.Setting {
	list := slices.Concat(
		c.DataSettings(),
		c.Shared().Pick("features", "model", "init"), c.PretrainedSettings(), c.Shared().Pick("batch", "steps"),
		slices.DeleteFunc(c.RunSettings(), func(s config.Setting) bool { return s.Key == "eval-every" }),
		c.Shared().Pick("delta", "tries"),
		config.List{{
			Key: "set-aside", Group: "Data", Field: config.Whole(&c.SetAside, 0, math.MaxInt32),
			Usage: "`COUNT` of examples that centre and scale the inputs, and are not counted; by default about √n",
		}},
	)
	describe := func(key, value, usage string) *config.Setting {
		s := list.Find(key)
		s.Default, s.Usage, s.Required, s.Off = value, cmp.Or(usage, s.Usage), false, ""
		return s
	}
	describe("features", autoFeatures, "a fixed `FRONT` end for images: "+strings.Join(frontend.Names(), ", ")+
		" or none. auto chooses one for a linear model, and pays for the choice").Field =
		config.Choice(&c.Features, append(frontend.Names(), noFeatures, autoFeatures)...)
	describe("normalize", "unit",
		"`KIND`: unit (pixels/255), none (values as they are), imagenet (for models trained on it), or standard for "+
			"a known set")
	describe("model", linear, "`MODEL` that ends with a dense layer: out is linear, and cnn learns its features. "+
		"Layers such as conv:32:5,pool:2,fc:128 or a FILE.onnx serve too")
	describe("init", "zero", "the prior's mean `WEIGHTS`: zero, uniform, he, or a safetensors or ONNX file. "+
		"An ONNX --model has its own")
	describe("batch", "", "batch size `B`, or full; by default it follows from n and the steps")
	describe("steps", "4000", "number of steps `T`; more give a lower certificate").Field =
		config.Whole(&c.Steps, 1, config.MaxCount)
	describe("log-every", "50", "`STEPS` between rows of steps.csv")
	describe("tries", "", "pay δ/`COUNT`, for having tried so many settings on this data; "+
		"by default 1000 for a known set, and else 1")
	list.Find("delta").Group, list.Find("tries").Group = "Certificate", "Certificate"
	return list
}

// Defaults implements [config.Command].
func (*Command) Defaults(config.Values) config.Values { return nil }

// Lacks implements [config.Command].
func (*Command) Lacks() []string { return nil }

// Idle implements [config.Command].
func (*Command) Idle() []string { return nil }

// Check implements [config.Command].
func (c *Command) Check() error {
	switch namesFrontEnd := slices.Contains(frontend.Names(), c.Features); {
	case c.Init == "prior":
		return errors.New("--init prior is for train; give zero, uniform, he or a file")
	case c.SetAside == 1:
		return errors.New("--set-aside 1 is too few for a deviation; give 2 or more, or 0 to leave the inputs as " +
			"they are")
	case namesFrontEnd && c.Normalize != "unit" && c.Normalize != config.AutoNormalize:
		return fmt.Errorf("--features takes pixels/255, so it cannot follow --normalize %s; drop that", c.Normalize)
	}
	return nil
}

// Fit implements [config.Command].
func (c *Command) Fit(config.Sizes) error {
	if c.Batch == 0 {
		c.Batch = defaultBatch(c.N, c.Steps)
		c.Given["batch"] = fmt.Sprint(c.Batch)
	}
	return nil
}

// defaultBatch goes through the examples 20 times, or more often if they are few.
func defaultBatch(n, steps int64) int64 { return min(n, max(128, 20*n/steps)) }

// What package guarantee asks. A planned drift is no mean of gradients, so there is no bound on the expected gap.

// HasCertificate implements [guarantee.Claimant].
func (*Command) HasCertificate() bool { return true }

// Bounds implements [guarantee.Claimant].
func (c *Command) Bounds() bounds.Setting {
	return bounds.Setting{N: int(c.N), Batch: int(c.Batch), Rescaled: true}
}

// MethodName implements [guarantee.Claimant].
func (*Command) MethodName() string { return "" }

// NoiseUnderflows implements [guarantee.Claimant].
func (*Command) NoiseUnderflows() bool { return false }
