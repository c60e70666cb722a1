package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/x448/float16"
)

// numberType is how an array stores its values.
type numberType struct {
	kind      byte // NumPy's letter: b, u, i or f, or U and S for text
	size      int
	bigEndian bool
}

var numpyType = regexp.MustCompile(`^([<>])([iu][248]|f[248])$|^([<>|])([biu]1)$|^(<U|\|S)[1-9]\d{0,3}$`)

// parseNumberType reads NumPy's description of a type, such as <f4.
func parseNumberType(description string) (numberType, error) {
	if !numpyType.MatchString(description) {
		return numberType{}, fmt.Errorf("its values have the type %.24q, which is objects or otherwise no plain "+
			"number or text; load it with allow_pickle=True, and save it again after astype(int), astype(float) or "+
			"astype(str)", description)
	}
	size, _ := strconv.Atoi(description[2:])
	if description[1] == 'U' { // UTF-32
		size *= 4
	}
	return numberType{description[1], size, description[0] == '>'}, nil
}

func (t numberType) isByte() bool    { return t.kind == 'u' && t.size == 1 }
func (t numberType) isText() bool    { return t.kind == 'U' || t.kind == 'S' }
func (t numberType) isInteger() bool { return t.kind == 'u' || t.kind == 'i' }

// decode appends the values in raw. Only integers far past any pixel or label lose digits.
func (t numberType) decode(values []float64, raw []byte) []float64 {
	if t == (numberType{kind: 'f', size: 4}) { // most large arrays that are not bytes
		for ; len(raw) >= 4; raw = raw[4:] {
			values = append(values, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))))
		}
	}
	for ; t == (numberType{kind: 'f', size: 8}) && len(raw) >= 8; raw = raw[8:] {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(raw)))
	}
	for ; len(raw) >= t.size; raw = raw[t.size:] {
		bits := t.bits(raw)
		switch {
		case t.kind == 'f' && t.size == 4:
			values = append(values, float64(math.Float32frombits(uint32(bits))))
		case t.kind == 'f' && t.size == 8:
			values = append(values, math.Float64frombits(bits))
		case t.kind == 'f':
			values = append(values, float64(float16.Frombits(uint16(bits)).Float32()))
		case t.kind == 'i':
			unused := 64 - 8*t.size
			values = append(values, float64(int64(bits<<unused)>>unused))
		default:
			values = append(values, float64(bits))
		}
	}
	return values
}

func (t numberType) bits(raw []byte) (bits uint64) {
	for i := range t.size {
		if t.bigEndian {
			bits = bits<<8 | uint64(raw[i])
		} else {
			bits |= uint64(raw[i]) << (8 * i)
		}
	}
	return bits
}

// product multiplies sizes as floats, so that no header can overflow it.
func product(dims []int) float64 {
	size := 1.0
	for _, dim := range dims {
		size *= float64(dim)
	}
	return size
}
