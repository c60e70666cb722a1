// Package guarantee says what a run may claim. It gathers from a run's settings and summary what package bounds needs
// to judge it, puts the result into words, and restates a stored run whose terms have changed.
package guarantee

import (
	"math"
	"slices"

	"genbound/bounds"
	"genbound/internal/config"
	"genbound/internal/store"
)

// Claimant is a command whose runs can have bounds or certificates.
type Claimant interface {
	HasCertificate() bool
	// Bounds is the run as the bounds on the expected gap see it, and MethodName its method as they name it.
	Bounds() bounds.Setting
	MethodName() string
	NoiseUnderflows() bool
}

// Terms are those under which a run makes its claims.
type Terms struct {
	Settings *config.Settings
	Command  Claimant
	Data     store.Data
	Premises bounds.Premises
	own      []store.Payment
	store.Budget
	// Delta and Tries are the run's own, unless it is one of several that are compared.
	Delta float64
	Tries int64
}

// HasCertificate reports whether a run has certificates.
func HasCertificate(settings *config.Settings) bool {
	command, isClaimant := settings.Command.(Claimant)
	return isClaimant && command.HasCertificate()
}

// NewTerms are those of a run as its summary describes it.
func NewTerms(settings *config.Settings, summary *store.Summary) Terms {
	t := Terms{
		Settings: settings, Command: settings.Command.(Claimant), Data: summary.Data, own: summary.Payments,
		Delta: settings.Delta, Tries: max(1, settings.Tries),
	}
	t.Premises = bounds.Premises{
		NormalizedFromData: summary.Data.NormalizedFromData,
		InitFromFile:       settings.InitIsFile() && !settings.PretrainedElsewhere,
		ConstantsFromFile:  summary.Model.HasConstants && !settings.PretrainedElsewhere,
		NoiseUnderflows:    t.Command.NoiseUnderflows(),
	}
	if repeats := summary.Data.Repeats; repeats != nil {
		t.Premises.Repeats = repeats.InUse
	}
	if summary.Budget != nil {
		t.Budget = *summary.Budget
	}
	return t
}

// Choices is K, the number of runs among which δ is divided.
func (t Terms) Choices() float64 { return float64(t.Tries) * float64(max(1, t.Runs)) }

// Payments are for all that the run took from its examples beside its steps. A known set's constants of normalisation
// have four digits, and are statistics of its training examples, so each is one of 10⁴ that those could have chosen.
func (t Terms) Payments() []store.Payment {
	if t.Settings.Normalize != "standard" || t.Data.NormalizedFromData {
		return t.own
	}
	constants := len(t.Data.Normalization.Mean) + len(t.Data.Normalization.Deviation)
	return append(slices.Clip(t.own), store.Payment{For: "the constants of normalisation",
		Nats: float64(constants) * math.Log(1e4)})
}

// PaidNats is the total of the payments.
func (t Terms) PaidNats() (total float64) {
	for _, payment := range t.Payments() {
		total += payment.Nats
	}
	return total
}

// Claim judges a step's evidence.
func (t Terms) Claim(e bounds.Evidence) bounds.Claim {
	return e.Claim(bounds.Budget{Delta: t.Delta, Choices: t.Choices(), PlannedStep: t.PlannedStep}, t.Premises)
}

// Certificate is the record of a claim on the network in a file.
func (t Terms) Certificate(claim bounds.Claim, weights string) *store.Certificate {
	c := &store.Certificate{
		Value: claim.Value, Step: claim.Step,
		Weights: weights, Delta: t.Delta, Choices: max(1, t.Runs), Tries: t.Tries, Spent: claim.Spent,
		Errors: claim.Errors, Examples: claim.Examples, HeldOut: claim.HeldOut, PaidNats: claim.PaidNats,
		Condition: claim.Condition, Reason: claim.Reason,
	}
	if claim.TestExamples > 0 {
		c.TestError = new(float64(claim.TestErrors) / float64(claim.TestExamples))
	}
	if !claim.HeldOut {
		c.LogRatio = new(store.Number(claim.LogRatio))
	}
	c.Sentence = t.sentence(c)
	return c
}
