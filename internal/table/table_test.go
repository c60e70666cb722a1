package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"genbound/internal/expect"
)

// rowsOf reads the remaining rows, each as its line and its cells.
func rowsOf(t *testing.T, r *Reader) (rows []string) {
	t.Helper()
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows
		}
		expect.Success(t, err)
		rows = append(rows, fmt.Sprintf("%d:%s", r.Line(), strings.Join(cells, "/")))
	}
}

func TestBothKindsOfTableReadTheSameForms(t *testing.T) {
	const clean = "My table\n\na,b,c\n7,5,café\n,,\n9,4,tea\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
		expect.Success(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":               clean,
		"semicolons":          replace(",", ";"),
		"bars":                replace(",", "|"),
		"padding":             replace(",", " , "),
		"quotes":              replace("café", ` "café"`, "7", `"7"`),
		"a trailing comma":    replace("\n", ",\n"),
		"CRLF":                replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"no last line ending": strings.TrimSpace(clean),
		"a byte-order mark":   "\ufeff" + clean,
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"a quote in a title":  `"` + clean,
	} {
		t.Run(name, func(t *testing.T) {
			named, err := OpenNamed(iotest.OneByteReader(strings.NewReader(text)), []string{"a", "c"})
			expect.Success(t, err)
			numeric, err := OpenNumeric(strings.NewReader(text), Options{})
			expect.Success(t, err)
			for _, r := range []*Reader{named, numeric.Reader} {
				expect.Equal(t, "header", fmt.Sprint(r.HeaderLine, r.Header), "3 [a b c]")
				expect.Equal(t, "rows", rowsOf(t, r), []string{"4:7/5/café", "6:9/4/tea"})
			}
		})
	}
}

func TestOnlyANamedTableHasCellsThatSpanLines(t *testing.T) {
	named, err := OpenNamed(strings.NewReader("a,b\r\n1,\"two\r\n\r\nlines\"\r\n3,x\r\n"), []string{"a", "b"})
	expect.Success(t, err)
	expect.Equal(t, "named", rowsOf(t, named), []string{"2:1/two\n\nlines", "5:3/x"})

	numeric, err := OpenNumeric(strings.NewReader("a,b\n5,\"cat\n3,dog\n"), Options{})
	expect.Success(t, err)
	expect.Equal(t, "numeric", rowsOf(t, numeric.Reader), []string{"2:5/cat", "3:3/dog"})
}

func TestRowsWithTextLabelsNeedNoHeader(t *testing.T) {
	r, err := OpenNumeric(strings.NewReader("Pets\ncat 7  5\n\ndog 9 4\n"), Options{})
	expect.Success(t, err)
	expect.Equal(t, "titles, width and first row", fmt.Sprint(r.Titles, r.Width, r.FirstRow), "[Pets] 3 2")
	expect.Equal(t, "rows", rowsOf(t, r.Reader), []string{"2:cat/7/5", "4:dog/9/4"})
}

func TestReadIntegersLeavesOtherRowsToRead(t *testing.T) {
	for _, other := range []string{"1,2", "1,2,3,4", "1,,3", "1,-2,3", "1,2.5,3", "1,2,12345678901234567890"} {
		r, err := OpenNumeric(strings.NewReader("7,05,255\n"+other+"\n"), Options{})
		expect.Success(t, err)
		values := make([]float64, r.Width)
		expect.Equal(t, "the first row is plain", r.ReadIntegers(values), true)
		expect.Equal(t, "its values", values, []float64{7, 5, 255})
		expect.Equal(t, other+" is plain", r.ReadIntegers(values), false)
		expect.Equal(t, other, rowsOf(t, r.Reader), []string{"2:" + strings.ReplaceAll(other, ",", "/")})
	}
}

func TestAFailedStreamGivesNoPartialRow(t *testing.T) {
	cause := errors.New("the disk is gone")
	for _, text := range []string{"a,b\n1,2", "a,b\n1,\"two\nli"} {
		stream := io.MultiReader(strings.NewReader(text), iotest.ErrReader(cause))
		r, err := OpenNamed(stream, []string{"a", "b"})
		expect.Success(t, err)
		_, err = r.Read()
		expect.Equal(t, text, errors.As(err, &ReadError{}) && errors.Is(err, cause), true)
	}
}

func TestTheLimitsAreNamed(t *testing.T) {
	r, err := OpenNumeric(strings.NewReader("5,2\n"+strings.Repeat("1", maxLineBytes+1)), Options{})
	expect.Success(t, err)
	values := make([]float64, r.Width)
	expect.Equal(t, "plain rows", []bool{r.ReadIntegers(values), r.ReadIntegers(values)}, []bool{true, false})
	_, err = r.Read()
	expect.Error(t, err, "line 2 is longer than the limit of 16 MiB")

	titles := strings.Repeat("title\n", maxTopLines)
	_, err = OpenNamed(strings.NewReader(titles+"a,b\n"), []string{"a", "b"})
	expect.Success(t, err)
	_, err = OpenNamed(strings.NewReader(titles+"title\na,b\n"), []string{"a", "b"})
	expect.Error(t, err, "first 100 lines have no header with the columns a, b")
	_, err = OpenNumeric(strings.NewReader(titles+"title\n5,2\n"), Options{})
	expect.Error(t, err, "no rows of numbers")
}
