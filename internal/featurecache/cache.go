// Package featurecache keeps what a frozen network gave for some examples, in the user's cache folder. A file's name is
// the digest of all that went into it, so no file is ever stale. Whatever goes wrong here only costs time.
package featurecache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"github.com/google/renameio/v2"
)

// kept is how long a file stays after its last use.
const kept = 14 * 24 * time.Hour

// Cache is that of one network on one device.
type Cache struct {
	folder  string // empty if there is none
	network []byte
}

// Open takes a network's weights, and words for all else that decides its outputs. It removes old files.
func Open(weights []float32, description string) Cache {
	c := Cache{network: digest([]byte(description), bytesOf(weights))}
	home, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(filepath.Join(home, "genbound", "features"), 0o700) != nil {
		return c
	}
	c.folder = filepath.Join(home, "genbound", "features")
	files, _ := os.ReadDir(c.folder)
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > kept {
			_ = os.Remove(filepath.Join(c.folder, file.Name()))
		}
	}
	return c
}

// Of returns the features of some examples, from a file or else from compute. A file starts with the digest of its name
// and its values.
func (c Cache) Of(examples []float32, compute func([]float32) ([]float32, error)) ([]float32, error) {
	if c.folder == "" {
		return compute(examples)
	}
	key := digest(c.network, bytesOf(examples))
	path := filepath.Join(c.folder, fmt.Sprintf("%x", key))
	content, _ := os.ReadFile(path)
	if len(content) > sha256.Size && bytes.Equal(content[:sha256.Size], digest(key, content[sha256.Size:])) {
		features := make([]float32, (len(content)-sha256.Size)/4)
		copy(bytesOf(features), content[sha256.Size:])
		_ = os.Chtimes(path, time.Time{}, time.Now())
		return features, nil
	}
	features, err := compute(examples)
	if err == nil {
		_ = renameio.WriteFile(path, slices.Concat(digest(key, bytesOf(features)), bytesOf(features)), 0o600,
			renameio.WithTempDir(c.folder))
	}
	return features, err
}

func digest(first, second []byte) []byte {
	hash := sha256.New()
	hash.Write(first)
	hash.Write(second)
	return hash.Sum(nil)
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
