package dataset

import (
	"fmt"
	"slices"
	"strings"

	"genbound/internal/repeats"
)

// What [Reading.Repeats] may say that equal examples are.
const (
	DropRepeats        = "drop"        // copies, of which one is kept
	IndependentRepeats = "independent" // separate draws
)

const repeatsAdvice = "give --repeats drop if they are copies, or --repeats independent if they are separate draws " +
	"that happen to be equal"

// Repeats counts the examples whose inputs and label equal an earlier one's.
type Repeats struct {
	Training int // among the training examples
	Shared   int // test examples that are training examples too
	Dropped  int // by [DropRepeats], which leaves none of the others

	evidence []string // a sentence with an example, for Training and for Shared if they are above 0
}

// findRepeats is [repeats.Find] for splits whose images are of one type. labels has those of each.
func findRepeats[L comparable](splits []Split, labels ...[]L) [][]int {
	var bytes []repeats.Set[uint8, L]
	var reals []repeats.Set[float32, L]
	for i, split := range splits {
		switch {
		case split.Images == nil:
			bytes, reals = append(bytes, repeats.Set[uint8, L]{}), append(reals, repeats.Set[float32, L]{})
		case split.isReal():
			reals = append(reals, repeats.Set[float32, L]{Values: split.Images.Float32s(), Labels: labels[i]})
		default:
			bytes = append(bytes, repeats.Set[uint8, L]{Values: split.Images.Uint8s(), Labels: labels[i]})
		}
	}
	if splits[0].isReal() {
		return repeats.Find(reals...)
	}
	return repeats.Find(bytes...)
}

// dropRepeats keeps the first of any equal examples, going through the parts in order, and counts the others.
func dropRepeats(parts ...*namedSplit) (dropped int, err error) {
	var splits []Split
	var labels [][]string
	for _, part := range parts {
		splits, labels = append(splits, part.Split), append(labels, part.names)
	}
	for i, firsts := range findRepeats(splits, labels...) {
		var kept []int
		for example, first := range firsts {
			if first == repeats.None {
				kept = append(kept, example)
			}
		}
		if kept == nil {
			return 0, fmt.Errorf("every example of %s is also in %s, so --repeats drop leaves nothing to train on; "+
				"give the larger file alone, with --test-share 0.2", parts[i].origin, parts[0].origin)
		}
		dropped += len(firsts) - len(kept)
		parts[i].Split, parts[i].names = parts[i].subset(kept), gather(parts[i].names, kept, 1)
	}
	return dropped, nil
}

// countRepeats fills in the counts and their evidence. The origins name the files of each split.
func (s *Source) countRepeats(trainOrigin, testOrigin string) {
	n := len(s.Train.Labels)
	firsts := findRepeats([]Split{s.Train, s.Test}, s.Train.Labels, s.Test.Labels)
	within := repeats.Among(firsts[0])
	shared := slices.DeleteFunc(repeats.Among(firsts[1]), func(i int) bool { return firsts[1][i] >= n })
	s.Repeats.Training, s.Repeats.Shared = len(within), len(shared)
	if len(within) > 0 {
		s.Repeats.evidence = append(s.Repeats.evidence, fmt.Sprintf(
			"%d of the %d training examples repeat an earlier one, as example %d of %s repeats example %d",
			len(within), n, s.Train.place(within[0])+1, trainOrigin, s.Train.place(firsts[0][within[0]])+1))
	}
	if len(shared) > 0 {
		s.Repeats.evidence = append(s.Repeats.evidence, fmt.Sprintf(
			"%d of the %d test examples are also training examples, as example %d of %s repeats example %d of %s",
			len(shared), len(s.Test.Labels), s.Test.place(shared[0])+1, testOrigin,
			s.Train.place(firsts[1][shared[0]])+1, trainOrigin))
	}
	if s.Repeats.evidence != nil {
		s.Notes = append(s.Notes, s.Repeats.explain())
	}
}

func (r Repeats) explain() string { return strings.Join(r.evidence, ", and ") + "; " + repeatsAdvice }

// CheckRepeats fails if over 1% of the training examples are repeats, or over 1% of the test examples are training
// examples, and the reading does not say what they are.
func (s *Source) CheckRepeats() error {
	if r := s.Repeats; 100*r.Training > len(s.Train.Labels) || 100*r.Shared > len(s.Test.Labels) {
		return fmt.Errorf("the examples must be independent draws, but %s", r.explain())
	}
	return nil
}
