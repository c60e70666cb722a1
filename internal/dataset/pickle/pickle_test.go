package pickle

import (
	"encoding/binary"
	"testing"

	"genbound/internal/expect"
)

// Python 2.7 wrote these, in protocols 0 to 2, from
// {'n': [0L, -1L, 300, -70000, 2**40, True], u'\u03c3': (0.5, None, "it's")}.
// Package dataset has the tests on arrays, and the fuzz test.
func TestEverySpellingOfAnInteger(t *testing.T) {
	want, _ := binary.Append(nil, binary.LittleEndian, []int64{0, -1, 300, -70000, 1 << 40, 1})
	for _, content := range []string{
		"(dp1\nV\x5cu03c3\n(F0.5\nNS\x22it's\x22\np2\ntp3\nsS'n'\n(lp4\n" +
			"L0L\naL-1L\naI300\naI-70000\naI1099511627776\naI01\nas.",
		"}q\x01(X\x02\x00\x00\x00\xcf\x83(G?\xe0\x00\x00\x00\x00\x00\x00NU\x04it'sq\x02tq\x03" +
			"U\x01n]q\x04(L0L\nL-1L\nM,\x01J\x90\xee\xfe\xffI1099511627776\nI01\neu.",
		"\x80\x02}q\x01(X\x02\x00\x00\x00\xcf\x83G?\xe0\x00\x00\x00\x00\x00\x00NU\x04it'sq\x02\x87q\x03" +
			"U\x01n]q\x04(\x8a\x00\x8a\x01\xffM,\x01J\x90\xee\xfe\xffI1099511627776\n\x88eu.",
	} {
		dict, err := Parse([]byte(content))
		expect.Success(t, err)
		array, err := dict.Array("n")
		expect.Success(t, err)
		expect.Equal(t, "the list", array, Array{Type: "<i8", Shape: []int{6}, Data: want})
		expect.Equal(t, "keys", []bool{dict.Has("σ"), dict.Has("s")}, []bool{true, false})
		_, err = dict.Array("σ")
		expect.Error(t, err, "neither a NumPy array")
	}
}
