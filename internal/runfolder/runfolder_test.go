package runfolder

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/bounds"
	"genbound/internal/checkpoint"
	"genbound/internal/config"
	"genbound/internal/expect"
)

// appendRow opens a log with the given columns, adds a row, and returns where the log then ends.
func appendRow(t *testing.T, path string, from *checkpoint.Checkpoint, columns, cells string) *checkpoint.Checkpoint {
	t.Helper()
	folder, err := Claim(t.Context(), path, strings.Fields(columns), func(string) {})
	expect.Success(t, err)
	expect.Success(t, folder.OpenLog(from))
	expect.Success(t, folder.Append(0, strings.Fields(cells), true))
	expect.Success(t, folder.Release())
	return &checkpoint.Checkpoint{Log: folder.log.end}
}

func TestALogGoesOnWithTheColumnsThatItBeganWith(t *testing.T) {
	path := t.TempDir()
	saved := appendRow(t, path, nil, "step a b", "0 1 2")
	appendRow(t, path, saved, "step a b", "9 9 9") // no checkpoint vouches for it
	appendRow(t, path, saved, "step new b", "1 3 4")
	content, err := os.ReadFile(filepath.Join(path, stepsFile))
	expect.Success(t, err)
	expect.Equal(t, "the log", string(content), "step,a,b\n0,1,2\n1,,4\n")
}

func TestATableIsReadByTheNamesOfItsColumns(t *testing.T) {
	for _, text := range []string{
		"step,a,later\n1,0.5,inf\n", "\ufeffA title\r\nLater;\"a\";step\r\n;;\r\ninf;0,5;1\r\n",
		"step\ta\tlater\r1\t5E-1\tinf\r",
	} {
		rows, err := newTable(strings.NewReader(text), []string{"step", "a"})
		expect.Success(t, err)
		expect.Equal(t, text+": a row", rows.next(), true)
		expect.Equal(t, text, []any{rows.number("step"), rows.number("a"), rows.number("later"), rows.text("absent")},
			[]any{1.0, 0.5, math.Inf(1), ""})
		expect.Success(t, rows.err)
	}
	for text, message := range map[string]string{"step,a\n": "b is missing", "step,a,b,a\n": "a is there twice"} {
		_, err := newTable(strings.NewReader(text), []string{"step", "a", "b"})
		expect.Error(t, err, message)
	}
}

func TestTheLeadingBoundIsTheLeastOfTheBestStanding(t *testing.T) {
	bound := func(value Number, c bounds.Condition) Bound { return Bound{Value: &value, Condition: c} }
	all := []Bound{
		{Condition: bounds.NoFormula}, bound(0.1, bounds.Violated), bound(0.2, bounds.Unchecked),
		bound(3, bounds.Holds), bound(2, bounds.Holds),
	}
	for i, want := range []Number{0.1, 0.2, 3, 2} {
		expect.Equal(t, "the leading value", *Leading(all[:i+2]).Value, want)
	}
}

func TestAssumptionsNeverRaiseAStanding(t *testing.T) {
	fromFile := Assume(&config.Train{Init: "weights.safetensors"}, Data{})
	for own, want := range map[bounds.Condition]bounds.Condition{
		bounds.Holds: bounds.Unchecked, bounds.Violated: bounds.Violated, bounds.NoFormula: bounds.NoFormula,
	} {
		expect.Equal(t, "from "+string(own), fromFile.Lower(bounds.Audit{Condition: own}).Condition, want)
	}
}
