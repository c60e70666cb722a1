package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"genbound/internal/checkpoint"
	"genbound/internal/expect"
)

func TestARestatedLogKeepsItsCheckpointsAtEveryMoment(t *testing.T) {
	const before, after = "step,x\n0,a\n1,b\n2,c\n", "step,x,y\n0,aa,0\n1,bb,1\n2,cc,2\n"
	path := t.TempDir()
	log := filepath.Join(path, StepsFile)
	f, err := Claim(t.Context(), path, []string{"step", "x"}, nil)
	expect.Success(t, err)
	defer func() { expect.Success(t, f.Release()) }()
	expect.Success(t, f.OpenLog(nil))
	for step, cell := range []string{"a", "b", "c"} {
		expect.Success(t, f.Append(int64(step), []string{Text(step), cell}, true))
		expect.Success(t, f.Save(checkpoint.Checkpoint{State: checkpoint.State{Step: int64(step)}}))
	}
	restatement := Restatement{Columns: []string{"x", "y"}, PlannedStep: new(int64(7)),
		Change: func(row map[string]string) {
			row["x"], row["y"] = row["x"]+row["x"], row["step"]
		}}
	restate := func(from, want string) {
		t.Helper()
		expect.Success(t, os.WriteFile(log, []byte(from), 0o644))
		expect.Success(t, f.Restate(restatement))
		got, _ := os.ReadFile(log)
		expect.Equal(t, "the log", string(got), want)
	}
	restate(before+"3,", after+"3,")
	restate(before, after) // as after a kill between the checkpoints and the log
	saved := strings.ReplaceAll(before, "\n", "\r\n")
	restate(saved, saved)

	for _, step := range []string{"2", "1"} {
		for _, content := range []string{before, after} {
			expect.Success(t, os.WriteFile(log, []byte(content), 0o644))
			c, err := f.Recover(func(text string) { t.Error(text) })
			expect.Success(t, err)
			expect.Equal(t, "its step, its prefix and the planned step",
				[]any{Text(c.Step), int(c.Log.Bytes), *c.PlannedStep},
				[]any{step, strings.Index(content, "\n"+step) + 1, int64(7)})
		}
		_ = os.Remove(filepath.Join(path, checkpointFile))
	}
}
