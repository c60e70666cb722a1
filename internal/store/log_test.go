package store

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/checkpoint"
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
	content, err := os.ReadFile(filepath.Join(path, StepsFile))
	expect.Success(t, err)
	expect.Equal(t, "the log", string(content), "step,a,b\n0,1,2\n1,,4\n")
}

func TestATableIsReadByTheNamesOfItsColumns(t *testing.T) {
	for _, text := range []string{
		"step,a,later\n1,0.5,inf\n", "\ufeffA title\r\nLater;\"a\";step\r\n;;\r\ninf;0,5;1\r\n",
		"step\ta\tlater\r1\t5E-1\tinf\r",
	} {
		rows, err := NewTable(strings.NewReader(text), []string{"step", "a"})
		expect.Success(t, err)
		expect.Equal(t, text+": a row", rows.Next(), true)
		expect.Equal(t, text, []any{rows.Number("step"), rows.Number("a"), rows.Number("later"), rows.Text("absent")},
			[]any{1.0, 0.5, math.Inf(1), ""})
		expect.Success(t, rows.Err)
	}
	for text, message := range map[string]string{"step,a\n": "b is missing", "step,a,b,a\n": "a is there twice"} {
		_, err := NewTable(strings.NewReader(text), []string{"step", "a", "b"})
		expect.Error(t, err, message)
	}
}
