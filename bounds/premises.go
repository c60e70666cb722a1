package bounds

import "fmt"

// Premises say where a run falls short of what the proofs assume: independent examples, which reach the weights through
// noisy gradients alone. The zero value falls short nowhere.
type Premises struct {
	NormalizedFromData bool // the inputs were scaled by statistics of the training examples
	InitFromFile       bool // the initial weights were not drawn, and may have seen the examples
	ConstantsFromFile  bool // the model has lists of constants, such as a mean of the inputs, which may have too
	NoiseUnderflows    bool // σ is above 0, but too small for float32

	// Repeats is the number of examples in use that equal an earlier one, and so may be copies of it.
	Repeats int
	// Uncounted, if not empty, says why that number is not known.
	Uncounted string
	// Refuted says that the test set refutes the run's certificate, which rests on the same assumptions as its bounds.
	Refuted bool
}

// ForBounds is the best that any bound on the expected gap can have.
func (p Premises) ForBounds() Audit {
	audit := p.ForCertificate(false)
	switch {
	case p.Refuted:
		return audit.And(Audit{Unchecked,
			"the test set refutes the run's certificate, so the examples may not be independent"})
	case p.Repeats > 0:
		return audit.And(Audit{Unchecked, fmt.Sprintf("the examples in use have repeats (%d), which may be copies; "+
			"a run with --repeats drop or --repeats independent says if they are", p.Repeats)})
	}
	return audit
}

// ForCertificate is the best that a certificate can have. It counts repeats as errors, so they do not lower it. One
// from held-out examples lets the run depend on the training examples in any way.
func (p Premises) ForCertificate(heldOut bool) Audit {
	examples := "training"
	if heldOut {
		examples = "held-out"
	}
	switch {
	case p.NormalizedFromData && !heldOut:
		return Audit{Violated, "the normalisation depends on the training examples"}
	case p.NoiseUnderflows && !heldOut:
		return Audit{Violated, "σ is too small for float32, so the steps had no noise"}
	case p.InitFromFile:
		return Audit{Unchecked,
			"the initial weights came from a file, and must not depend on the " + examples + " examples"}
	case p.ConstantsFromFile:
		return Audit{Unchecked, "the model's constants came from a file, and must not depend on the " + examples +
			" examples; --pretrained-elsewhere vouches for that"}
	case p.Uncounted != "":
		return Audit{Unchecked, p.Uncounted}
	}
	return Audit{Condition: Holds}
}
