package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"
)

// Inputs are new examples, without labels.
type Inputs struct {
	Images *tensor.Dense // as [Split.Images]
	Files  []string      // each picture's path within its folder, if they came so
	Notes  []string      // on files that were left out
}

// Read reads new examples as the schema's own were read, all of them and in their order. Of a set with splits it reads
// "train" or "test"; "" is the test set, or the only one.
func (sc Schema) Read(name, split string) (Inputs, error) {
	if _, known := splitRoles[split]; !known {
		return Inputs{}, fmt.Errorf("--split must be train or test, not %.24q", split)
	}
	location, _, err := locate(name)
	if err != nil {
		return Inputs{}, err
	}
	r := Reading{
		LabelColumn: sc.LabelColumn, Resize: sc.Resize, Lenient: sc.Lenient,
		AsIs: sc.AsIs || sc.isRow() && sc.White > 0, inputsOf: &sc, splitIsStated: split != "",
	}
	inputs, err := r.readInputs(location, splitRoles[split])
	if errors.As(err, &notPixelError{}) { // they may still lie from 0 to 255, as after resizing
		r.AsIs, r.isSecondTry = true, true
		return r.readInputs(location, splitRoles[split])
	}
	return inputs, err
}

var splitRoles = map[string]string{"": testRole, "test": testRole, "train": trainRole}

// isRow reports whether an example is clearly no picture.
func (sc Schema) isRow() bool {
	return sc.Columns != nil || sc.Shape.Height == 1 && sc.Shape.Channels == 1
}

func (r Reading) readInputs(location, role string) (Inputs, error) {
	sc := r.inputsOf
	raw, files, err := r.findInputs(location, role)
	if err != nil {
		return Inputs{}, err
	}
	if _, err = r.settleFrames(raw); err == nil {
		err = r.scaleInputs(raw)
	}
	var examples Split
	if err == nil {
		examples, err = r.arrangeInputs(raw)
	}
	if err == nil && examples.shape() != sc.Shape {
		err = fmt.Errorf("its examples are %v, and the run's are %v; give examples like the run's own",
			examples.shape(), sc.Shape)
		if sc.Columns != nil {
			err = fmt.Errorf("%w, as a table with the columns %s", err, quoted(sc.ColumnNames()))
		}
	}
	if err != nil {
		return Inputs{}, fmt.Errorf("%s: %w", location, err)
	}
	return Inputs{examples.Images, files, raw.notes}, nil
}

// scaleInputs brings the values to the run's scale.
func (r Reading) scaleInputs(raw *rawSplit) error {
	sc, p := r.inputsOf, &raw.pixels
	switch {
	case sc.AsIs:
		p.keepAsIs()
		return nil
	case r.isSecondTry:
		if p.keepAsIs(); !rescaleAsPixels(raw, raw) {
			return fmt.Errorf("its values go from %.7g to %.7g, and the run's were pixels from 0 to 255 or from "+
				"0 to 1; scale them alike", slices.Min(p.reals), slices.Max(p.reals))
		}
		return nil
	case r.AsIs: // a row's values may leave the range that the run's had
		p.keepAsIs()
		for i := range p.reals {
			p.reals[i] /= float32(sc.White)
		}
	case p.largestByte() <= 1 && (sc.White == 1 || sc.White == 0 && !p.integer):
		p.to255ths()
	}
	if p.reals != nil {
		if whole := p.asBytes(); whole != nil {
			*p = pixels{bytes: whole}
		}
	}
	return nil
}

// arrangeInputs gives the values the run's form, as far as they can have it.
func (r Reading) arrangeInputs(raw *rawSplit) (_ Split, err error) {
	sc, count := r.inputsOf, len(raw.labels)
	if sc.IsEncoded() {
		if raw.schema.Columns == nil {
			return Split{}, sc.noColumnsError()
		}
		cells := cmp.Or(raw.cells, &rawCells{words: make([][]string, len(sc.Columns))})
		if raw.pixels.reals, err = sc.encode(raw.pixels.reals, count, cells.words); err != nil {
			return Split{}, err
		}
		raw.dims = []int{sc.inputs()}
	}
	if raw.isPictures && raw.dims[0] == 1 && sc.Shape.Channels == 3 {
		if err := raw.toColour(); err != nil {
			return Split{}, err
		}
	}
	l, err := raw.layoutLike(sc.Shape)
	if err != nil {
		return Split{}, err
	}
	examples := raw.arranged(l).Split
	if raw.isPictures && l.Channels == 3 && sc.Shape.Channels == 1 {
		examples = examples.asGrey()
	}
	r.AsIs = sc.AsIs
	return r.resizeSplit(examples, false)
}

// layoutLike is [rawSplit.layout], with a shape that settles what the sizes alone would not.
func (s *rawSplit) layoutLike(shape Shape) (layout, error) {
	switch dims := s.dims; {
	case len(dims) == 1 && shape.Channels == 1 && (dims[0] == shape.Size() || shape.Height == 1):
		if dims[0] != shape.Size() {
			shape.Width = dims[0]
		}
		if s.fortran {
			return planes(shape).flatInFortranOrder(len(s.labels)), nil
		}
		return planes(shape), nil
	case len(dims) == 3 && s.channelAxis == unstated && dims[0] != dims[2]:
		s.channelAxis = map[int]channelAxis{dims[0]: channelsFirst, dims[2]: channelsLast}[shape.Channels]
	}
	return s.layout()
}

// asGrey keeps one of three channels, if they are all equal.
func (s Split) asGrey() Split {
	grey := s.shape()
	grey.Channels = 1
	if s.isReal() {
		if values := oneOfThree(s.Images.Float32s(), grey.Size()); values != nil {
			return newSplit(values, s.Labels, grey)
		}
	} else if values := oneOfThree(s.Images.Uint8s(), grey.Size()); values != nil {
		return newSplit(values, s.Labels, grey)
	}
	return s
}

func oneOfThree[T comparable](values []T, size int) (firsts []T) {
	for picture := range slices.Chunk(values, 3*size) {
		if !slices.Equal(picture[:2*size], picture[size:]) {
			return nil
		}
		firsts = append(firsts, picture[:size]...)
	}
	return firsts
}
