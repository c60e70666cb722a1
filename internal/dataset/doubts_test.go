package dataset

import (
	"fmt"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// withLabels has 40 rows, whose labels go round.
func withLabels(labels ...string) string {
	return lines("a,label", 40, func(i int) string { return fmt.Sprint(i*i, ",", labels[i%len(labels)]) })
}

func TestALabelHasOneClassHoweverProgramsSpellIt(t *testing.T) {
	source, err := Reading{OrAsIs: true}.readPair(t, withLabels("True", "False"), "a,label\n5,TRUE\n6,false\n")
	expect.Success(t, err)
	expect.Equal(t, "truth values", fmt.Sprint(source.Labels, source.Test.Labels), "[False True] [1 0]")
	accents := withLabels("caf\u00e9", "cafe\u0301", "tea")
	expect.Equal(t, "accents", Reading{}.table(t, accents).Labels, []string{"caf\u00e9", "tea"})
	expect.Equal(t, "an older run's classes", Reading{Lenient: true}.table(t, accents).Classes, 3)
}

func TestDoubtfulClassesAreNamed(t *testing.T) {
	for text, note := range map[string]string{
		withLabels("-1", "0", "1", "2"):     "if it marks an example without a label, give --classes 0..2",
		withLabels("a", "b") + "99,Total\n": `1 of the 3 classes, such as "Total", have a single training example`,
		withLabels("\xea\xee\xf2", "b"):     "line 2 of all.csv is not UTF-8",
	} {
		expect.Contains(t, strings.Join(Reading{}.table(t, text).Notes, ""), note)
	}
	expect.Equal(t, "notes on a scale of three", Reading{}.table(t, withLabels("-1", "0", "1")).Notes, nil)
	kept := Reading{Classes: "0..2"}.table(t, withLabels("-1", "0", "1", "2"))
	expect.Equal(t, "after the advice", fmt.Sprint(kept.Labels, len(kept.Train.Labels), kept.Notes), "[0 1 2] 30 []")
}

func TestNamesInFlagsMayHaveCommas(t *testing.T) {
	source := Reading{Classes: `c,"a, b"`}.table(t, withLabels(`"a, b"`, "c", "d"))
	expect.Equal(t, "classes", source.Labels, []string{"c", "a, b"})
	expect.Equal(t, "as advice", asClassList(source.Labels), `c,"a, b"`)

	const text = "\"If so, why?\",cost in $USD,c,label\nx,inf,1,0\ny,2,3,1\n"
	_, err := Reading{}.alone(t, "all.csv", []byte(text))
	expect.Error(t, err, `--drop-column $'cost in $USD'`)
	source = Reading{DropColumn: "If so, why?,cost in $USD"}.table(t, text)
	expect.Equal(t, "columns", source.Schema().ColumnNames(), []string{"c"})
}

func TestOtherTablesAreRefusedWithAWayOut(t *testing.T) {
	optional, table := Reading{TestOptional: true}, hubTable(10, "a b", 0, 1)
	_, err := folder{"year=2023/a.parquet": table, "year=2024/a.parquet": table}.loadAs(t, optional, "")
	expect.Error(t, err, "divided by a column", "pandas.read_parquet")
	_, err = optional.alone(t, "all.xlsx", folder{"xl/workbook.xml": []byte("<workbook/>")}.zip(0))
	expect.Error(t, err, "workbook", "save its sheet as CSV")
}

func TestALineOfDashesMayBeUnits(t *testing.T) {
	row := func(i int) string { return fmt.Sprint(i*i, ",", i%7, ",", []string{"a", "b"}[i%2]) }
	for _, units := range []string{"-,-,", "[m],,", "-,kg,-"} {
		_, err := Reading{}.alone(t, "all.csv", []byte(lines("size,weight,label\n"+units, 12, row)))
		expect.Error(t, err, "line 2", "units")
	}
	gaps := Reading{}.table(t, lines("size,weight,label\n-,-,a", 12, row))
	expect.Equal(t, "rows, of which the first has only gaps", len(gaps.Train.Labels), 13)
}

func TestTextBesidePixelsIsNamed(t *testing.T) {
	header := "remarks,label"
	for i := range 64 {
		header += fmt.Sprint(",pixel", i)
	}
	text := lines(header, 12, func(i int) string {
		return fmt.Sprint([]string{"fine", "blurred"}[i/6], ",", i%2, strings.Repeat(fmt.Sprint(",", i), 64))
	})
	_, err := Reading{}.alone(t, "all.csv", []byte(text))
	expect.Error(t, err, `--drop-column "remarks"`)
	expect.Equal(t, "shape", Reading{DropColumn: "remarks"}.table(t, text).Shape, Shape{1, 8, 8})
}
