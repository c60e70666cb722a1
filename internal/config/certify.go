package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"genbound/bounds"
	"genbound/sgld"
)

const certificateGroup = "Certificates and twins"

var withCertificate = &restriction{"--certify or --holdout", func(r *Run) bool { return r.Train.HasCertificate() }}

var certificateSettings = []Setting{
	{Key: "certify", Group: certificateGroup, Switch: true,
		Usage: "bound this network's true error, from a run on all n examples",
		field: func(r *Run) field { return toggle(&r.Train.Certify) }},
	{Key: "holdout", Group: certificateGroup, off: "0",
		Usage: "keep `N` training examples out of training, and certify on them",
		field: func(r *Run) field { return whole(&r.Train.Holdout, 0, math.MaxInt32) }},
	{Key: "delta", Group: certificateGroup, Default: spell(bounds.DefaultDelta), only: withCertificate,
		Usage: "the chance `δ` that a certificate fails",
		field: func(r *Run) field { return chance(&r.Train.Delta) }},
	{Key: "tries", Group: certificateGroup, off: "1", only: withCertificate,
		Usage: "pay δ/`COUNT`, for having tried so many settings on this data",
		field: func(r *Run) field { return whole(&r.Train.Tries, 1, maxCount) }},
	{Key: "nats-per-step", Group: certificateGroup, off: "0",
		Usage: "rescale ḡ so that a·‖ḡ‖² = `C`; auto is √n/100. --lr is then optional",
		field: func(r *Run) field {
			return orWord("auto", &r.Train.AutoNats, number(&r.Train.NatsPerStep, fromZero, math.MaxFloat32))
		}},
	{Key: "twins", Group: certificateGroup, off: "0",
		Usage: "track `COUNT` twins, at least 20, for the twin bound and the CMI bound",
		field: func(r *Run) field { return whole(&r.Train.Twins, 0, math.MaxInt32) }},
}

// chance takes a number between 0 and 1.
func chance(target *float64) field {
	return bind(target, func(text string) (float64, error) {
		value, err := strconv.ParseFloat(text, 64)
		if inRange := value > 0 && value < 1; err != nil || !inRange {
			return 0, errors.New("must be a number above 0 and below 1")
		}
		return value, nil
	})
}

// HasCertificate reports whether each evaluation gives one.
func (t *Train) HasCertificate() bool { return t.Certify || t.Holdout > 0 }

func (t *Train) rescaled() bool { return t.AutoNats || t.NatsPerStep > 0 }

// nats is what each step costs, or 0 if ḡ is not rescaled.
func (t *Train) nats() float64 {
	if t.AutoNats {
		return math.Sqrt(float64(t.N)) / 100
	}
	return t.NatsPerStep
}

func (t *Train) checkCertificate() error {
	needsGaussian := "--certify"
	if !t.Certify {
		needsGaussian = "--twins"
	}
	switch asked := t.Certify || t.Twins > 0; {
	case asked && t.noiseless():
		return fmt.Errorf("%s needs noise, and this run has σ = 0; give some, or certify with --holdout", needsGaussian)
	case asked && t.Laplace():
		return fmt.Errorf("%s needs Gaussian noise; drop --noise laplace, or certify with --holdout", needsGaussian)
	case t.Certify && t.Holdout > 0:
		return errors.New("--certify and --holdout each give the run's one certificate; give only one")
	case t.HasCertificate() && t.Delta/float64(max(1, t.Tries)) == 0:
		return errors.New("--delta over --tries is too small for a float64; raise --delta")
	case t.Features != "" && t.Normalize != "unit" && t.Normalize != AutoNormalize:
		return fmt.Errorf("--features takes pixels/255, so it cannot follow --normalize %s; drop that", t.Normalize)
	case !t.rescaled():
	case t.noiseless():
		return errors.New("--nats-per-step sets a step's length in units of σ, so with σ = 0 nothing would move; " +
			"give some noise")
	case t.Twins > 0 || t.Examples || t.Relaxed || t.AutoSigma:
		return errors.New("--nats-per-step rescales ḡ, which no bound on the expected gap allows for; " +
			"drop it, or drop --twins, --examples, --relaxed and --sigma auto, which serve those bounds")
	}
	return nil
}

// CheckNew refuses settings that a stored run may have, and that give it no valid figures. It needs [Run.Fit].
func (t *Train) CheckNew() error {
	switch {
	case t.Twins > 0 && t.Twins < bounds.LeastTwins && min(t.N, t.spare) < bounds.LeastTwins:
		return fmt.Errorf("a bound from twins needs at least %d pairs, and this run has examples for %d; give --twins 0",
			bounds.LeastTwins, min(t.N, t.spare))
	case t.Twins > 0 && t.Twins < bounds.LeastTwins:
		return fmt.Errorf("--twins %d is too few to estimate a bound and its error; give --twins %d or more", t.Twins,
			bounds.LeastTwins)
	case sgld.NoiseUnderflows(t.SigmaAt(1)):
		return fmt.Errorf("σ = %g is too small for float32, so the steps would have no noise; "+
			"choose a --%s that makes it at least 1e-30", t.SigmaAt(1), t.given.present(noiseKeys)[0])
	}
	return nil
}
