package main

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"genbound/internal/expect"
)

// small is a quick run; later flags win over these.
const small = "train --device cpu --model fc:16 --n 200 --batch 20 --steps 12 --lr 0.05 --eval-every 5"

// genbound runs a command line, to which arguments with spaces can be added, and wants the given status.
func genbound(t *testing.T, status int, line string, more ...string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if got := execute(t.Context(), append(strings.Fields("genbound "+line), more...), &out, &log); got != status {
		t.Fatalf("%s: status %d, want %d\n%s", line, got, status, log.String())
	}
	return out.String(), log.String()
}

// expectUsageErrors wants each command line refused in one line that has its message, with no other output.
func expectUsageErrors(t *testing.T, messages map[string]string) {
	t.Helper()
	for line, message := range messages {
		stdout, stderr := genbound(t, exitUsage, line)
		expect.Contains(t, stderr, message)
		expect.Equal(t, line+": output and lines of error", [2]int{len(stdout), strings.Count(stderr, "\n")},
			[2]int{0, 1})
	}
}

// folder is a run's folder, with what the run printed.
type folder struct {
	t                    *testing.T
	path, stdout, stderr string
}

func trainInto(t *testing.T, status int, line string, more ...string) folder {
	t.Helper()
	f := folder{t: t, path: filepath.Join(t.TempDir(), "a run")}
	f.stdout, f.stderr = genbound(t, status, line, append(more, "--out", f.path)...)
	return f
}

func (f folder) file(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.path, name))
	expect.Success(f.t, err)
	return string(content)
}

func (f folder) summary() (summary map[string]any) {
	f.t.Helper()
	expect.Success(f.t, json.Unmarshal([]byte(f.file("summary.json")), &summary))
	return summary
}

type row map[string]string

func (f folder) rows() []row             { return f.table("steps.csv") }
func (f folder) table(name string) []row { return parseTable(f.t, f.file(name)) }

func parseTable(t *testing.T, text string) (rows []row) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	expect.Success(t, err)
	for _, record := range records[1:] {
		cells := row{}
		for i, name := range records[0] {
			cells[name] = record[i]
		}
		rows = append(rows, cells)
	}
	return rows
}

func (f folder) last() row {
	rows := f.rows()
	return rows[len(rows)-1]
}

// number is NaN for a cell that holds none.
func (r row) number(column string) float64 {
	value, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		return math.NaN()
	}
	return value
}
