package dataset

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"genbound/internal/dataset/disk"
	"genbound/internal/hostmem"
)

// slack allows for k/255 having been rounded to float32, or printed with six decimals.
const slack = 1e-6

// pixels collects a split's values in the order of its file, in the smallest form that loses nothing:
// whole numbers, then 255ths once one is a fraction, then reals from 0 to 1 once one is no 255th.
type pixels struct {
	bytes    []uint8
	reals    []float32
	asIs     bool // any finite value is kept as a real
	in255ths bool // a byte k stands for k/255
	integer  bool // the file's type says that 255 is white, however dark the images are
	sizeHint int  // how many are worth making room for at first
	total    int  // how many the file promises, if it does
}

// the255ths has k/255 at k.
var the255ths = func() (fractions [256]float32) {
	for k := range fractions {
		fractions[k] = float32(k) / 255
	}
	return fractions
}()

func (p *pixels) hasFractions() bool { return p.in255ths || p.reals != nil }

// add gives the place of a value that it refuses.
func (p *pixels) add(values []float64) (done int, err error) {
	least, most := -slack, 1+slack
	if p.asIs {
		least, most = -math.MaxFloat32, math.MaxFloat32
		p.keepAsIs()
	}
	if p.reals == nil {
		if p.bytes, err = grow(p, p.bytes, len(values), 1); err != nil {
			return 0, err
		}
	}
	if !p.hasFractions() {
		if done = p.addWhole(values); done == len(values) {
			return 0, nil
		}
		if p.largestByte() > 1 {
			return done, unusablePixel(values[done])
		}
		p.to255ths()
	}
	if p.in255ths {
		if done += p.add255ths(values[done:]); done == len(values) {
			return 0, nil
		}
		if err := checkRoom(4 * len(p.bytes)); err != nil {
			return done, err
		}
		p.toReals()
	}
	if p.reals, err = grow(p, p.reals, len(values)-done, 4); err != nil {
		return 0, err
	}
	room := p.reals[len(p.reals):][:len(values)-done]
	for i, value := range values[done:] {
		if inRange := value >= least && value <= most; !inRange {
			return done + i, unusablePixel(value)
		}
		room[i] = float32(value)
	}
	p.reals = p.reals[:len(p.reals)+len(room)]
	return 0, nil
}

// addWhole takes the leading values that are bytes, and counts them.
func (p *pixels) addWhole(values []float64) (done int) {
	room := p.bytes[len(p.bytes):][:len(values)]
	for ; done < len(values) && float64(uint8(int64(values[done]))) == values[done]; done++ {
		room[done] = uint8(int64(values[done]))
	}
	p.bytes = p.bytes[:len(p.bytes)+done]
	return done
}

// add255ths takes the leading values that are k/255 to the last bit of a float32, and counts them.
func (p *pixels) add255ths(values []float64) (done int) {
	room := p.bytes[len(p.bytes):][:len(values)]
	for ; done < len(values); done++ {
		k := uint8(int64(255*values[done] + 0.5))
		if math.Float32bits(float32(values[done])) != math.Float32bits(the255ths[k]) {
			break
		}
		room[done] = k
	}
	p.bytes = p.bytes[:len(p.bytes)+done]
	return done
}

// grow doubles the room, since append's smaller steps would copy a large set many times.
func grow[T any](p *pixels, values []T, more, size int) ([]T, error) {
	needed, most := len(values)+more, int(disk.MemoryLimit())/size
	if needed <= cap(values) {
		return values, nil
	}
	if needed > most {
		return nil, disk.TooLarge("a pixel that")
	}
	if p.total > 0 {
		most = min(most, p.total)
	}
	const firstRoom = 1 << 16 // until it is clear whether the values are bytes
	room := max(2*cap(values), firstRoom)
	if cap(values) > 0 {
		room = max(room, p.sizeHint)
	}
	room = max(needed, min(room, most))
	if err := checkRoom(room * size); err != nil {
		return nil, err
	}
	return append(make([]T, 0, room), values...), nil
}

func unusablePixel(value float64) error {
	if isFinite := math.Abs(value) <= math.MaxFloat32; !isFinite {
		return fmt.Errorf("the pixel %v, which is not finite; mend or remove that image", value)
	}
	return noPixel{fmt.Errorf("the value %.7g, so these are not pixels from 0 to 255 or from 0 to 1; "+
		"give --normalize none to take the values as they are", value)}
}

// noPixel marks a finite value that is neither a byte nor a fraction from 0 to 1, or is one among the others.
type noPixel struct{ error }

// asPixels divides the values of pictures by 255 if that is their white, as it is after resizing, and says if it did.
func asPixels(train, test *rawSplit) bool {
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

// checkRoom fails if so many more bytes of pixels do not fit in memory.
func checkRoom(bytes int) error {
	if err := hostmem.Check(int64(bytes)); err != nil {
		return fmt.Errorf("values that need %w; use fewer examples, or ask for more", err)
	}
	return nil
}

func (p *pixels) largestByte() uint8 {
	largest := uint8(0)
	for i := 0; i < len(p.bytes) && largest <= 1; i++ { // callers only tell 0, 1 and more apart
		largest = max(largest, p.bytes[i])
	}
	return largest
}

// to255ths is for pixels whose white is 1.
func (p *pixels) to255ths() {
	if !p.hasFractions() {
		for i := range p.bytes {
			p.bytes[i] *= 255
		}
		p.in255ths = true
	}
}

// toReals follows to255ths.
func (p *pixels) toReals() {
	if p.in255ths {
		p.reals = make([]float32, len(p.bytes), len(p.bytes)+1)
		for i, k := range p.bytes {
			p.reals[i] = the255ths[k]
		}
		p.bytes, p.in255ths = nil, false
	}
}

// keepAsIs makes a real of the same value of each byte.
func (p *pixels) keepAsIs() {
	if p.reals == nil {
		p.reals = make([]float32, len(p.bytes))
		for i, value := range p.bytes {
			p.reals[i] = float32(value)
		}
		p.bytes = nil
	}
}

// asBytes follows to255ths. It gives k for each pixel near k/255, or nil if one is near none.
func (p *pixels) asBytes() []uint8 {
	if p.in255ths {
		return p.bytes
	}
	whole := make([]uint8, len(p.reals))
	for i, value := range p.reals {
		scaled := 255 * float64(value)
		if whole[i] = uint8(int32(scaled + 0.5)); math.Abs(scaled-float64(whole[i])) > 255*slack {
			return nil
		}
	}
	return whole
}

func (p *pixels) equal(other *pixels) bool {
	return p.in255ths == other.in255ths && bytes.Equal(p.bytes, other.bytes) && slices.Equal(p.reals, other.reals)
}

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

// settleScale leaves both splits as bytes if that loses nothing, and otherwise both as reals. It
// says what it did, if anything.
func (r Reading) settleScale(train, test *rawSplit) (string, error) {
	a, b, remark := &train.pixels, &test.pixels, "pixels stored as 255ths"
	if max(a.largestByte(), b.largestByte()) == 1 && !a.hasFractions() && !b.hasFractions() && !r.Unchecked {
		a.integer, b.integer, remark = false, false, "pixels of 0 and 1 taken as black and white"
	}
	switch {
	case r.AsIs:
		a.keepAsIs()
		b.keepAsIs()
		return "values as they are", nil
	case a.white()*b.white() == 255:
		return "", fmt.Errorf("the pixels of %s go from 0 to %d but those of %s from 0 to %d; scale both alike, or give --normalize none",
			train.origin, a.white(), test.origin, b.white())
	case max(a.white(), b.white()) != 1:
		return "", nil
	}
	a.to255ths()
	b.to255ths()
	if trainBytes, testBytes := a.asBytes(), b.asBytes(); trainBytes != nil && testBytes != nil {
		*a, *b = pixels{bytes: trainBytes}, pixels{bytes: testBytes}
		return remark, nil
	}
	a.toReals()
	b.toReals()
	return "real pixels from 0 to 1, kept as float32", nil
}
