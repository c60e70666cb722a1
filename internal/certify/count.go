package certify

import (
	"fmt"
	"slices"

	"genbound/bounds"
	"genbound/internal/dataset"
	"genbound/internal/plan"
	"genbound/internal/repeats"
)

// Outcome is how the last weights do, and what that certifies.
type Outcome struct {
	bounds.Claim
	// The right answers among the counted examples, and among the test examples with their labels before corruption.
	Right, CleanTestRight int
	Assumptions           string
}

// findRepeats gives the places of the counted examples that equal a set-aside one or an earlier counted one.
func (c *Command) findRepeats(source *dataset.Source) ([]int, error) {
	if c.Repeats != "" || source.Repeats.Training+source.Repeats.Shared == 0 {
		return nil, nil
	}
	data, err := source.Prepare(c.Drawing())
	if err != nil {
		return nil, err
	}
	setOf := func(examples plan.Examples) (set repeats.Set[float32, int32]) {
		if len(examples.Labels) > 0 {
			set.Values, set.Labels = examples.Images.Float32s(), examples.Clean()
		}
		return set
	}
	return repeats.Among(repeats.Find(setOf(data.Holdout), setOf(data.Train))[1]), nil
}

// count takes each repeat for an error, whatever the guess.
func (l *loop) count() (*Outcome, error) {
	guesses, err := l.Guess(l.counted)
	if err != nil {
		return nil, err
	}
	onTest, err := l.Guess(l.test)
	if err != nil {
		return nil, err
	}
	o := &Outcome{Right: countEqual(guesses, l.counted.Labels), CleanTestRight: countEqual(onTest, l.test.Clean())}
	terms := l.terms()
	e := bounds.Evidence{
		Step: l.Step, Errors: len(guesses) - o.Right, Examples: len(guesses), LogRatio: l.LogRatio,
		PaidNats: terms.PaidNats(), TestErrors: len(onTest) - countEqual(onTest, l.test.Labels),
		TestExamples: len(onTest),
	}
	for _, place := range l.repeats {
		if guesses[place] == l.counted.Labels[place] {
			e.Errors++
		}
	}
	o.Claim = terms.Claim(e)
	o.Assumptions = terms.Premises.ForCertificate(false).Condition.Assumptions(terms.Settings.PretrainedElsewhere)
	return o, nil
}

// uselessNote says so if a certificate is no better than guessing the commonest class, and what would help.
func (l *loop) uselessNote(certificate float64) string {
	counts, n := make([]int, l.run.Classes), len(l.counted.Labels)
	for _, label := range l.counted.Labels {
		counts[label]++
	}
	guessing := 1 - float64(slices.Max(counts))/float64(n)
	if certificate < guessing {
		return ""
	}
	help := "The classifier does better than that on its examples, but they are too few to prove it. More examples " +
		"would help most, and so would fewer and more telling inputs, or a smaller --model"
	if ownError := float64(l.last.Outcome.Errors) / float64(n); ownError >= 0.75*guessing {
		help = "The classifier itself has learned little: check that the labels are the ones that you mean, and that " +
			"the inputs tell them apart. More examples or another --model may help"
	}
	return fmt.Sprintf("the certificate is no better than always guessing the commonest class, which is wrong on %.4f "+
		"of the examples. %s", guessing, help)
}
