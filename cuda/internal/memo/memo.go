// Package memo remembers which way won each task's trial, and which self-checks have passed, for this process and in
// the user's cache folder.
//
// Many processes may share that folder, over a network too. Each entry is a file that appears whole, and the first
// one written stands, so that they all make the same choice. Whatever goes wrong with a file only costs a new trial.
package memo

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

// Entry is the outcome of a trial.
type Entry struct {
	Key          string             `json:"key"`
	Way          string             `json:"way"`
	Microseconds map[string]float64 `json:"microseconds,omitempty"` // of each way that was timed
	Wrong        []string           `json:"wrong,omitempty"`        // the ways whose results were
	Untried      []string           `json:"untried,omitempty"`      // for want of time. The entry stands all the same
	// Fleeting marks a trial that ran out of memory, which another process may have. It serves this process alone.
	Fleeting bool `json:"-"`
}

// known holds this process's entries by their paths, so that its runs agree even if the folder cannot be written.
var known sync.Map

func path(key string) (name string, inFolder bool) {
	folder, err := os.UserCacheDir()
	return filepath.Join(folder, "genbound", "choices", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(key)))),
		err == nil
}

// Get returns the entry for a key, if there is one whose way is valid.
func Get(key string, valid func(way string) bool) (entry Entry, found bool) {
	name, inFolder := path(key)
	if earlier, isKnown := known.Load(name); isKnown && valid(earlier.(Entry).Way) {
		return earlier.(Entry), true
	}
	if info, err := os.Stat(name); !inFolder || err != nil || !info.Mode().IsRegular() {
		return entry, false
	}
	content, err := os.ReadFile(name)
	if err != nil || json.Unmarshal(content, &entry) != nil || entry.Key != key || !valid(entry.Way) {
		return Entry{}, false
	}
	known.Store(name, entry)
	return entry, true
}

// Put stores an entry, and returns the one that stands: another process's, if that came first.
func Put(key string, entry Entry, valid func(way string) bool) Entry {
	name, inFolder := path(key)
	entry.Key = key
	if content, err := json.MarshalIndent(entry, "", "  "); inFolder && !entry.Fleeting && err == nil {
		err = writeNew(name, content)
		if first, found := Get(key, valid); found && errors.Is(err, fs.ErrExist) {
			return first
		}
		if err != nil { // the file there is damaged, or this file system has no links
			_ = renameio.WriteFile(name, content, 0o666, renameio.WithTempDir(filepath.Dir(name)))
		}
	}
	known.Store(name, entry)
	return entry
}

const passed = "passed"

func isPassed(outcome string) bool { return outcome == passed }

// HasPassed reports whether [Pass] was called for a self-check's key.
func HasPassed(key string) bool {
	_, found := Get(key, isPassed)
	return found
}

// Pass notes that a self-check has passed.
func Pass(key string) { Put(key, Entry{Way: passed}, isPassed) }

// writeNew fails if the file exists. A link is atomic on NFS too.
func writeNew(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)),
		renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err = pending.Write(content); err == nil {
		err = pending.Sync()
	}
	if err != nil {
		return err
	}
	return os.Link(pending.Name(), name)
}
