package dataset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// stored is a source's schema as a run's summary gives it back.
func stored(t *testing.T, source *Source) (schema Schema) {
	t.Helper()
	text, err := json.Marshal(source.Schema())
	expect.Success(t, err)
	expect.Success(t, json.Unmarshal(text, &schema))
	return schema
}

func mixedRow(i int) string {
	dose := []string{fmt.Sprint(i, ".5"), "NA", fmt.Sprint(-i)}[i%3]
	return fmt.Sprint(dose, ",", []string{"red", "blue", "", "red"}[i%4], ",", i*i, ",", i%2)
}

const mixedHeader = "dose,colour,square,label"

func TestAnEncodingComesFromTheSetAsideExamplesAlone(t *testing.T) {
	const rows = 40
	for _, r := range []Reading{{}, {TestShare: 0.25}} {
		options := Options{N: 20, Holdout: 9, Seed: 5}
		source := r.table(t, lines(mixedHeader, rows, mixedRow))
		raw, err := source.Raw().Prepare(options)
		expect.Success(t, err)
		isAside := map[float32]bool{}
		for row := range slices.Chunk(raw.Holdout.Images.Float32s(), 3) {
			isAside[row[2]] = true
		}
		schemaIf := func(changed func(i int) bool) Schema {
			encoded, err := r.table(t, lines(mixedHeader, rows, func(i int) string {
				if changed(i) {
					return fmt.Sprint(1e6+i, ",", []string{"aqua", "pink"}[i%2], ",,", i%2)
				}
				return mixedRow(i)
			})).Encoded(options)
			expect.Success(t, err)
			return stored(t, encoded)
		}
		want := schemaIf(func(int) bool { return false })
		expect.Equal(t, "with other counted rows", schemaIf(func(i int) bool { return !isAside[float32(i*i)] }), want)
		expect.Equal(t, "with other set-aside rows",
			schemaIf(func(i int) bool { return isAside[float32(i*i)] }).Columns[1].Categories, []string{"aqua", "pink"})
	}
}

func TestHowCategoriesAndGapsAreEncoded(t *testing.T) {
	source := Reading{}.table(t, mixedHeader+"\n1,red,4,0\nNA,red,5,1\n9,,6,0\n2,,7,1\n")
	_, err := source.Prepare(Options{N: 4})
	expect.Error(t, err, "categories or missing values")
	encoded, err := source.Encoded(Options{Holdout: 4})
	expect.Success(t, err)
	expect.Equal(t, "fingerprint", encoded.Fingerprint, source.Fingerprint)
	// The dose and its indicator; the gap, red and eight others; the square; the indicator that the rest share.
	expect.Equal(t, "own rows", encoded.Train.Images.Float32s()[14:42], []float32{
		2, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 5, 0,
		9, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 6, 0,
	})
	root := folder{"new.csv": []byte("square,colour,dose\n,green,3\n8,teal,?\n")}.write(t)
	inputs, err := stored(t, encoded).Read(root, "")
	expect.Success(t, err)
	expect.Equal(t, "new rows", inputs.Images.Float32s(), []float32{ // the places are from Python's hashlib
		3, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 6, 1,
		2, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 8, 0,
	})
}

func TestWithoutSetAsideExamplesTheEncodingIsFixed(t *testing.T) {
	encoded, err := Reading{}.table(t, lines(mixedHeader, 12, mixedRow)).Encoded(Options{})
	expect.Success(t, err)
	other, err := Reading{}.table(t, mixedHeader+"\n7,aqua,1,0\n8,pink,2,1\n").Encoded(Options{})
	expect.Success(t, err)
	expect.Equal(t, "columns", stored(t, encoded).Columns, stored(t, other).Columns)
	expect.Equal(t, "the gap", encoded.Train.Images.Float32s()[66], 0)
	expect.Contains(t, strings.Join(encoded.Notes, ""), `missing values in ["dose"] (4) are taken as 0`)
	expect.Contains(t, encoded.Account(), `categories in "colour", hashed into 64 inputs each`)

	numbers := Reading{}.table(t, "a,label\n1,0\n2,1\n")
	same, err := numbers.Encoded(Options{Holdout: 1})
	expect.Success(t, err)
	expect.Equal(t, "a table of numbers is kept", same == numbers && !same.Schema().IsEncoded(), true)
}

func TestRowsThatEncodeAlikeAreNoRepeats(t *testing.T) {
	encoded, err := Reading{}.table(t, "a,label\n0,1\nNA,1\n5,0\n?,1\n").Encoded(Options{})
	expect.Success(t, err)
	expect.Equal(t, "inputs", encoded.Train.Images.Float32s(), []float32{0, 0, 5, 0})
	expect.Equal(t, "repeats", encoded.Repeats.Training, 1)
	expect.Equal(t, "raw rows", fmt.Sprint(encoded.Raw().Train.Images.Float32s()), "[0 NaN 5 NaN]")
}

func TestOnlyTheCommonestCategoriesGetAnInput(t *testing.T) {
	encoded, err := Reading{}.table(t, lines("town,label", 1000, func(i int) string {
		return fmt.Sprint("t", max(i%400, 100), ",", i%2)
	})).Encoded(Options{Holdout: 1000})
	expect.Success(t, err)
	column := encoded.Schema().Columns[0]
	expect.Equal(t, "inputs", []int{len(column.Categories), column.Others, encoded.Shape.Width}, []int{256, 64, 320})
	expect.Equal(t, "the commonest", column.Categories[0], "t100")
}
