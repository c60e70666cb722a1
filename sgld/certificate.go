package sgld

import (
	"gorgonia.org/tensor"

	"genbound/bounds"
	"genbound/internal/plan"
	"genbound/internal/repeats"
)

// Certificate says that, if its Condition holds, the true 0/1 error of a row's output is at most its Value. With
// probability at least 1 − δ that is so for all rows at once, those of a run that goes on past its Steps too.
type Certificate = bounds.Claim

func (s Settings) certifies() bool { return s.Certify || s.Holdout != nil }

// Repeats counts the examples whose inputs and clean label equal an earlier one's. They may be copies, which the proofs
// do not allow for.
type Repeats struct {
	// InUse is among the training examples, the held-out ones, the twins and any test examples that are probed.
	InUse int
	// Counted is among those that give the certificate, which takes each for an error.
	Counted int
}

// FindRepeats counts those of a run, as [New] does, and gives the places of the counted ones in their set.
func FindRepeats(train, test Examples, s Settings) (found Repeats, counted []int) {
	if s.IndependentRepeats {
		return found, nil
	}
	setOf := func(examples Examples) repeats.Set[float32, int32] {
		return repeats.Set[float32, int32]{Values: examples.Images.Float32s(), Labels: examples.Clean()}
	}
	sets := []repeats.Set[float32, int32]{setOf(train)}
	if s.Holdout != nil {
		sets = append(sets, setOf(*s.Holdout))
	}
	certifying := len(sets) - 1
	if s.Probe.Set == TestSet { // apart from the twins, which may be test examples
		found.InUse = len(repeats.Among(repeats.Find(sets[0], setOf(test))[1]))
	}
	if s.Twins != nil {
		sets = append(sets, setOf(s.Twins.Examples))
	}
	firsts := repeats.Find(sets...)
	for _, own := range firsts {
		found.InUse += len(repeats.Among(own))
	}
	if s.certifies() {
		counted = repeats.Among(firsts[certifying])
	}
	found.Counted = len(counted)
	return found, counted
}

// Repeats are those of the trainer's examples.
func (t *Trainer) Repeats() Repeats { return t.repeats }

// Budget is how the trainer divides δ. After [Trainer.Load] its planned step is that of the saved run.
func (t *Trainer) Budget() bounds.Budget { return t.budget }

// subset copies the examples at some places.
func subset(examples Examples, places []int) Examples {
	shape := examples.Images.Shape().Clone()
	size := shape[1:].TotalSize()
	pixels, labels := make([]float32, 0, len(places)*size), make([]int32, len(places))
	for k, i := range places {
		pixels, labels[k] = append(pixels, examples.Images.Float32s()[i*size:][:size]...), examples.Labels[i]
	}
	shape[0] = len(places)
	return Examples{Images: tensor.New(tensor.WithShape(shape...), tensor.WithBacking(pixels)), Labels: labels}
}

// certificate takes the results of an evaluation's passes. The last is over the counted repeats, if there are any.
func (t *Trainer) certificate(passes []plan.Stats) *Certificate {
	s, train, test := t.step, passes[0], passes[1]
	e := bounds.Evidence{
		Step: t.ledger.step, PaidNats: s.PaidNats, TestExamples: s.testCount,
		TestErrors: s.testCount - int(test.Correct),
	}
	switch {
	case s.Certify:
		e.Examples, e.Errors, e.LogRatio = s.n, s.n-int(train.Correct), t.ledger.logRatio
	case s.Holdout != nil:
		e.Examples, e.HeldOut = len(s.Holdout.Labels), true
		e.Errors = e.Examples - int(passes[2].Correct)
	default:
		return nil
	}
	if t.repeats.Counted > 0 { // those that the network gets wrong are errors already
		e.Errors = min(e.Examples, e.Errors+int(passes[len(passes)-1].Correct))
	}
	return new(e.Claim(t.budget, t.ledger.premises))
}
