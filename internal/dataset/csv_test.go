package dataset

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"genbound/internal/expect"
)

const (
	csvHeader = "label,px1,px2,px3,px4\n"
	csvRows   = "2,0,51,102,255\n0,204,0,0,153\n1,0,0,255,51\n"
)

func tables(train string) folder {
	return folder{"train.csv": []byte(train), "test.csv": []byte("1,255,0,0,51\n")}
}

func TestCSVAsItIsSaved(t *testing.T) {
	each := func(pattern, replacement string) func(string) string {
		return func(text string) string {
			return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(text, replacement)
		}
	}
	above := func(lines string) func(string) string { return func(text string) string { return lines + text } }
	fractions := strings.NewReplacer(
		",51", ";0,2", ",102", ";0,4", ",153", ";6E-01", ",204", ";0,8", ",255", ";1", ",", ";",
	).Replace
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(each(",", "\t")(text))
		return encoded
	}
	for name, change := range map[string]func(string) string{
		"clean":                above(""),
		"semicolons":           each(",", ";"),
		"tabs":                 each(",", "\t"),
		"bars":                 each(",", "|"),
		"spaces":               each(",", "  "),
		"padded":               each(",", " , "),
		"byte-order mark":      above("\ufeff"),
		"UTF-16":               utf16,
		"CRLF":                 each("\n", "\r\n"),
		"CR":                   each("\n", "\r"),
		"no last line end":     strings.TrimSpace,
		"blank lines":          each("^", "\n \n"),
		"rows of empty cells":  each("^", ",,,,\n"),
		"a trailing separator": each("\n", ",\n"),
		"quoted":               each(`\w+`, `"$0"`),
		"decimals":             each(`\b\d+\b`, "$0.0"),
		"three decimals":       each(`\b\d+\b`, "$0.000"),
		"a title":              above("My digits, exported 2024\n\n"),
		"a padded title":       above("\"Digits; v2\",,,,\n"),
		"a Latin-1 title":      above("\xdcbung\n"),
		"Excel's sep line":     func(text string) string { return "sep=;\n" + each(",", ";")(text) },
		"comments":             above("# 3 rows\n# 4\n"),
		"gzipped":              func(text string) string { return string(zipped([]byte(text))) },
		"all at once": func(text string) string {
			return "\ufeffZiffern;;;;\r\n\r\n" + each("\n", "\r\n;;;;\r\n")(each(`\w+`, `"$0"`)(each(",", ";")(text)))
		},
	} {
		for _, header := range []string{"", csvHeader} {
			t.Run(name, func(t *testing.T) { wantCleanResult(t, tables(change(header+csvRows))) })
		}
	}
	for name, files := range map[string]folder{
		"decimal commas":    {"train.csv": []byte(fractions(csvRows)), "test.csv": []byte("1,1.0,0,0,\"0,2\"\n")},
		"the label last":    tables("px1,px2,px3,px4,Class\n" + each(`^(\d),(.*)`, "$2,$1")(csvRows)),
		"pandas's index":    tables(",label,0,1,2,3\n" + each(`^\d`, "7,$0")(csvRows)),
		"an unknown header": tables("Ziffer,px1,px2,px3,px4\n" + csvRows),
		"like names": {"mnist_train_small.csv": []byte(csvRows), "mnist_test.csv": tables("")["test.csv"],
			"houses_test.csv": []byte("1,2\n")},
		"other endings": {"digits.train": []byte(csvRows), "digits.test": tables("")["test.csv"]},
	} {
		t.Run(name, func(t *testing.T) { wantCleanResult(t, files) })
	}
}

func wantCleanResult(t *testing.T, files folder) {
	t.Helper()
	source, err := files.read()
	expect.Success(t, err)
	shape := Shape{Channels: 1, Height: 2, Width: 2}
	wantSplit(t, source.Train, shape, []uint8{0, 51, 102, 255, 204, 0, 0, 153, 0, 0, 255, 51}, []int32{2, 0, 1})
	wantSplit(t, source.Test, shape, []uint8{255, 0, 0, 51}, []int32{1})
}

// generated has cells that are pixels unless cell says otherwise.
func generated(rows, columns int, cell func(row, column int) int) string {
	var text strings.Builder
	for row := range rows {
		for column := range columns {
			value := cell(row, column)
			if value < 0 {
				value = (37*row + 91*column + 7) % 256
			}
			fmt.Fprint(&text, value, ",")
		}
		text.WriteString("\n")
	}
	return text.String()
}

func labelled(rows, pixels, labelColumn int) string {
	return generated(rows, pixels+1, func(row, column int) int {
		if column == labelColumn {
			return row % 3
		}
		return -1
	})
}

func TestTheShapeOfCSVRows(t *testing.T) {
	counting := generated(1, 401, func(_, column int) int { return column })
	for _, c := range []struct {
		above  string
		pixels int
		shape  string
	}{
		{"", 784, "1×28×28"}, {"", 7, "1×1×7"}, {counting, 400, "1×20×20"}, {"MNIST at 3x3\n", 9, "1×3×3"},
		{"label,1x1,1x2,1x3,2x1,2x2,2x3\n", 6, "1×2×3"}, {"Shape: 5 × 13\n", 65, "1×5×13"},
		{"# shape (8, 8, 3)\n", 192, "3×8×8"},
	} {
		source, err := folder{"train.csv": []byte(c.above + labelled(40, c.pixels, 0)),
			"test.csv": []byte(labelled(2, c.pixels, 0))}.read()
		expect.Success(t, err)
		expect.Equal(t, "images", fmt.Sprint(len(source.Train.Labels), " of ", source.Shape), "40 of "+c.shape)
	}
}

func TestBadCSVIsNamed(t *testing.T) {
	indexed := generated(40, 5, func(row, column int) int { return []int{row, row % 3, -1, -1, -1}[column] })
	cutOff := zipped([]byte(labelled(4000, 4, 0)))
	for text, message := range map[string]string{
		"":                               "it is empty",
		"\n\n":                           "it is empty",
		csvHeader:                        "no rows below its header",
		"<!doctype html><p>404":          "HTML",
		"file,label\na.png,0\nb.png,1\n": "the other split needs a header",
		csvRows + "1,0,0":                "line 4 has 3 cells but line 1 has 5",
		"7\n" + csvRows:                  "line 1 has 1 cells",
		csvRows + "\r\n\r1,0,,0,0\n":     "line 6, column 3 is empty",
		csvRows + "cat,0,0,0,0\n":        `both numbers and text, such as "cat"`,
		"2,0,?,0,9\n" + csvRows:          `line 1, column 3 has "?"`,
		"NA,0,7,0,9\n" + csvRows:         `line 1, column 1 has "NA"`,
		"#N/A,0,7,0,9\n" + csvRows:       `N/A"`,
		"shape 2x2\nlabel,p1,p10,p2,p3\n" + csvRows:       `"p2" comes after "p10"`,
		"label,1x1,2x1,1x2,2x2\n" + csvRows:               `"1x2" comes after "2x1"`,
		"shape 2x2\nlabel,px0,px1,px2,weight\n" + csvRows: `"weight" is neither`,
		csvRows + csvHeader + csvRows:                     `line 4, column 2 has "px1"`,
		"label,b,c,d,e,f,g,h,i\n" + csvRows:               "line 2 has 5 cells but the header, line 1, has 9",
		"label,b,c,d,e,f,g,h\n" + labelled(3, 8, 0):       "a name for every column",
		"0,1,2,3,4\n" + csvRows:                           "may be a header",
		csvRows + "1,0,NaN,0,0\n":                         "line 4, column 3 has the pixel NaN, which is not finite",
		"1,0.5,0,0,-inf\n":                                "column 5 has the pixel -Inf",
		csvRows + "1,0,256,0,0\n":                         "the value 256",
		csvRows + "1,0,-1,0,0\n":                          "the value -1",
		csvRows + "1,0,12.5,0,0\n":                        "the value 12.5",
		csvRows + "1.5,0,0,0,0\n":                         "the label 1.5",
		csvRows + "99999999999999,0,0,0,0\n":              "out of range",
		"2.000;0;7;0;9\n":                                 "for thousands",
		"0,0.5,0,0,1\n":                                   "scale both alike",
		"1,255,0,0,51\n":                                  "identical",
		"pixel0,pixel1\n0,9\n":                            "no labels, like Kaggle's test.csv",
		"id,label\n1,7\n":                                 "no inputs",
		"shape 3x3\n" + csvRows:                           "shape [3 3], but its rows have 4",
		labelled(3, 783, 0):                               "no labels, like Kaggle's test.csv",
		labelled(3, 785, 0):                               "one more than a square image",
		labelled(3, 3072, 0):                              "`shape (3, 32, 32)`",
		labelled(3, 9, 0):                                 "are 1×3×3 but the test images",
		labelled(40, 4, 4):                                "--label-column first or last",
		indexed:                                           "counts the rows",
		string(cutOff[:len(cutOff)-20]):                   "cut off",
	} {
		_, err := tables(text).read()
		expect.Error(t, err, "train.csv", message)
	}
	source, err := folder{"train.csv": []byte("y,a,b,c,d\n" + csvRows),
		"test.csv": []byte("y,b,a,c,d\n1,255,0,0,51\n")}.read()
	expect.Success(t, err)
	expect.Equal(t, "columns in another order", source.Test.Images.Uint8s(), []uint8{0, 255, 0, 51})
}

func TestOneCSVFilePicksItsPair(t *testing.T) {
	root := tables(csvRows).with(folder{"train_100.csv": []byte(csvRows + csvRows),
		"all.csv": []byte(csvRows)}).write(t)
	for name, examples := range map[string]int{"": 3, "test.csv": 3, "train_100.csv": 6} {
		source, err := Load(filepath.Join(root, name))
		expect.Success(t, err)
		expect.Equal(t, name+": examples", len(source.Train.Labels), examples)
	}
	_, err := Load(filepath.Join(root, "all.csv"))
	expect.Error(t, err, "all.csv", "train and test in their names")
}
