package train

import (
	"errors"
	"fmt"
	"math"

	"genbound/bounds"
	"genbound/internal/config"
)

// HasCertificate reports whether each evaluation gives one.
func (c *Command) HasCertificate() bool { return c.Certify || c.Holdout > 0 }

func (c *Command) rescaled() bool { return c.AutoNats || c.NatsPerStep > 0 }

// nats is what each step costs, or 0 if ḡ is not rescaled.
func (c *Command) nats() float64 {
	if c.AutoNats {
		return math.Sqrt(float64(c.N)) / 100
	}
	return c.NatsPerStep
}

func (c *Command) checkCertificate() error {
	needsGaussian := "--certify"
	if !c.Certify {
		needsGaussian = "--twins"
	}
	switch asked := c.Certify || c.Twins > 0; {
	case asked && c.noiseless():
		return fmt.Errorf("%s needs noise, and this run has σ = 0; give some, or certify with --holdout", needsGaussian)
	case asked && c.Laplace():
		return fmt.Errorf("%s needs Gaussian noise; drop --noise laplace, or certify with --holdout", needsGaussian)
	case c.Certify && c.Holdout > 0:
		return errors.New("--certify and --holdout each give the run's one certificate; give only one")
	case c.Features != "" && c.Normalize != "unit" && c.Normalize != config.AutoNormalize:
		return fmt.Errorf("--features takes pixels/255, so it cannot follow --normalize %s; drop that", c.Normalize)
	case !c.rescaled():
	case c.noiseless():
		return errors.New("--nats-per-step sets a step's length in units of σ, so with σ = 0 nothing would move; " +
			"give some noise")
	case c.Twins > 0 || c.Examples || c.Relaxed || c.AutoSigma:
		return errors.New("--nats-per-step rescales ḡ, which no bound on the expected gap allows for; " +
			"drop it, or drop --twins, --examples, --relaxed and --sigma auto, which serve those bounds")
	}
	return nil
}

// checkNew refuses settings that a stored run may have, and that give it no valid figures.
func (c *Command) checkNew() error {
	switch {
	case c.Twins > 0 && c.Twins < bounds.LeastTwins && min(c.N, c.spare) < bounds.LeastTwins:
		return fmt.Errorf("a bound from twins needs at least %d pairs, and this run has examples for %d; give "+
			"--twins 0", bounds.LeastTwins, min(c.N, c.spare))
	case c.Twins > 0 && c.Twins < bounds.LeastTwins:
		return fmt.Errorf("--twins %d is too few to estimate a bound and its error; give --twins %d or more", c.Twins,
			bounds.LeastTwins)
	case c.NoiseUnderflows():
		return fmt.Errorf("σ = %g is too small for float32, so the steps would have no noise; "+
			"choose a --%s that makes it at least 1e-30", c.SigmaAt(1), c.Given.Present(config.NoiseKeys)[0])
	}
	return nil
}
