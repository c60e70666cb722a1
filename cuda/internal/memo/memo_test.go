package memo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"genbound/internal/expect"
)

func isKnown(way string) bool { return way != "" && way != "unknown" }

// wayOnDisk is what another process would find.
func wayOnDisk(key string) string {
	known.Clear()
	entry, _ := Get(key, isKnown)
	return entry.Way
}

func TestTheFirstEntryStands(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var jobs sync.WaitGroup
	ways := make([]string, 16)
	for i := range ways {
		jobs.Go(func() { ways[i] = Put("task", Entry{Way: fmt.Sprint("way ", i)}, isKnown).Way })
	}
	jobs.Wait()
	expect.Equal(t, "the jobs' choices", slices.Compact(ways), []string{wayOnDisk("task")})
	expect.Equal(t, "another key", wayOnDisk("other"), "")
	name, _ := path("task")
	files, err := os.ReadDir(filepath.Dir(name))
	expect.Success(t, err)
	expect.Equal(t, "files", len(files), 1)
}

func TestADamagedEntryIsReplaced(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	Put("task", Entry{Way: "old"}, isKnown)
	name, _ := path("task")
	for _, content := range []string{"", `{"key": "task", "way": "ol`, "null", `{"key": "other", "way": "old"}`,
		`{"key": "task", "way": "unknown"}`} {
		expect.Success(t, os.WriteFile(name, []byte(content), 0o644))
		expect.Equal(t, "found in "+content, wayOnDisk("task"), "")
		expect.Equal(t, "stored", Put("task", Entry{Way: "new"}, isKnown).Way, "new")
		expect.Equal(t, "found later", wayOnDisk("task"), "new")
	}
}

func TestWithoutAFolderEntriesServeThisProcess(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file") // below which not even root can write
	expect.Success(t, os.WriteFile(file, nil, 0o444))
	t.Setenv("HOME", "")
	t.Chdir(t.TempDir())
	for folder, fleeting := range map[string]bool{file: false, "": false, t.TempDir(): true} {
		t.Setenv("XDG_CACHE_HOME", folder)
		Put("task", Entry{Way: "way", Fleeting: fleeting}, isKnown)
		entry, _ := Get("task", isKnown)
		expect.Equal(t, "here", entry.Way, "way")
		expect.Equal(t, "elsewhere", wayOnDisk("task"), "")
	}
	files, _ := os.ReadDir(".")
	expect.Equal(t, "files in the working folder", len(files), 0)
}
