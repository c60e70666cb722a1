package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestNumeralsAndWhatTheyShow(t *testing.T) {
	for cell, want := range map[string]Numeral{
		"7": {Value: 7}, "-1e3": {Value: -1000}, "0.125": {Value: 0.125, Shows: Point},
		",5":    {Value: 0.5, Shows: Comma},
		"1.2e3": {Value: 1200, Shows: Point}, "1234,567": {Value: 1234.567, Shows: Comma},
		"1.234": {Value: 1.234, Doubtful: Point}, "-12,500": {Value: -12.5, Doubtful: Comma},
		"1,234.5": {Value: 1234.5, Shows: Point}, "1.234.567": {Value: 1234567, Shows: Comma},
		"12,34,567": {Value: 1234567, Shows: Point}, "1\u202f234,5": {Value: 1234.5, Shows: Comma},
		"1 234": {Value: 1234},
		"(2)":   {Value: -2}, "2-": {Value: -2}, "−2": {Value: -2}, "-$3": {Value: -3, Unit: "$"},
		"7,5 %": {Value: 0.075, Shows: Comma, Unit: "%"}, "1.200 €": {Value: 1.2, Doubtful: Point, Unit: "€"},
	} {
		got, ok := ParseNumeral(cell)
		expect.Equal(t, cell, []any{got, ok}, []any{want, true})
	}
	for _, cell := range []string{"", "-", "e", "NaN", "0x10", "1_000", "1,2,3", "1.2.3",
		"12 34", "3+", "1-2", "(-2)", "5 kg"} {
		_, ok := ParseNumeral(cell)
		expect.Equal(t, cell+" is a number", ok, false)
	}
	doubtful := Numeral{Value: 1.151, Doubtful: Comma}
	expect.Equal(t, "both readings", []float64{doubtful.Under(Comma), doubtful.Under(Point)}, []float64{1.151, 1151})
}

func TestAHeadedTableFindsItsSeparator(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,x;y\n2,y;z\n":                 "[a b] 2[1 x;y] 3[2 y;z]",
		"a;b\n1,5;x\n2,5;\n":                  "[a b] 2[1,5 x] 3[2,5 ]",
		"a a,b\n1,x y\n2,y z\n":               "[a a b] 2[1 x y] 3[2 y z]",
		"\ta\tb\n0\t1\t\n1\t\tx\n":            "[ a b] 2[0 1 ] 3[1  x]",
		"\"a\" \"b\"\n\"1\" 5 x\n\"2\" 6 y\n": "[ a b] 2[1 5 x] 3[2 6 y]",
		"a,b,\n1,5\" nail,\n2,\"x\n\ny\",\n":  "[a b] 2[1 5\" nail] 3[2 x\n\ny]",
		"\"Title\na,b\n1,\"x\"\n2,caf\xe9\n":  "[a b] 3[1 x] 4[2 café]",
		"b\n1\n\n2\n":                         "[b] 2[1] 4[2]",
	} {
		rows, err := OpenHeaded(strings.NewReader(text),
			func(cells []string) bool { return slices.Contains(cells, "b") })
		expect.Success(t, err)
		got := fmt.Sprint(rows.Header)
		for {
			line, cells, err := rows.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			expect.Success(t, err)
			got += fmt.Sprintf(" %d%v", line, cells)
		}
		expect.Equal(t, text, got, want)
	}
}
