package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/sgld"
)

// Lacks implements [config.Command].
func (c *Command) Lacks() []string {
	if len(c.Given.Present(config.NoiseKeys)) == 0 {
		return []string{"one of --sigma, --sigma-ratio and --beta"}
	}
	return nil
}

// Idle implements [config.Command].
func (c *Command) Idle() (keys []string) {
	isLaplace := c.Laplace() && !c.noiseless()
	if c.Laplace() && !isLaplace {
		keys = append(keys, "noise")
	}
	if c.Relaxed && (isLaplace || c.FullBatch || c.Batch == c.N) {
		keys = append(keys, "relaxed")
	}
	return keys
}

// Check implements [config.Command].
func (c *Command) Check() error {
	if err := cmp.Or(c.checkCertificate(), c.checkTogether()); err != nil {
		return err
	}
	return c.speedUp()
}

func (c *Command) checkTogether() error {
	switch noise := c.Given.Present(config.NoiseKeys); {
	case len(noise) > 1:
		return fmt.Errorf("--%s each set the noise; give only one", strings.Join(noise, " and --"))
	case c.rateFormula != nil && len(c.Given.Present(config.StairKeys)) > 0:
		return fmt.Errorf("--lr-formula and --%s each set the step size; give only one",
			c.Given.Present(config.StairKeys)[0])
	case c.RateDecay.Floor > c.Rate:
		return fmt.Errorf("--lr-min %g is above --lr %g, so the step size would never be --lr; lower it",
			c.RateDecay.Floor, c.Rate)
	case c.SigmaDecay.Floor > c.Sigma:
		return fmt.Errorf("--sigma-min %g is above --sigma %g, so the noise would never be --sigma; lower it",
			c.SigmaDecay.Floor, c.Sigma)
	case c.AutoSigma && c.Clip == 0:
		return errors.New("--sigma auto needs --clip, since σ must not depend on the gradients; add it, or give σ")
	case c.Laplace() && c.Relaxed:
		return errors.New("--relaxed is a form of Theorem 11, which needs Gaussian noise; drop it or --noise laplace")
	case c.Laplace() && c.noiseless():
		return fmt.Errorf("--noise laplace means nothing with a --%s of 0; drop it, or give some noise", noise[0])
	case c.Laplace() && c.AutoSigma && !bounds.Within(2*c.RateAt(1)*c.Clip, 1):
		return errors.New("--sigma auto cannot meet Lemma 23's 2γ·C_L ≤ 1 with any σ; lower --lr or --clip")
	case c.Init == "prior" && (c.Beta == 0 || c.WeightDecay == 0):
		return errors.New("--init prior is N(0, I/(λβ)), so it needs --beta and a --weight-decay above 0")
	case c.Augment != "" && c.Features != "":
		return errors.New("--features are computed once, so they cannot follow --augment; drop one")
	case c.Method == "adam" && c.Adam.Epsilon < 1e-37:
		return errors.New("--adam-epsilon is too small for a float32; raise it")
	case c.averageFrom > c.Steps:
		return fmt.Errorf("--average %s starts past the last of the %d --steps; start it earlier, or run longer",
			c.Average, c.Steps)
	}
	return nil
}

// Fit implements [config.Command].
func (c *Command) Fit(sizes config.Sizes) error {
	c.weights, c.spare = sizes.Weights, int64(sizes.Train+sizes.Test)-c.N-c.Holdout
	switch {
	case c.augment.Crop >= max(sizes.Shape[1], sizes.Shape[2], 1) || c.augment.Flip && sizes.Shape[2] == 1:
		return fmt.Errorf("--augment %s does not fit images of %d×%d; pad by less than their side, and flip only "+
			"what has a width", c.Augment, sizes.Shape[1], sizes.Shape[2])
	case c.Twins > c.N:
		return fmt.Errorf("--twins %d is more than the n = %d training examples, and each twin needs one; lower it",
			c.Twins, c.N)
	case c.Twins > c.spare:
		return fmt.Errorf("--twins %d is more than the %d examples that are left out of training or are for "+
			"testing; lower it", c.Twins, c.spare)
	case c.nats()*c.SigmaAt(1)*c.SigmaAt(1) > math.MaxFloat32*math.MaxFloat32:
		return errors.New("--nats-per-step and σ give a step that is beyond float32; lower them")
	case c.Relaxed && c.Batch == c.N:
		return errors.New("--relaxed is a form of Theorem 11, and full batches come under Theorem 9; drop it, or use " +
			"a smaller --batch")
	case c.AutoSigma && c.Batch == c.N:
		return errors.New("--sigma auto has no condition to meet with full batches; give σ, or use a smaller --batch")
	case c.AutoSigma && 2*c.Batch > c.N:
		return fmt.Errorf("--sigma auto cannot meet the condition b ≤ n/2; lower --batch to %d or less", c.N/2)
	case c.probe.Set == sgld.TrainingSet && int64(c.probe.Count) > c.N:
		return fmt.Errorf("--probe %s is more than the n = %d training examples; lower it, or use --probe all", c.Probe,
			c.N)
	case c.probe.Set == sgld.TestSet && c.probe.Count > sizes.Test:
		return fmt.Errorf("--probe %s is more than the %d test examples; lower it, or use --probe test", c.Probe,
			sizes.Test)
	case c.SigmaAt(1) > math.MaxFloat32:
		return fmt.Errorf("--%s gives σ = %g, which is beyond float32; choose less noise",
			c.Given.Present(config.NoiseKeys)[0], c.SigmaAt(1))
	}
	return nil
}
