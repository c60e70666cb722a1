package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// Each kind of table is saved with its labels in each place. Without the flag it is read rightly or refused.
func TestNoPixelIsTakenForALabel(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 1))
	kinds := map[string]func(column int) any{
		"digits":      func(column int) any { return source.IntN(256) * min(1, column%63) },
		"photographs": func(int) any { return source.IntN(256) },
		"bits":        func(int) any { return source.IntN(2) },
		"faint corners": func(column int) any {
			return (1 + source.IntN(255)) * min(1, column%63+source.IntN(50)/49)
		},
		"features": func(int) any { return float32(source.NormFloat64()) },
	}
	for kind, cell := range kinds {
		for _, size := range [][3]int{{24, 2, 0}, {40, 10, 0}, {40, 10, 1}, {600, 2, 0}, {600, 10, 0}} {
			rows, classes, first := size[0], size[1], size[2]
			for _, place := range []string{"first", "last", fmt.Sprint("first:", classes),
				fmt.Sprint("last:", classes)} {
				var text strings.Builder
				var want []int32
				for row := range rows + classes {
					class, cells := row%classes, []string{}
					for column := range 64 {
						cells = append(cells, fmt.Sprint(cell(column)))
					}
					label := []string{fmt.Sprint(class + first)}
					if want = append(want, int32(class+first)); strings.Contains(place, ":") {
						label, want[row] = slices.Repeat([]string{"0"}, classes), int32(class)
						label[class] = "1"
					}
					at := map[bool]int{true: 0, false: 64}[strings.HasPrefix(place, "first")]
					text.WriteString(strings.Join(slices.Insert(cells, at, label...), ",") + "\n")
				}
				for _, flag := range []string{place, "", strings.Split(place, ":")[0]} {
					name := fmt.Sprintf("%s, %v, labels %s, flag %q", kind, size, place, flag)
					reading := Reading{LabelColumn: flag, TestCount: int64(classes), AsIs: kind == "features"}
					got, err := reading.readRowsOf(text.String())
					if err == nil {
						expect.Equal(t, name, slices.Concat(got.Train.Labels, got.Test.Labels), want)
					} else if mayBeRefused := flag != place && (place != "first" || kind == "bits"); !mayBeRefused ||
						!strings.Contains(err.Error(), "--label-column") {
						t.Errorf("%s: %v", name, err)
					}
				}
			}
		}
	}
}

func (r Reading) readRowsOf(text string) (*Source, error) {
	all, err := r.readSplit(folder{"all.csv": []byte(text)}.files(), trainRole)
	if err != nil {
		return nil, err
	}
	return r.assemble(all, all)
}

func TestLabelsInATableMayBeText(t *testing.T) {
	const rows = "5.1,3.5,-1,setosa\n7,3.2,4.7,\"Iris, blue\"\n4.9,3,1.4,setosa\n"
	for flag, text := range map[string]string{
		"last": rows, "species": "a,b,c,species\n" + rows, "": "Irises, 1936\n\na,b,c,class\n" + rows,
	} {
		source, err := Reading{LabelColumn: flag, TestCount: 1, AsIs: true}.readRowsOf(text)
		expect.Success(t, err)
		expect.Equal(t, flag, fmt.Sprint(source.Labels, source.Train.Labels, source.Train.Images.Float32s()),
			"[Iris, blue setosa] [1 0] [5.1 3.5 -1 7 3.2 4.7]")
	}
	for flag, message := range map[string]string{"": "does not say which column has the labels; give --label-column",
		"kind": `"kind" is not in its header`} {
		_, err := Reading{LabelColumn: flag, TestCount: 1, AsIs: true}.readRowsOf("a,b,c,species\n" + rows)
		expect.Error(t, err, message)
	}
}

func TestALongLineIsRefused(t *testing.T) {
	_, err := tables(string(zipped([]byte(strings.Repeat("1,", 9<<20))))).read()
	expect.Error(t, err, "line 1 is longer than the limit of 16 MiB")
}

func TestPandassNumberedHeaderNeedsTheFlag(t *testing.T) {
	text := generated(1, 17, func(_, column int) int { return column }) + labelled(7, 16, 0)
	_, err := Reading{TestCount: 1}.readRowsOf(text)
	expect.Error(t, err, "may be a header", "--label-column")
	for _, flag := range []string{"first", "0"} {
		source, err := Reading{LabelColumn: flag, TestCount: 1}.readRowsOf(text)
		expect.Success(t, err)
		expect.Equal(t, flag, source.Train.Labels, []int32{0, 1, 2, 0, 1, 2})
	}
}

func TestLabelsThatLookAlikeAreNamed(t *testing.T) {
	rows := "a,Kind,b\n1,Cat,2\n3,cat,4\n5,café,6\n7,café.,8\n1,dog,1\n2,dog,2\n3,cat,3\n"
	got, err := Reading{LabelColumn: "kind", TestCount: 2}.readRowsOf(rows)
	expect.Success(t, err)
	expect.Equal(t, "classes and notes", [2]int{got.Classes, len(got.Notes)}, [2]int{5, 2})
	expect.Contains(t, strings.Join(got.Notes, ""), `"Cat" and "cat" look alike`, `"caf\u00e9."`)
}
