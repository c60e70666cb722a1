package dataset

import (
	"fmt"
	"slices"
)

// Whether white is 1 or 255 is decided for both splits together.

// white is the value of a white pixel, 1 or 255, or 0 if the pixels do not tell.
func (p *pixels) white() int {
	switch largest := p.largestByte(); {
	case p.integer || largest > 1 && !p.in255ths:
		return 255
	case p.hasFractions() || largest == 1:
		return 1
	}
	return 0
}

// unifyScale leaves both splits as bytes if that loses nothing, and otherwise both as reals. It
// says what it did, if anything, and what white was, or 0.
func (r Reading) unifyScale(train, test *rawSplit) (_ string, white int, _ error) {
	a, b, remark := &train.pixels, &test.pixels, "pixels stored as 255ths"
	if max(a.largestByte(), b.largestByte()) == 1 && !a.hasFractions() && !b.hasFractions() && !r.Unchecked {
		a.integer, b.integer, remark = false, false, "pixels of 0 and 1 taken as black and white"
	}
	switch {
	case r.AsIs:
		a.keepAsIs()
		b.keepAsIs()
		return "values as they are", 0, nil
	case a.white()*b.white() == 255:
		return "", 0, fmt.Errorf("the pixels of %s go from 0 to %d but those of %s from 0 to %d; "+
			"scale both alike, or give --normalize none", train.origin, a.white(), test.origin, b.white())
	case max(a.white(), b.white()) != 1:
		return "", 255, nil
	}
	if white = 1; train.account.deep+test.account.deep > 0 {
		white = 255
	}
	a.to255ths()
	b.to255ths()
	if trainBytes, testBytes := a.asBytes(), b.asBytes(); trainBytes != nil && testBytes != nil {
		*a, *b = pixels{bytes: trainBytes}, pixels{bytes: testBytes}
		return remark, white, nil
	}
	a.toReals()
	b.toReals()
	return "real pixels from 0 to 1, kept as float32", white, nil
}

// rescaleAsPixels divides the values by 255 if they lie from 0 to 255, as after resizing. It reports whether it did.
func rescaleAsPixels(train, test *rawSplit) bool {
	for _, values := range [][]float32{train.pixels.reals, test.pixels.reals} {
		if slices.Min(values) < 0 || slices.Max(values) > 255 || slices.Max(values) < 2 { // a fraction may overshoot 1
			return false
		}
	}
	for _, split := range slices.Compact([]*rawSplit{train, test}) {
		for i := range split.pixels.reals {
			split.pixels.reals[i] /= 255
		}
	}
	return true
}
