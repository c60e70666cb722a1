package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"genbound/bounds"
	"genbound/sgld"
)

// checkTogether refuses settings that contradict each other.
func (r *Run) checkTogether() error {
	switch testSets := r.given.present(testKeys); {
	case len(r.SaveAt) > 0 && slices.Max(r.SaveAt) > r.Steps:
		return fmt.Errorf("--save-at %d is past the last of the %d --%ss; drop it, or run longer", slices.Max(r.SaveAt),
			r.Steps, r.Unit())
	case len(testSets) > 1 && (r.TestData != "" || r.TestCount > 0 && r.TestShare > 0):
		return fmt.Errorf("--%s each give the test set; give only one", strings.Join(testSets, " and --"))
	case r.Train != nil:
		return cmp.Or(r.Train.checkCertificate(), r.Train.checkTogether())
	case r.Init == "prior" || r.Init == "zero":
		return fmt.Errorf("--init %s is for train; give he, uniform or a file", r.Init)
	}
	return nil
}

func (t *Train) checkTogether() error {
	switch noise := t.given.present(noiseKeys); {
	case len(noise) > 1:
		return fmt.Errorf("--%s each set the noise; give only one", strings.Join(noise, " and --"))
	case t.rateFormula != nil && len(t.given.present(stairKeys)) > 0:
		return fmt.Errorf("--lr-formula and --%s each set the step size; give only one", t.given.present(stairKeys)[0])
	case t.RateDecay.Floor > t.Rate:
		return fmt.Errorf("--lr-min %g is above --lr %g, so the step size would never be --lr; lower it", t.RateDecay.Floor, t.Rate)
	case t.SigmaDecay.Floor > t.Sigma:
		return fmt.Errorf("--sigma-min %g is above --sigma %g, so the noise would never be --sigma; lower it", t.SigmaDecay.Floor, t.Sigma)
	case t.AutoSigma && t.Clip == 0:
		return errors.New("--sigma auto needs --clip, since σ must not depend on the gradients; add it, or give σ")
	case t.Laplace() && t.Relaxed:
		return errors.New("--relaxed is a form of Theorem 11, which needs Gaussian noise; drop it or --noise laplace")
	case t.Laplace() && t.noiseless():
		return fmt.Errorf("--noise laplace means nothing with a --%s of 0; drop it, or give some noise", noise[0])
	case t.Laplace() && t.AutoSigma && !bounds.Within(2*t.RateAt(1)*t.Clip, 1):
		return errors.New("--sigma auto cannot meet Lemma 23's 2γ·C_L ≤ 1 with any σ; lower --lr or --clip")
	case t.Init == "prior" && (t.Beta == 0 || t.WeightDecay == 0):
		return errors.New("--init prior is N(0, I/(λβ)), so it needs --beta and a --weight-decay above 0")
	case t.Augment != "" && t.Features != "":
		return errors.New("--features are computed once, so they cannot follow --augment; drop one")
	case t.Method == "adam" && t.Adam.Epsilon < 1e-37:
		return errors.New("--adam-epsilon is too small for a float32; raise it")
	case t.averageFrom > t.Steps:
		return fmt.Errorf("--average %s starts past the last of the %d --steps; start it earlier, or run longer", t.Average, t.Steps)
	}
	return nil
}

// Sizes are what the settings must fit.
type Sizes struct {
	Train, Test, Weights int
	Shape                [3]int // channels, height and width
}

// Fit resolves n and the batch, and checks whatever depends on the data or the model.
func (r *Run) Fit(sizes Sizes) error {
	var heldOut int64
	if r.Train != nil {
		heldOut = r.Train.Holdout
	}
	if heldOut > 0 && heldOut+max(1, r.N) > int64(sizes.Train) {
		return fmt.Errorf("--holdout %d and %d to train on are more than the %d training examples in %s; lower "+
			"--holdout or --n", heldOut, max(1, r.N), sizes.Train, r.Data)
	}
	r.N = cmp.Or(r.N, int64(sizes.Train)-heldOut)
	if r.FullBatch || !r.batchGiven && r.Batch > r.N {
		r.Batch = r.N
	}
	switch {
	case r.N > int64(sizes.Train):
		return fmt.Errorf("--n %d is more than the %d training examples in %s; lower it, or drop it to use all", r.N,
			sizes.Train, r.Data)
	case r.Batch > r.N:
		return fmt.Errorf("--batch %d is larger than the n = %d training examples; lower it, or use --batch full",
			r.Batch, r.N)
	case r.Train != nil:
		return r.Train.fit(sizes)
	}
	return nil
}

func (t *Train) fit(sizes Sizes) error {
	t.weights, t.spare = sizes.Weights, int64(sizes.Train+sizes.Test)-t.N-t.Holdout
	switch {
	case t.augment.Crop >= max(sizes.Shape[1], sizes.Shape[2], 1) || t.augment.Flip && sizes.Shape[2] == 1:
		return fmt.Errorf("--augment %s does not fit images of %d×%d; pad by less than their side, and flip only what has a width",
			t.Augment, sizes.Shape[1], sizes.Shape[2])
	case t.Twins > t.N:
		return fmt.Errorf("--twins %d is more than the n = %d training examples, and each twin needs one; lower it",
			t.Twins, t.N)
	case t.Twins > t.spare:
		return fmt.Errorf("--twins %d is more than the %d examples that are left out of training or are for "+
			"testing; lower it", t.Twins, t.spare)
	case t.nats()*t.SigmaAt(1)*t.SigmaAt(1) > math.MaxFloat32*math.MaxFloat32:
		return errors.New("--nats-per-step and σ give a step that is beyond float32; lower them")
	case t.Relaxed && t.Batch == t.N:
		return errors.New("--relaxed is a form of Theorem 11, and full batches come under Theorem 9; drop it, or use a smaller --batch")
	case t.AutoSigma && t.Batch == t.N:
		return errors.New("--sigma auto has no condition to meet with full batches; give σ, or use a smaller --batch")
	case t.AutoSigma && 2*t.Batch > t.N:
		return fmt.Errorf("--sigma auto cannot meet the condition b ≤ n/2; lower --batch to %d or less", t.N/2)
	case t.probe.Set == sgld.TrainingSet && int64(t.probe.Count) > t.N:
		return fmt.Errorf("--probe %s is more than the n = %d training examples; lower it, or use --probe all", t.Probe, t.N)
	case t.probe.Set == sgld.TestSet && t.probe.Count > sizes.Test:
		return fmt.Errorf("--probe %s is more than the %d test examples; lower it, or use --probe test", t.Probe, sizes.Test)
	case t.SigmaAt(1) > math.MaxFloat32:
		return fmt.Errorf("--%s gives σ = %g, which is beyond float32; choose less noise", t.given.present(noiseKeys)[0], t.SigmaAt(1))
	}
	return nil
}
