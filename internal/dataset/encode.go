package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"genbound/internal/hostmem"
	"genbound/internal/plan"
)

// How categories and gaps become numbers. The form of a model must not depend on the examples that its guarantee
// counts, so all that an encoding takes from the data comes from those that are set aside.

const (
	maxCategories          = 256 // of one column, that get an input of their own
	fewOthers, manyOthers  = 8, 64
	maxInputs              = 1 << 20
	inputsForEachRareValue = 8
)

// rawCells describes a table whose values are not all numbers yet. A category is its place among its column's words,
// and a gap among numbers is NaN.
type rawCells struct {
	words    [][]string // for each column, and nil for one of numbers
	withGaps []string   // the columns of numbers that have any
	gaps     int
}

// NeedsEncoding reports whether the source has categories or gaps, so that a model needs [Source.Encoded].
func (s *Source) NeedsEncoding() bool { return s.cells != nil && s.raw == nil }

// Raw returns the source as it was before [Source.Encoded], which may be the source itself. Two of its examples are
// equal only if their rows are, so repeats are to be counted here: its [Source.Prepare] draws the same examples.
func (s *Source) Raw() *Source {
	if s.cells == nil {
		return s
	}
	raw := *cmp.Or(s.raw, s)
	raw.isForComparing = true
	return &raw
}

// Encoded returns the source with only finite numbers, which may be the source itself. Whatever the encoding takes from
// the data comes from the examples that [Source.Prepare] holds out under the same options. If there are none, it takes
// nothing: all categories are hashed, and gaps are 0.
func (s *Source) Encoded(o Options) (*Source, error) {
	if s = s.Raw(); s.cells == nil {
		return s, nil
	}
	var aside []float32
	if o.Holdout > 0 {
		drawn, err := s.Drawn(o.Seed)
		if err != nil {
			return nil, err
		}
		_, heldOut := drawn.shuffled(o)
		aside = gather(drawn.Train.Images.Float32s(), heldOut, s.Shape.Size())
	}
	encoded := *s
	encoded.raw, encoded.schema = s, s.schema.withEncoding(aside, s.Shape.Size(), s.cells.words)
	encoded.Shape, encoded.setAside = Shape{Channels: 1, Height: 1, Width: encoded.schema.inputs()}, o.Holdout
	for _, split := range []*Split{&encoded.Train, &encoded.Test} {
		if split.Images == nil {
			continue
		}
		values, err := encoded.schema.encode(split.Images.Float32s(), len(split.Labels), s.cells.words)
		if err != nil {
			return nil, err
		}
		split.Images = newSplit(values, split.Labels, encoded.Shape).Images
	}
	if o.Holdout == 0 && s.cells.gaps > 0 {
		encoded.Notes = append(slices.Clone(s.Notes), fmt.Sprintf("the missing values in %s (%d) are taken as 0, "+
			"since a value from the training examples would void the bounds; fill them yourself, give "+
			"--drop-column, or run `genbound certify`, which fills them", quoted(s.cells.withGaps), s.cells.gaps))
	}
	return &encoded, nil
}

// withEncoding gives the columns their categories and fills, by some raw rows of the given width.
func (sc Schema) withEncoding(rows []float32, width int, words [][]string) Schema {
	sc.Columns = slices.Clone(sc.Columns)
	at, someHaveGaps, someHaveNone := 0, false, false
	for i := range sc.Columns {
		c := &sc.Columns[i]
		var values []float32
		for row := range slices.Chunk(rows, width) {
			if value := row[at]; value == value { // no gap
				values = append(values, value)
			}
		}
		switch at += max(1, c.Length); {
		case c.Length > 0:
		case words[i] != nil:
			c.Categories, c.Others = categoriesAmong(values, words[i])
		default:
			c.Fill, c.HasIndicator = new(median(values)), len(values) < len(rows)/width
			someHaveGaps, someHaveNone = someHaveGaps || c.HasIndicator, someHaveNone || !c.HasIndicator
		}
	}
	sc.HasSharedIndicator = someHaveGaps && someHaveNone
	return sc
}

func median(values []float32) float32 {
	if slices.Sort(values); len(values) == 0 {
		return 0
	}
	return values[len(values)/2]
}

// categoriesAmong lists the commonest words, and says how many inputs the others share. Words that came only once are
// a sign of many more to come.
func categoriesAmong(codes []float32, words []string) (categories []string, others int) {
	if len(codes) == 0 {
		return nil, manyOthers
	}
	counts, rare := map[string]int{}, 0
	for _, code := range codes {
		counts[words[int(code)]]++
	}
	categories = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	for rank, word := range categories {
		if counts[word] == 1 || rank >= maxCategories {
			rare++
		}
	}
	categories = categories[:min(len(categories), maxCategories)]
	slices.Sort(categories)
	return categories, min(fewOthers+inputsForEachRareValue*rare, manyOthers)
}

// inputs is how many values an encoded row has.
func (sc Schema) inputs() (count int) {
	for _, c := range sc.Columns {
		count += c.inputs()
	}
	if sc.HasSharedIndicator {
		count++
	}
	return count
}

func (c Column) inputs() int {
	switch {
	case c.Others > 0:
		return len(c.Categories) + c.Others
	case c.HasIndicator:
		return 2
	}
	return max(1, c.Length)
}

// ones are the column's inputs that a word sets: its own, or else two of the others, which its SHA-256 picks. Stored
// runs depend on this, so it must never change.
func (c Column) ones(word string) [2]int {
	if own, found := slices.BinarySearch(c.Categories, word); found {
		return [2]int{own, own}
	}
	hash, others := sha256.Sum256([]byte(word)), uint64(c.Others)
	first := binary.BigEndian.Uint64(hash[:]) % others
	second := (first + 1 + binary.BigEndian.Uint64(hash[8:])%max(1, others-1)) % others
	return [2]int{len(c.Categories) + int(first), len(c.Categories) + int(second)}
}

// encode turns raw rows into inputs.
func (sc Schema) encode(raw []float32, rows int, words [][]string) ([]float32, error) {
	width := sc.inputs()
	if width > maxInputs {
		return nil, fmt.Errorf("with its categories the table has %d inputs, past the limit of %d; leave out some "+
			"columns with --drop-column", width, maxInputs)
	}
	if err := hostmem.Check(4 * int64(rows) * int64(width)); err != nil {
		return nil, fmt.Errorf("%w: %d rows of %d inputs need %w; leave out some columns of text with "+
			"--drop-column, or ask for more", plan.ErrMemory, rows, width, err)
	}
	ones := make([][][2]int, len(sc.Columns))
	for i, c := range sc.Columns {
		for _, word := range words[i] {
			ones[i] = append(ones[i], c.ones(word))
		}
	}
	encoded := make([]float32, rows*width)
	for to := range slices.Chunk(encoded, width) {
		for i := range sc.Columns {
			c := &sc.Columns[i]
			switch value := raw[0]; {
			case c.Length > 0:
				copy(to, raw[:c.Length])
			case c.Others > 0:
				set := ones[i][int(value)]
				to[set[0]], to[set[1]] = 1, 1
			case value == value:
				to[0] = value
			case c.HasIndicator:
				to[0], to[1] = *c.Fill, 1
			case sc.HasSharedIndicator:
				to[0], to[len(to)-1] = *c.Fill, 1
			default:
				to[0] = *c.Fill
			}
			raw, to = raw[max(1, c.Length):], to[c.inputs():]
		}
	}
	return encoded, nil
}
