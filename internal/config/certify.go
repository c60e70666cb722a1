package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"genbound/bounds"
	"genbound/internal/store"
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
		Usage: "track `COUNT` twins, for the twin bound and the CMI bound",
		field: func(r *Run) field { return whole(&r.Train.Twins, 0, math.MaxInt32) }},
}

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
	case t.HasCertificate() && t.deltaShare() == 0:
		return errors.New("--delta over --tries is too small for a float64; raise --delta")
	case t.Features != "" && t.Normalize != "unit":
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

// deltaShare is δ for each of the settings that were tried.
func (t *Train) deltaShare() float64 { return t.Delta / float64(max(1, t.Tries)) }

// Certificate is that of a run's evaluated step, from its errors on the training examples or the held-out ones.
func (t *Train) Certificate(assumptions Assumptions, step int64, errors int, logRatio,
	testAccuracy float64) store.Certificate {
	c := store.Certificate{
		Step: step, TestError: 1 - testAccuracy, Tries: max(1, t.Tries), Errors: errors,
		Examples: int(t.N), LogRatio: new(store.Number(logRatio)), Condition: assumptions.Condition,
		Reason: assumptions.Reason,
	}
	if t.Holdout > 0 { // the run may depend on the examples that it trains on in any way
		c.Examples, c.HeldOut, c.LogRatio, c.Condition, c.Reason = int(t.Holdout), true, nil, bounds.Holds, ""
		if t.InitIsFile() {
			c.Condition, c.Reason = bounds.Unchecked,
				"the initial weights came from a file, and must not depend on the held-out examples"
		}
	}
	return c.Paying(t.Delta, 1)
}
