package guarantee

import (
	"fmt"
	"strings"

	"genbound/bounds"
	"genbound/internal/dataset"
	"genbound/internal/store"
)

// sentence says what a certificate guarantees, of which network and distribution, and on whose word.
func (t Terms) sentence(c *store.Certificate) string {
	network, measured, known := "the network in "+c.Weights, "", "There is no test set to measure its error on."
	if c.TestError != nil {
		measured = "; its measured test error is " + c.ShortTestError()
		known = "So all that is known is that its measured test error is " + c.ShortTestError() + "."
	}
	switch c.Condition {
	case bounds.Holds:
	case bounds.Unchecked:
		return fmt.Sprintf("The certificate of %s, %s at δ = %g, is not known to be valid: %s. %s", network, c.Short(),
			c.Delta, c.Reason, known)
	default:
		return fmt.Sprintf("There is no valid certificate for %s: %s. %s", network, c.Reason, known)
	}
	chance, examples := "1 − δ", "training"
	if c.Delta >= 1e-9 {
		chance = fmt.Sprintf("%.12g", 1-c.Delta)
	}
	if c.HeldOut {
		examples = "held-out"
	}
	return fmt.Sprintf("With probability at least %s (δ = %g), the true error of %s is at most %s%s. "+
		"That is its error on new examples drawn as the %s examples were%s. It has paid for %s. It takes your word "+
		"that %s.",
		chance, c.Delta, network, c.Short(), measured, examples, t.distribution(), inWords(t.payments(c)),
		t.vouched(c, examples))
}

// distribution says how the run's examples differ from those of its files.
func (t Terms) distribution() (text string) {
	const mostListed = 12
	if classes, err := dataset.ParseClasses(t.Settings.Classes); err == nil {
		var names []string
		for _, class := range classes[:min(len(classes), mostListed)] {
			names = append(names, fmt.Sprintf("%.40q", class))
		}
		if len(classes) > mostListed {
			names = append(names, fmt.Sprintf("the %d others of --classes", len(classes)-mostListed))
		}
		text += ", from the classes " + inWords(names) + " alone"
	}
	if t.Data.Unlabelled > 0 {
		text += ", among those that have a label"
	}
	if t.Settings.Binary {
		text += ", with the two labels of --binary"
	}
	if t.Settings.Corrupt > 0 {
		text += fmt.Sprintf(", with each label replaced by a random one with probability %g", t.Settings.Corrupt)
	}
	if dropped := t.Data.DroppedRepeats; dropped > 0 {
		text += fmt.Sprintf(", without the repeats that were dropped (%d)", dropped)
	}
	return text
}

func (t Terms) payments(c *store.Certificate) []string {
	paid := []string{"the choice of a step"}
	if c.Choices > 1 {
		paid = append(paid, fmt.Sprintf("the choice among %d runs", c.Choices))
	}
	for _, payment := range t.Payments() {
		paid = append(paid, fmt.Sprintf("%s (%.1f nats)", payment.For, payment.Nats))
	}
	if repeats := t.Data.Repeats; repeats != nil && repeats.Counted > 0 {
		paid = append(paid, fmt.Sprintf("the repeats, which count as errors (%d)", repeats.Counted))
	}
	return paid
}

func (t Terms) vouched(c *store.Certificate, examples string) string {
	equal, tried := "", "no other setting or seed was tried on them"
	if t.Settings.Repeats == dataset.IndependentRepeats {
		equal = ", the equal ones too"
	}
	if c.Tries > 1 {
		tried = fmt.Sprintf("at most %d settings were tried on them", c.Tries)
	}
	unseen := ""
	switch settings := t.Settings; {
	case settings.PretrainedElsewhere && (settings.InitIsFile() || settings.ModelIsFile()):
		unseen = ", that the pretrained weights never saw them"
	case settings.PretrainedElsewhere:
		unseen = ", that the pretrained network which computed their inputs never saw them"
	}
	return fmt.Sprintf("those %d %s examples are independent draws%s%s, and that %s", c.Examples, examples, equal,
		unseen, tried)
}

// inWords is "a", "a and b" or "a, b and c".
func inWords(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return items[0]
}
