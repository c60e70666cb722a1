package store

import (
	"strings"
	"testing"

	"genbound/internal/expect"
)

func TestALogMayHaveAColumnOfNotes(t *testing.T) {
	const log = "step;a;my notes, if any\n1;0,5;\"first;\nsecond\"\n2;x\n3;1\n"
	rows, err := NewTable(strings.NewReader(log), []string{"step", "a"})
	expect.Success(t, err)
	var values []float64
	for rows.Next() {
		values = append(values, rows.Number("a"))
	}
	expect.Equal(t, "values up to the fault", values, []float64{0.5, 0})
	expect.Error(t, rows.Err, `line 4: a is "x", not a plain number`)
}

func TestALogsNumbersMustBePlain(t *testing.T) {
	for _, cell := range []string{`"1,500"`, "NaN", ""} {
		rows, err := NewTable(strings.NewReader("step,a\n1,"+cell+"\n"), []string{"step", "a"})
		expect.Success(t, err)
		expect.Equal(t, "a row", rows.Next(), true)
		rows.Number("a")
		expect.Error(t, rows.Err, "line 2", "not a plain number")
	}
}
