package dataset

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"genbound/internal/dataset/disk"
	"genbound/internal/hostmem"
)

// pixelTolerance allows for k/255 having been rounded to float32, or printed with six decimals.
const pixelTolerance = 1e-6

// pixels collects a split's values in the order of its file, in the smallest form that loses nothing:
// whole numbers, then 255ths once one is a fraction, then reals from 0 to 1 once one is no 255th.
type pixels struct {
	bytes    []uint8
	reals    []float32
	asIs     bool // any finite value is kept as a real
	in255ths bool // a byte k stands for k/255
	integer  bool // the file's type says that 255 is white, however dark the images are
	sizeHint int  // how many values to allocate at first
	total    int  // how many values the file says that it has, or 0
}

// fractionOfByte has k/255 at k.
var fractionOfByte = func() (fractions [256]float32) {
	for k := range fractions {
		fractions[k] = float32(k) / 255
	}
	return fractions
}()

func (p *pixels) hasFractions() bool { return p.in255ths || p.reals != nil }

// add appends values. With an error, it returns the index of the value that it refused.
func (p *pixels) add(values []float64) (done int, err error) {
	least, most := -pixelTolerance, 1+pixelTolerance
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
		if err := checkMemory(4 * len(p.bytes)); err != nil {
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
		if math.Float32bits(float32(values[done])) != math.Float32bits(fractionOfByte[k]) {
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
	if err := checkMemory(room * size); err != nil {
		return nil, err
	}
	return append(make([]T, 0, room), values...), nil
}

func unusablePixel(value float64) error {
	if isFinite := math.Abs(value) <= math.MaxFloat32; !isFinite {
		return fmt.Errorf("the pixel %v, which is not finite; mend or remove that image", value)
	}
	return notPixelError{fmt.Errorf("the value %.7g, so these are not pixels from 0 to 255 or from 0 to 1; "+
		"give --normalize none to take the values as they are", value)}
}

// notPixelError marks a finite value that is neither a byte nor a fraction from 0 to 1, or a mixture of both kinds.
type notPixelError struct{ error }

// checkMemory fails if that many more bytes of pixels do not fit in memory.
func checkMemory(bytes int) error {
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

// to255ths turns bytes of 0 and 1 into 0 and 255, for pixels whose white is 1.
func (p *pixels) to255ths() {
	if !p.hasFractions() {
		for i := range p.bytes {
			p.bytes[i] *= 255
		}
		p.in255ths = true
	}
}

// toReals turns 255ths into floats. Call to255ths first.
func (p *pixels) toReals() {
	if p.in255ths {
		p.reals = make([]float32, len(p.bytes), len(p.bytes)+1)
		for i, k := range p.bytes {
			p.reals[i] = fractionOfByte[k]
		}
		p.bytes, p.in255ths = nil, false
	}
}

// keepAsIs turns bytes into floats without scaling them.
func (p *pixels) keepAsIs() {
	if p.reals == nil {
		p.reals = make([]float32, len(p.bytes))
		for i, value := range p.bytes {
			p.reals[i] = float32(value)
		}
		p.bytes = nil
	}
}

// asBytes returns k for each pixel near k/255, or nil if some pixel is near no 255th. Call to255ths first.
func (p *pixels) asBytes() []uint8 {
	if p.in255ths {
		return p.bytes
	}
	whole := make([]uint8, len(p.reals))
	for i, value := range p.reals {
		scaled := 255 * float64(value)
		if whole[i] = uint8(int32(scaled + 0.5)); math.Abs(scaled-float64(whole[i])) > 255*pixelTolerance {
			return nil
		}
	}
	return whole
}

func (p *pixels) equal(other *pixels) bool {
	return p.in255ths == other.in255ths && bytes.Equal(p.bytes, other.bytes) && slices.Equal(p.reals, other.reals)
}
